#include "gateway/sql/postgres_forms.h"

#include "codec/scalar/calendar.h"
#include "codec/scalar/decimal.h"
#include "codec/scalar/hex.h"
#include "codec/scalar/utf8.h"
#include "gateway/sql/postgres_numeric.h"

enum { BPCHAR = 1042, VARCHAR = 1043, MODIFIER_HEADER = 4, MICROSECOND_DIGITS = 6, UUID_SIZE = 16, UUID_TEXT = 36 };
enum { ONE_BYTE = 18, NAME = 19, MONEY = 790, NUMERIC = 1700, NAME_SIZE = 63, MONEY_DIGITS = 19, MONEY_SCALE = 2 };

static const int64_t days_to_2000 = 10957;
static const int64_t micros_per_second = 1000000;

#define WRITER(name) \
    static bool name(const struct sql_column *column, const struct value *value, struct buffer *out, struct error *err)
#define READER(name)                                                                                              \
    static bool name(const struct sql_column *column, struct bytes field, struct arena *arena, struct value *out, \
                     struct error *err)

WRITER(write_boolean)
{
    buffer_append_byte(out, (char)value->boolean);
    return true;
}

READER(read_boolean)
{
    *out = (struct value){ .boolean = field.data[0] != 0 };
    return true;
}

/* A float's bits are an integer's here. */
WRITER(write_number)
{
    int32_t bits;
    memcpy(&bits, &value->float32, sizeof bits);
    if (column->type.kind == TYPE_INT64 || column->type.kind == TYPE_FLOAT64)
        put_be64(out, value->integer);
    else if (column->type.kind == TYPE_INT16)
        put_be16(out, (int16_t)value->integer);
    else
        put_be32(out, column->type.kind == TYPE_FLOAT32 ? bits : (int32_t)value->integer);
    return true;
}

READER(read_number)
{
    if (field.size == sizeof(int64_t))
        *out = (struct value){ .integer = get_be64(field.data) };
    else
        *out = (struct value){ .integer = field.size == sizeof(int32_t) ? get_be32(field.data) : get_be16(field.data) };
    int32_t bits = (int32_t)out->integer;
    if (column->type.kind == TYPE_FLOAT32)
        memcpy(&out->float32, &bits, sizeof bits);
    return true;
}

WRITER(write_numeric)
{
    return postgres_numeric_write(value->decimal, out, err);
}

READER(read_numeric)
{
    struct decimal *decimal = arena_alloc(arena, sizeof *decimal);
    *out = (struct value){ .decimal = decimal };
    return postgres_numeric_read(field, decimal, err) && decimal_fit(decimal, &column->type, err);
}

WRITER(write_bytes)
{
    buffer_append(out, value->data, value->size);
    return true;
}

READER(read_bytes)
{
    *out = value_of_bytes(field);
    return true;
}

WRITER(write_jsonb)
{
    buffer_append_byte(out, 1); /* the version */
    return write_bytes(column, value, out, err);
}

READER(read_jsonb)
{
    return read_bytes(column, bytes_after(field, 1), arena, out, err);
}

static const size_t uuid_groups[] = { 4, 2, 2, 2, 6 };

WRITER(write_uuid)
{
    char *next = buffer_reserve(out, UUID_SIZE);
    const char *at = value->data;
    bool is_valid = value->size == UUID_TEXT;
    for (size_t i = 0; is_valid && i < COUNT_OF(uuid_groups); at += 2 * uuid_groups[i++] + 1)
        is_valid = (!i || at[-1] == '-') && (next = hex_parse((struct bytes){ at, 2 * uuid_groups[i] }, next, err));
    out->size += UUID_SIZE;
    return is_valid || error_set(err, "expected a UUID with hyphens, found %s", excerpt_of(value_bytes(value)).text);
}

