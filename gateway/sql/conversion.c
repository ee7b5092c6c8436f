#include "gateway/sql/conversion.h"

#include "codec/json/reader.h"
#include "codec/json/value_text.h"
#include "gateway/sql/column.h"

static bool is_number(const struct type *type)
{
    return type_is_integer(type) || type_is_decimal(type);
}

bool sql_conversion_plan(struct sql_conversion *conversion, const struct type *from, const struct type *to,
                         struct arena *arena, struct error *err)
{
    const struct type *bit = type_plain(TYPE_UINT8);
    const struct cast *cast = cast_plan(from, to, arena, err);
    *conversion = (struct sql_conversion){ WAY_CAST, from, to, cast };
    if (cast) {
        conversion->way = cast->convert ? WAY_CAST : WAY_NONE;
    } else if (type_is_string(to)) {
        conversion->way = WAY_TO_TEXT;
    } else if (type_is_string(from) && (type_is_composite(to) || type_is_complex(to))) {
        conversion->way = WAY_FROM_JSON;
        return (conversion->json = json_plan_new(to, arena, err)) != NULL;
    } else if (type_is_string(from)) {
        conversion->way = WAY_FROM_TEXT;
    } else if (from->kind == TYPE_BOOLEAN && is_number(to)) {
        *conversion = (struct sql_conversion){ WAY_FROM_BOOLEAN, from, to, cast_plan(bit, to, arena, err) };
    } else if (is_number(from) && to->kind == TYPE_BOOLEAN) {
        *conversion = (struct sql_conversion){ WAY_TO_BOOLEAN, from, to, cast_plan(from, bit, arena, err) };
    } else {
        return false;
    }
    return true;
}

static bool to_text(const struct sql_conversion *conversion, struct value *value, struct arena *arena,
                    struct buffer *scratch, struct error *err)
{
    scratch->size = 0;
    if (!value_to_text(conversion->from, value, scratch, err))
        return false;
    *value = value_of_bytes((struct bytes){ arena_copy(arena, buffer_bytes(scratch)), scratch->size });
    return type_check_bound(conversion->to, scratch->size, err);
}

static bool to_boolean(const struct sql_conversion *conversion, struct value *value, struct arena *arena,
                       struct error *err)
{
    if (!cast_value(conversion->cast, value, arena, value, err) || value->natural > 1)
        return error_set(err, "expected 0 or 1 for a boolean, found another number");
    *value = (struct value){ .boolean = value->natural };
    return true;
}

bool sql_convert_slowly(const struct sql_conversion *conversion, struct value *value, struct arena *arena,
                        struct buffer *scratch, struct error *err)
{
    switch (conversion->way) {
    case WAY_TO_TEXT:
        return to_text(conversion, value, arena, scratch, err);
    case WAY_FROM_TEXT:
        return sql_value_parse(conversion->to, value_bytes(value), arena, value, err);
    case WAY_FROM_JSON:
        return json_read(conversion->json, value_bytes(value), NULL, arena, value, err);
    case WAY_TO_BOOLEAN:
        return to_boolean(conversion, value, arena, err);
    case WAY_FROM_BOOLEAN:
        return cast_value(conversion->cast, &(struct value){ .natural = value->boolean }, arena, value, err);
    default:
        return cast_value(conversion->cast, value, arena, value, err);
    }
}
