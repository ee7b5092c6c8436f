#include "codec/avro/scalars.h"

#include "codec/scalar/calendar.h"
#include "codec/scalar/decimal.h"

enum { MILLIS = 1000, MICROS = 1000000, NANOS = 1000000000 };

static const struct {
    enum avro_meaning meaning;
    enum type_kind type;
} plain[] = {
    [AVRO_NULL] = { AVRO_AS_NULL, TYPE_RSTRING },     [AVRO_BOOLEAN] = { AVRO_AS_BOOLEAN, TYPE_BOOLEAN },
    [AVRO_INT] = { AVRO_AS_INTEGER, TYPE_INT32 },     [AVRO_LONG] = { AVRO_AS_INTEGER, TYPE_INT64 },
    [AVRO_FLOAT] = { AVRO_AS_FLOAT32, TYPE_FLOAT32 }, [AVRO_DOUBLE] = { AVRO_AS_FLOAT64, TYPE_FLOAT64 },
    [AVRO_BYTES] = { AVRO_AS_BLOB, TYPE_BLOB },       [AVRO_STRING] = { AVRO_AS_TEXT, TYPE_RSTRING },
    [AVRO_FIXED] = { AVRO_AS_BLOB, TYPE_BLOB },
};

static const struct logical_type {
    const char *name;
    enum avro_kind kind;
    enum avro_meaning meaning;
    enum type_kind type;
    uint32_t ticks_a_second;
    uint32_t size;
} logical_types[] = {
    { "date", AVRO_INT, AVRO_AS_INTEGER, TYPE_DATE },
    { "time-millis", AVRO_INT, AVRO_AS_MOMENT, TYPE_TIME, MILLIS },
    { "time-micros", AVRO_LONG, AVRO_AS_MOMENT, TYPE_TIME, MICROS },
    { "timestamp-millis", AVRO_LONG, AVRO_AS_MOMENT, TYPE_TIMESTAMP, MILLIS },
    { "timestamp-micros", AVRO_LONG, AVRO_AS_MOMENT, TYPE_TIMESTAMP, MICROS },
    { "timestamp-nanos", AVRO_LONG, AVRO_AS_MOMENT, TYPE_TIMESTAMP, NANOS },
    { "local-timestamp-millis", AVRO_LONG, AVRO_AS_MOMENT, TYPE_DATETIME, MILLIS },
    { "local-timestamp-micros", AVRO_LONG, AVRO_AS_MOMENT, TYPE_DATETIME, MICROS },
    { "local-timestamp-nanos", AVRO_LONG, AVRO_AS_MOMENT, TYPE_DATETIME, NANOS },
    { "big-decimal", AVRO_BYTES, AVRO_AS_BIG_DECIMAL, TYPE_DECIMAL },
    { "uuid", AVRO_FIXED, AVRO_AS_UUID, TYPE_RSTRING, .size = 16 },
    { "duration", AVRO_FIXED, AVRO_AS_DURATION, TYPE_TUPLE, .size = 12 },
};

static const struct type duration_part = { TYPE_UINT32 };
static const struct field duration_fields[] = {
    { "months", &duration_part },
    { "days", &duration_part },
    { "milliseconds", &duration_part },
};

const char *avro_text_at(const json_t *attributes, const char *key)
{
    const char *text = json_string_value(json_object_get(attributes, key));
    return text ? text : "";
}

int32_t avro_count_at(const json_t *attributes, const char *key)
{
    const json_t *value = json_object_get(attributes, key);
    double number = json_is_number(value) ? json_number_value(value) : -1;
    return number >= 0 && number <= INT32_MAX && number == (int32_t)number ? (int32_t)number : -1;
}

const struct type *avro_annotated_type(const json_t *attributes, const char *key, struct arena *arena)
{
    struct error ignored;
    const char *text = avro_text_at(attributes, key);
    const struct type *type = *text ? type_parse(bytes_of(text), arena, &ignored) : NULL;
    return type && !type->optional ? type : NULL;
}

static void apply_decimal(struct avro_node *node, const json_t *attributes)
{
    int32_t precision = avro_count_at(attributes, "precision");
    int32_t scale = json_object_get(attributes, "scale") ? avro_count_at(attributes, "scale") : 0;
    if (precision < 1 || scale < 0 || scale > precision || scale > DECIMAL_MAX_EXPONENT)
        return;
    node->meaning = AVRO_AS_DECIMAL;
    node->scale = scale;
    node->type = (struct type){ TYPE_DECIMAL };
    if (precision <= DECIMAL_MAX_DIGITS)
        node->type = (struct type){ TYPE_DECIMAL, .precision = (uint8_t)precision, .scale = (uint8_t)scale };
}

static void apply_logical_type(struct avro_node *node, const json_t *attributes)
{
    const char *name = avro_text_at(attributes, "logicalType");
    if (node->meaning == AVRO_AS_BLOB && strcmp(name, "decimal") == 0)
        apply_decimal(node, attributes);
    for (const struct logical_type *each = logical_types; each < logical_types + COUNT_OF(logical_types); each++) {
        if (each->kind != node->kind || each->size != node->size || strcmp(each->name, name) != 0)
            continue;
        node->meaning = each->meaning;
        node->type.kind = each->type;
        node->ticks_a_second = each->ticks_a_second;
    }
    if (node->meaning == AVRO_AS_DURATION)
        node->type = (struct type){ TYPE_TUPLE, .fields = duration_fields, .count = COUNT_OF(duration_fields) };
}

static void narrow_integer(struct avro_node *node, const struct type *exact)
{
    unsigned bits = type_integer_bits(exact) - type_is_signed(exact);
    if (bits >= type_integer_bits(&node->type))
        return;
    node->greatest = (int64_t)((UINT64_C(1) << bits) - 1);
    node->least = type_is_signed(exact) ? -node->greatest - 1 : 0;
    node->type = *exact;
}

static void apply_annotation(struct avro_node *node, const struct type *exact)
{
    if (type_is_integer(&node->type) && type_is_integer(exact)) {
        narrow_integer(node, exact);
    } else if (node->meaning == AVRO_AS_DECIMAL && !node->scale && exact->kind == TYPE_UINT64) {
        node->meaning = AVRO_AS_UINT64;
        node->type = *exact;
    } else if (node->meaning == AVRO_AS_TEXT &&
               (type_is_decimal(exact) || type_is_string(exact) || exact->kind == TYPE_XML)) {
        node->meaning = type_is_decimal(exact) ? AVRO_AS_DECIMAL_TEXT : AVRO_AS_TEXT;
        node->type = *exact;
    }
}

void avro_plan_scalar(struct avro_node *node, const json_t *attributes, struct arena *arena)
{
    node->meaning = plain[node->kind].meaning;
    node->type = (struct type){ plain[node->kind].type, .optional = node->kind == AVRO_NULL };
    node->is_hollow = node->kind == AVRO_NULL || (node->kind == AVRO_FIXED && !node->size);
    node->greatest = node->kind == AVRO_INT ? INT32_MAX : INT64_MAX;
    node->least = -node->greatest - 1;
    apply_logical_type(node, attributes);
    if (node->type.kind == TYPE_TIME) {
        node->least = 0;
        node->greatest = (int64_t)SECONDS_PER_DAY * node->ticks_a_second - 1;
    }
    const struct type *exact = avro_annotated_type(attributes, AVRO_EXACT_TYPE, arena);
    if (exact)
        apply_annotation(node, exact);
}