READER(read_uuid)
{
    char *next = arena_alloc(arena, UUID_TEXT + 1);
    *out = value_of_bytes((struct bytes){ next, UUID_TEXT });
    for (size_t i = 0; i < COUNT_OF(uuid_groups); field.data += uuid_groups[i++]) {
        next = hex_print((struct bytes){ field.data, uuid_groups[i] }, HEX_LOWER, next);
        *next++ = '-';
    }
    return true;
}

static bool refuse_endless(struct error *err)
{
    return error_set(err, "infinity is no date or time; have the query replace it");
}

WRITER(write_date)
{
    int32_t days;
    if (__builtin_sub_overflow(value->integer, days_to_2000, &days) || days == INT32_MIN || days == INT32_MAX)
        return error_set(err, "the date is outside PostgreSQL's range");
    put_be32(out, days);
    return true;
}

READER(read_date)
{
    int32_t days = get_be32(field.data);
    *out = (struct value){ .integer = days + days_to_2000 };
    return (days != INT32_MIN && days != INT32_MAX) || refuse_endless(err);
}

static int64_t epoch_of(const struct sql_column *column)
{
    return column->type.kind == TYPE_TIME ? 0 : days_to_2000 * SECONDS_PER_DAY;
}

WRITER(write_time)
{
    int64_t limit = INT64_MAX / micros_per_second - 1;
    if (value->seconds < epoch_of(column) - limit || value->seconds > epoch_of(column) + limit)
        return error_set(err, "the time is outside PostgreSQL's range");
    put_be64(out, (value->seconds - epoch_of(column)) * micros_per_second + value->nanos / 1000);
    return true;
}

READER(read_time)
{
    int64_t micros = get_be64(field.data);
    if (micros == INT64_MIN || micros == INT64_MAX)
        return refuse_endless(err);
    if (column->type.kind == TYPE_TIME && micros == SECONDS_PER_DAY * micros_per_second)
        return error_set(err, "24:00:00 is no time of day; have the query replace it");
    int64_t seconds = floor_divide(micros, micros_per_second);
    uint32_t nanos = (uint32_t)(micros - seconds * micros_per_second) * 1000;
    *out = (struct value){ .seconds = seconds + epoch_of(column), .nanos = nanos };
    return true;
}

static const struct postgres_form scalar_forms[] = {
    { 16, 1000, TYPE_BOOLEAN, write_boolean, read_boolean },
    { 21, 1005, TYPE_INT16, write_number, read_number },
    { 23, 1007, TYPE_INT32, write_number, read_number },
    { 20, 1016, TYPE_INT64, write_number, read_number },
    { 700, 1021, TYPE_FLOAT32, write_number, read_number },
    { 701, 1022, TYPE_FLOAT64, write_number, read_number },
    { NUMERIC, 1231, TYPE_DECIMAL, write_numeric, read_numeric },
    { 17, 1001, TYPE_BLOB, write_bytes, read_bytes },
    { 25, 1009, TYPE_RSTRING, write_bytes, read_bytes }, /* text */
    { BPCHAR, 1014, TYPE_RSTRING, write_bytes, read_bytes },
    { VARCHAR, 1015, TYPE_RSTRING, write_bytes, read_bytes },
    { 114, 199, TYPE_RSTRING, write_bytes, read_bytes }, /* json */
    { 3802, 3807, TYPE_RSTRING, write_jsonb, read_jsonb },
    { 2950, 2951, TYPE_RSTRING, write_uuid, read_uuid },
    { 1082, 1182, TYPE_DATE, write_date, read_date },
    { 1083, 1183, TYPE_TIME, write_time, read_time },
    { 1114, 1115, TYPE_DATETIME, write_time, read_time },
    { 1184, 1185, TYPE_TIMESTAMP, write_time, read_time },
};

bool postgres_is_verbatim(const struct postgres_form *form)
{
    return form->write == write_bytes;
}

void postgres_begin_array(const struct postgres_form *element, size_t count, struct buffer *out)
{
    const int32_t dimensions = 1;
    const int32_t may_have_nulls = 1;
    const int32_t first_index = 1;
    put_be32(out, dimensions);
    put_be32(out, may_have_nulls);
    put_be32(out, (int32_t)element->oid);
    put_be32(out, (int32_t)count);
    put_be32(out, first_index);
}

