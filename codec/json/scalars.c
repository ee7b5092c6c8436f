#include "codec/json/scalars.h"

#include "codec/scalar/base64.h"
#include "codec/scalar/calendar.h"
#include "codec/scalar/decimal.h"
#include "codec/scalar/utf8.h"

static bool boolean_from_text(struct bytes text, struct value *out, struct error *err)
{
    *out = (struct value){ .boolean = bytes_equal(text, bytes_of("true")) };
    return out->boolean || bytes_equal(text, bytes_of("false")) ||
           error_set(err, "expected true or false, found %s", excerpt_of(text).text);
}

static bool decimal_from_text(const struct type *type, struct bytes text, struct arena *arena, struct value *out,
                              struct error *err)
{
    struct decimal *decimal = arena_alloc(arena, sizeof *decimal);
    *out = (struct value){ .decimal = decimal };
    return decimal_parse(text, decimal, err) && decimal_fit(decimal, type, err);
}

static inline bool string_from_text(const struct type *type, struct bytes text, struct value *out, struct error *err)
{
    *out = value_of_bytes(text);
    return LIKELY(!type->bound || text.size <= type->bound) ||
           error_set(err, "expected at most %u bytes (rstring[%u]), found %zu", type->bound, type->bound, text.size);
}

static bool ustring_from_text(struct bytes text, struct value *out, struct error *err)
{
    *out = value_of_bytes(text);
    size_t valid = utf8_valid_size(text);
    return valid == text.size ||
           error_set(err, "expected UTF-8 at byte %zu, found %s", valid + 1, excerpt_of(bytes_after(text, valid)).text);
}

static bool blob_from_text(struct bytes text, struct arena *arena, struct value *out, struct error *err)
{
    char *data = arena_alloc(arena, text.size * 3 / 4), *end = base64_parse(text, data, err);
    if (end)
        *out = value_of_bytes((struct bytes){ data, (size_t)(end - data) });
    return end != NULL;
}

static bool refuse_enum(const struct type *type, struct bytes text, struct arena *arena, struct error *err)
{
    return error_set(err, "%s is not a name in %s", excerpt_of(text).text, type_text(type, arena));
}

static bool enum_from_text(const struct type *type, struct bytes text, struct arena *arena, struct value *out,
                           struct error *err)
{
    for (*out = (struct value){ 0 }; out->natural < type->count; out->natural++)
        if (bytes_equal(text, bytes_of(type->names[out->natural])))
            return true;
    return refuse_enum(type, text, arena, err);
}

bool scalar_from_text(const struct type *type, struct bytes text, struct arena *arena, struct value *out,
                      struct error *err)
{
    switch (type->kind) {
    case TYPE_BOOLEAN:
        return boolean_from_text(text, out, err);
    case TYPE_INT8 ... TYPE_FLOAT64:
        return number_parse(text, type->kind, out, err);
    case TYPE_DECIMAL32 ... TYPE_DECIMAL:
        return decimal_from_text(type, text, arena, out, err);
    case TYPE_TIMESTAMP ... TYPE_DATETIME:
        return calendar_parse(text, type->kind, out, err);
    case TYPE_USTRING:
        return ustring_from_text(text, out, err);
    case TYPE_BLOB:
        return blob_from_text(text, arena, out, err);
    case TYPE_ENUM:
        return enum_from_text(type, text, arena, out, err);
    default:
        return string_from_text(type, text, out, err);
    }
}

static const char *read_boolean(struct json_input *input, const char *at, const struct json_plan *plan,
                                struct value *out)
{
    const char *after = boolean_scan(at, input->end, out);
    return LIKELY(after) ? after : json_expected(input, at, "true or false");
}

static const char *read_integer(struct json_input *input, const char *at, const struct json_plan *plan,
                                struct value *out)
{
    struct numeral numeral;
    at = json_read_numeral(input, at, "a whole number", &numeral);
    return at && numeral_to_integer(&numeral, plan->type->kind, out, input->err) ? at : NULL;
}

static const char *read_quoted(struct json_input *input, const char *at, const struct json_plan *plan,
                               struct value *out)
{
    struct bytes text;
    at = json_read_string(input, at, REFUSE_LONE_SURROGATES, &text);
    return at && scalar_from_text(plan->type, text, input->arena, out, input->err) ? at : NULL;
}

static bool is_at_non_finite(const struct json_input *input, const char *at)
{
    return json_is_at_word(input, at, "\"NaN\"") || json_is_at_word(input, at, "\"Infinity\"") ||
           json_is_at_word(input, at, "\"-Infinity\"");
}

static const char *read_float(struct json_input *input, const char *at, const struct json_plan *plan, struct value *out)
{
    if (UNLIKELY(*at == '"') && is_at_non_finite(input, at))
        return read_quoted(input, at, plan, out);
    struct numeral numeral;
    at = json_read_numeral(input, at, "a number", &numeral);
    return at && numeral_to_float(&numeral, plan->type->kind, out, input->err) ? at : NULL;
}

static const char *read_quoted_or_number(struct json_input *input, const char *at, const struct json_plan *plan,
                                         struct value *out)
{
    if (*at == '"')
        return read_quoted(input, at, plan, out);
    struct numeral numeral;
    at = json_read_numeral(input, at, "a string or a number", &numeral);
    return at && scalar_from_text(plan->type, numeral.text, input->arena, out, input->err) ? at : NULL;
}

static const char *read_string(struct json_input *input, const char *at, const struct json_plan *plan,
                               struct value *out)
{
    struct bytes text;
    at = json_read_string(input, at, plan->type->kind == TYPE_USTRING ? KEEP_LONE_SURROGATES : REFUSE_LONE_SURROGATES,
                          &text);
    return at && string_from_text(plan->type, text, out, input->err) ? at : NULL;
}

static const char *read_enum(struct json_input *input, const char *at, const struct json_plan *plan, struct value *out)
{
    struct bytes text;
    at = json_read_string(input, at, REFUSE_LONE_SURROGATES, &text);
    if (!at)
        return NULL;
    int index = name_index_find(&plan->names, text);
    *out = (struct value){ .integer = index };
    return index >= 0 || refuse_enum(plan->type, text, input->arena, input->err) ? at : NULL;
}

json_read_fn *json_scalar_reader(const struct type *type)
{
    static json_read_fn *const readers[] = {
        [TYPE_BOOLEAN] = read_boolean,
        [TYPE_INT8... TYPE_UINT64] = read_integer,
        [TYPE_FLOAT32... TYPE_FLOAT64] = read_float,
        [TYPE_DECIMAL32... TYPE_DECIMAL] = read_quoted_or_number,
        [TYPE_TIMESTAMP] = read_quoted_or_number,
        [TYPE_DATE... TYPE_DATETIME] = read_quoted,
        [TYPE_RSTRING... TYPE_XML] = read_string,
        [TYPE_BLOB] = read_quoted,
        [TYPE_ENUM] = read_enum,
    };
    return readers[type->kind];
}
