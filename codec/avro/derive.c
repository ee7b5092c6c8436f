/* From a tuple type to an Avro schema. A named type is called after its path, so adding a column renames nothing. */
#include <jansson.h>

#include "codec/avro/plan.h"
#include "codec/name_index.h"
#include "codec/scalar/utf8.h"

struct deriver {
    enum avro_time_unit unit;
    struct arena *arena;
};

static json_t *derive(const struct deriver *deriver, const struct type *type, const char *path);

static bool is_allowed(const char *name)
{
    return identifier_size(bytes_of(name)) == strlen(name);
}

static const char *name_at(const struct type *type, uint32_t index)
{
    return type->kind == TYPE_ENUM ? type->names[index] : type->fields[index].name;
}

static const char *substitute(const char *name, uint32_t index, json_t *taken, struct arena *arena)
{
    char *result = arena_format(arena, "%s%s", is_digit(name[0]) ? "_" : "", name);
    for (char *c = result; *c; c++)
        *c = is_identifier_character(*c) ? *c : '_';
    while (json_object_get(taken, result))
        result = arena_format(arena, "%s_%u", result, index + 1);
    json_object_set_new(taken, result, json_true());
    return result;
}

/* The names of a tuple or an enum, each as it is if Avro allows that. */
static const char **allowed_names(const struct type *type, struct arena *arena)
{
    const char **names = (const char **)arena_calloc(arena, type->count, sizeof *names);
    json_t *taken = allocated(json_object());
    for (uint32_t i = 0; i < type->count; i++)
        json_object_set_new(taken, name_at(type, i), json_true());
    for (uint32_t i = 0; i < type->count; i++)
        names[i] = is_allowed(name_at(type, i)) ? name_at(type, i) : substitute(name_at(type, i), i, taken, arena);
    json_decref(taken);
    return names;
}

static const char *within(const struct deriver *deriver, const char *path, const char *name)
{
    return arena_format(deriver->arena, "%s.%s", path, name);
}

static json_t *annotate(const struct deriver *deriver, json_t *json, const char *key, const struct type *type)
{
    json_object_set_new(json, key, json_string(type_text(type, deriver->arena)));
    return json;
}

static json_t *annotated(const struct deriver *deriver, const char *primitive, const struct type *type)
{
    return annotate(deriver, json_pack("{s:s}", "type", primitive), AVRO_EXACT_TYPE, type);
}

static json_t *logical(const char *primitive, const char *name)
{
    return json_pack("{s:s, s:s}", "type", primitive, "logicalType", name);
}

static json_t *decimal(int precision, int scale)
{
    return json_pack("{s:s, s:s, s:i, s:i}", "type", "bytes", "logicalType", "decimal", "precision", precision, "scale",
                     scale);
}

static json_t *derive_record(const struct deriver *deriver, const struct type *tuple, const char *path,
                             const char *name)
{
    const char **names = allowed_names(tuple, deriver->arena);
    json_t *fields = allocated(json_array());
    for (uint32_t i = 0; i < tuple->count; i++) {
        const struct field *field = &tuple->fields[i];
        json_array_append_new(fields, json_pack("{s:s, s:o, s:o*, s:s*}", "name", names[i], "type",
                                                derive(deriver, field->type, within(deriver, path, names[i])),
                                                "default", field->type->optional ? json_null() : NULL, AVRO_EXACT_NAME,
                                                names[i] == field->name ? NULL : field->name));
    }
    return json_pack("{s:s, s:s, s:s, s:o}", "type", "record", "name", name, "namespace", path, "fields", fields);
}

static json_t *derive_pair(const struct deriver *deriver, struct field first, struct field second, const char *path,
                           const char *name)
{
    struct type pair = { TYPE_TUPLE, .fields = (struct field[]){ first, second }, .count = 2 };
    return derive_record(deriver, &pair, path, name);
}

static json_t *derive_complex(const struct deriver *deriver, const struct type *type, const char *path)
{
    const struct type *part = type_of_item(type, 0);
    json_t *record = derive_pair(deriver, (struct field){ "re", part }, (struct field){ "im", part }, path, "Complex");
    return annotate(deriver, record, AVRO_EXACT_TYPE, type);
}

static json_t *derive_enum(const struct deriver *deriver, const struct type *type, const char *path)
{
    const char **names = allowed_names(type, deriver->arena);
    json_t *symbols = allocated(json_array());
    bool is_renamed = false;
    for (uint32_t i = 0; i < type->count; i++) {
        json_array_append_new(symbols, json_string(names[i]));
        is_renamed |= names[i] != type->names[i];
    }
    json_t *json =
        json_pack("{s:s, s:s, s:s, s:o}", "type", "enum", "name", "Enum", "namespace", path, "symbols", symbols);
    return is_renamed ? annotate(deriver, json, AVRO_EXACT_TYPE, type) : json;
}