/* An array's element type is that of a column of its own, which describes each element. */
static const struct sql_column *element_of(const struct sql_column *array)
{
    return CONTAINER_OF(array->type.element, const struct sql_column, type);
}

WRITER(write_array)
{
    postgres_begin_array(element_of(column)->binary, value->size, out);
    for (uint32_t i = 0; i < value->size; i++)
        if (!sql_field_write(element_of(column), &value->items[i], out, err))
            return false;
    return true;
}

READER(read_array)
{
    int32_t dimensions = get_be32(field.data);
    if (dimensions > 1)
        return error_set(err, "expected an array of one dimension, found %d; select it through to_json", dimensions);
    if (dimensions && get_be32(field.data + 4 * sizeof(int32_t)) != 1)
        return error_set(err, "a list cannot keep an array's first index unless that is 1; select it as NAME[:]");
    uint32_t count = dimensions ? (uint32_t)get_be32(field.data + 3 * sizeof(int32_t)) : 0;
    struct value *items = arena_alloc(arena, count * sizeof *items);
    *out = (struct value){ .items = items, .size = count };
    const char *at = count ? field.data + 5 * sizeof(int32_t) : NULL;
    for (uint32_t i = 0; i < count; i++)
        if (!sql_field_read(element_of(column), sql_next_field(&at), arena, &items[i], err))
            return false;
    return true;
}

static void limit_numeric(struct sql_column *column, int modifier)
{
    int precision = modifier >> 16;
    column->has_scale = true;
    column->scale = ((modifier & 0x7ff) ^ 0x400) - 0x400; /* 11 bits with a sign */
    if (precision <= DECIMAL_MAX_DIGITS && column->scale >= 0 && column->scale <= precision) {
        column->type.precision = (uint8_t)precision;
        column->type.scale = (uint8_t)column->scale;
    }
}

static struct sql_column scalar_column(const struct postgres_form *form, int modifier)
{
    struct sql_column column = { .type = { form->kind }, .binary = form, .native_type = (int)form->oid };
    column.fraction_digits = modifier >= 0 && modifier < MICROSECOND_DIGITS ? modifier : MICROSECOND_DIGITS;
    if (modifier >= MODIFIER_HEADER && form->kind == TYPE_DECIMAL)
        limit_numeric(&column, modifier - MODIFIER_HEADER);
    else if (modifier >= MODIFIER_HEADER && (form->oid == BPCHAR || form->oid == VARCHAR))
        column.max_characters = (uint32_t)(modifier - MODIFIER_HEADER);
    return column;
}

/* Its own text and binary form both depend on the server's locale. */
static struct sql_column money_column(struct arena *arena)
{
    struct sql_column column = postgres_column(NUMERIC, (MONEY_DIGITS << 16 | MONEY_SCALE) + MODIFIER_HEADER, arena);
    column.needs_cast = true;
    return column;
}

struct sql_column postgres_column(unsigned oid, int modifier, struct arena *arena)
{
    if (oid == MONEY)
        return money_column(arena);
    static const struct postgres_form array_form = { .kind = TYPE_LIST, .write = write_array, .read = read_array };
    for (const struct postgres_form *form = scalar_forms; form < scalar_forms + COUNT_OF(scalar_forms); form++) {
        if (oid == form->oid)
            return scalar_column(form, modifier);
        if (oid != form->array_oid)
            continue;
        struct sql_column *element = arena_alloc(arena, sizeof *element);
        *element = scalar_column(form, modifier);
        element->type.optional = true;
        return (struct sql_column){ .type = { TYPE_LIST, .element = &element->type }, &array_form, (int)oid };
    }
    uint32_t cut_to = oid == NAME ? NAME_SIZE : oid == ONE_BYTE;
    return (
        struct sql_column){ .type = { TYPE_RSTRING, .bound = cut_to }, .native_type = (int)oid, .needs_cast = true };
}
