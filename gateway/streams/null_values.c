#include "gateway/streams/null_values.h"

#include "codec/json/value_text.h"
#include "codec/scalar/hex.h"

static const char *const action_names[] = { "replace", "reject", NULL };

#define AT(member) offsetof(struct null_values, member)

const struct option_spec null_values_specs[] = {
    { "action", OPTION_CHOICE, AT(action), .fallback = "replace", .choices = action_names,
      .help = "Send the stand-ins below, or reject the row. `null_values: reject` is short for the latter." },
    { "integer", OPTION_TEXT, AT(integer), .fallback = "0", .help = "For integers." },
    { "decimal", OPTION_TEXT, AT(decimal), .fallback = "0.0",
      .help = "For decimals, floats and the real part of complex numbers." },
    { "string", OPTION_TEXT, AT(string), .fallback = "", .help = "For rstring and ustring." },
    { "binary", OPTION_TEXT, AT(binary), .fallback = "00", .help = "For blob, in hexadecimal." },
    { "timestamp", OPTION_TEXT, AT(timestamp), .fallback = "0", .help = "For timestamp, in seconds since 1970." },
    { "xml", OPTION_TEXT, AT(xml), .fallback = "", .help = "For xml." },
    { "boolean", OPTION_BOOLEAN, AT(boolean), .fallback = "false", .help = "For boolean." },
    { 0 },
};

static bool blob_from_hex(const char *text, struct arena *arena, struct value *out, struct error *err)
{
    char *start = arena_alloc(arena, strlen(text) / 2 + 1);
    char *end = hex_parse(bytes_of(text), start, err);
    if (end)
        *out = value_of_bytes((struct bytes){ start, (size_t)(end - start) });
    return end != NULL;
}

static bool complex_from_real(enum type_kind part_kind, const char *text, struct arena *arena, struct value *out,
                              struct error *err)
{
    struct value *parts = arena_calloc(arena, 2, sizeof *parts);
    *out = (struct value){ .items = parts, .size = 2 };
    return value_from_text(&(struct type){ part_kind }, bytes_of(text), arena, parts, err);
}

static bool tuple_of_stand_ins(const struct null_values *values, const struct type *tuple, struct arena *arena,
                               struct value *out, struct error *err)
{
    struct value *items = arena_calloc(arena, tuple->count, sizeof *items);
    *out = (struct value){ .items = items, .size = tuple->count };
    for (uint32_t i = 0; i < tuple->count; i++) {
        if (tuple->fields[i].type->optional)
            items[i] = VALUE_NULL;
        else if (!null_values_stand_in(values, tuple->fields[i].type, arena, &items[i], err))
            return false;
    }
    return true;
}

bool null_values_stand_in(const struct null_values *values, const struct type *type, struct arena *arena,
                          struct value *out, struct error *err)
{
    switch (type->kind) {
    case TYPE_BOOLEAN:
        *out = (struct value){ .boolean = values->boolean };
        return true;
    case TYPE_INT8 ... TYPE_UINT64:
        return value_from_text(type, bytes_of(values->integer), arena, out, err);
    case TYPE_FLOAT32 ... TYPE_DECIMAL:
        return value_from_text(type, bytes_of(values->decimal), arena, out, err);
    case TYPE_COMPLEX32:
        return complex_from_real(TYPE_FLOAT32, values->decimal, arena, out, err);
    case TYPE_COMPLEX64:
        return complex_from_real(TYPE_FLOAT64, values->decimal, arena, out, err);
    case TYPE_TIMESTAMP:
        return value_from_text(type, bytes_of(values->timestamp), arena, out, err);
    case TYPE_RSTRING:
    case TYPE_USTRING:
        return value_from_text(type, bytes_of(values->string), arena, out, err);
    case TYPE_XML:
        return value_from_text(type, bytes_of(values->xml), arena, out, err);
    case TYPE_BLOB:
        return blob_from_hex(values->binary, arena, out, err);
    case TYPE_TUPLE:
        return tuple_of_stand_ins(values, type, arena, out, err);
    default: /* as SPL itself starts them: an empty collection, an enum's first name */
        *out = (struct value){ 0 };
        return true;
    }
}

static bool suits(const struct null_values *values, enum type_kind kind, struct error *err)
{
    struct arena arena = { 0 };
    struct value value;
    bool is_suited = null_values_stand_in(values, &(struct type){ kind }, &arena, &value, err);
    arena_free(&arena);
    return is_suited;
}

bool null_values_check(const struct null_values *values, const struct section *section, struct error *err)
{
    const char *bad_key = NULL;
    if (!suits(values, TYPE_UINT64, err) && !suits(values, TYPE_INT64, err))
        bad_key = "null_values.integer";
    else if (!suits(values, TYPE_FLOAT64, err) && !suits(values, TYPE_DECIMAL128, err))
        bad_key = "null_values.decimal";
    else if (!suits(values, TYPE_BLOB, err))
        bad_key = "null_values.binary";
    else if (!suits(values, TYPE_TIMESTAMP, err))
        bad_key = "null_values.timestamp";
    return !bad_key || section_error(section, bad_key, err, "%s", err->text);
}