static json_t *array_of(json_t *items, const char *exact)
{
    return json_pack("{s:s, s:o, s:s*}", "type", "array", "items", items, AVRO_EXACT_TYPE, exact);
}

static json_t *derive_map(const struct deriver *deriver, const struct type *type, const char *path)
{
    struct field key = { "key", type->key }, value = { "value", type->element };
    if (!type_is_string(key.type) || key.type->optional)
        return array_of(derive_pair(deriver, key, value, path, "Entry"), "map");
    json_t *map = json_pack("{s:s, s:o}", "type", "map", "values", derive(deriver, value.type, path));
    return type_equal(key.type, type_plain(TYPE_RSTRING)) ? map : annotate(deriver, map, AVRO_EXACT_KEY, key.type);
}

static json_t *derive_collection(const struct deriver *deriver, const struct type *type, const char *path)
{
    json_t *json = type->kind == TYPE_MAP
                       ? derive_map(deriver, type, path)
                       : array_of(derive(deriver, type->element, path), type->kind == TYPE_SET ? "set" : NULL);
    if (type->bound)
        json_object_set_new(json, AVRO_EXACT_BOUND, json_integer(type->bound));
    return json;
}

static json_t *derive_moment(const struct deriver *deriver, enum type_kind kind)
{
    if (kind == TYPE_TIME)
        return deriver->unit == AVRO_MILLIS ? logical("int", "time-millis") : logical("long", "time-micros");
    return logical("long", arena_format(deriver->arena, "%stimestamp-%s", kind == TYPE_DATETIME ? "local-" : "",
                                        avro_time_unit_names[deriver->unit]));
}

static json_t *derive_required(const struct deriver *deriver, const struct type *type, const char *path)
{
    static const char *const same_as[TYPE_TUPLE + 1] = {
        [TYPE_BOOLEAN] = "boolean", [TYPE_INT32] = "int",      [TYPE_INT64] = "long", [TYPE_FLOAT32] = "float",
        [TYPE_FLOAT64] = "double",  [TYPE_RSTRING] = "string", [TYPE_BLOB] = "bytes",
    };
    if (same_as[type->kind] && !type->bound)
        return json_string(same_as[type->kind]);
    switch (type->kind) {
    case TYPE_INT8:
    case TYPE_INT16:
    case TYPE_UINT8:
    case TYPE_UINT16:
        return annotated(deriver, "int", type);
    case TYPE_UINT32:
        return annotated(deriver, "long", type);
    case TYPE_UINT64:
        return annotate(deriver, decimal(20, 0), AVRO_EXACT_TYPE, type);
    case TYPE_COMPLEX32:
    case TYPE_COMPLEX64:
        return derive_complex(deriver, type, path);
    case TYPE_DATE:
        return logical("int", "date");
    case TYPE_TIMESTAMP:
    case TYPE_TIME:
    case TYPE_DATETIME:
        return derive_moment(deriver, type->kind);
    case TYPE_ENUM:
        return derive_enum(deriver, type, path);
    case TYPE_LIST:
    case TYPE_SET:
    case TYPE_MAP:
        return derive_collection(deriver, type, path);
    case TYPE_TUPLE:
        return derive_record(deriver, type, path, "Record");
    default: /* Avro's decimal has one scale and no NaN, so only text holds the other decimals */
        return type->precision ? decimal(type->precision, type->scale) : annotated(deriver, "string", type);
    }
}

static json_t *derive(const struct deriver *deriver, const struct type *type, const char *path)
{
    struct type required = *type;
    required.optional = false;
    json_t *json = allocated(derive_required(deriver, &required, path));
    return type->optional ? json_pack("[s, o]", "null", json) : json;
}

const char *avro_derive_schema(const struct type *tuple, enum avro_time_unit unit, struct arena *arena,
                               struct error *err)
{
    struct arena scratch = { 0 };
    const char *document = NULL;
    if (utf8_is_valid(bytes_of(type_text(tuple, &scratch)))) {
        json_t *json = derive_record(&(struct deriver){ unit, &scratch }, tuple, "wavegate", "Row");
        char *text = allocated(json_dumps(json, JSON_COMPACT));
        document = arena_copy(arena, bytes_of(text));
        free(text);
        json_decref(json);
    } else {
        error_set(err, "a name is not UTF-8, as those in an Avro schema must be");
    }
    arena_free(&scratch);
    return document;
}
