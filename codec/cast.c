#include "codec/cast.h"

#include "codec/cast_scalar.h"
#include "codec/scalar/utf8.h"
#include "codec/value_compare.h"

static bool plan(struct cast *cast, const struct type *from, const struct type *to, struct arena *arena,
                 struct error *err);

static bool store_position(int position, struct bytes name, struct value *out, struct error *err)
{
    *out = (struct value){ .natural = (uint64_t)position };
    return position >= 0 || error_set(err, "%s is not one of the enum's names", excerpt_of(name).text);
}

static bool enum_to_enum(const struct cast *cast, const struct value *value, struct arena *arena, struct value *out,
                         struct error *err)
{
    return store_position(cast->positions[value->natural], bytes_of(cast->from->names[value->natural]), out, err);
}

static bool string_to_enum(const struct cast *cast, const struct value *value, struct arena *arena, struct value *out,
                           struct error *err)
{
    return store_position(name_index_find(&cast->names, value_bytes(value)), value_bytes(value), out, err);
}

static bool enum_to_string(const struct cast *cast, const struct value *value, struct arena *arena, struct value *out,
                           struct error *err)
{
    *out = value_of_bytes(bytes_of(cast->from->names[value->natural]));
    return type_check_bound(cast->to, out->size, err);
}

static bool plan_enums(struct cast *cast, struct arena *arena, struct error *err)
{
    int *positions = arena_calloc(arena, cast->from->count, sizeof *positions);
    bool any_shared = false;
    for (uint32_t i = 0; i < cast->from->count; i++) {
        positions[i] = name_index_find(&cast->names, bytes_of(cast->from->names[i]));
        any_shared |= positions[i] >= 0;
        if (positions[i] != (int)i)
            cast->convert = enum_to_enum;
    }
    cast->positions = positions;
    return any_shared || error_set(err, "%.300s and %.300s have no name in common", type_text(cast->from, arena),
                                   type_text(cast->to, arena));
}

static bool convert_fields(const struct cast *cast, const struct value *value, struct arena *arena, struct value *out,
                           struct error *err)
{
    struct value *items = arena_alloc(arena, cast->to->count * sizeof *items);
    *out = (struct value){ .items = items, .size = cast->to->count };
    for (uint32_t i = 0; i < cast->to->count; i++) {
        if (cast->positions[i] < 0)
            items[i] = VALUE_NULL;
        else if (!cast_value(&cast->items[i], &value->items[cast->positions[i]], arena, &items[i], err))
            return error_in_column(err, cast->to->fields[i].name);
    }
    return true;
}

static bool check_nothing_dropped(const struct cast *cast, struct arena *arena, struct error *err)
{
    const int *targets = match_fields(cast->to, cast->from, arena);
    for (uint32_t i = 0; i < cast->from->count; i++) {
        if (targets[i] < 0) {
            error_set(err, "the target tuple has no such attribute, so its values would be lost");
            return error_in_column(err, cast->from->fields[i].name);
        }
    }
    return true;
}

static bool plan_fields(struct cast *cast, struct arena *arena, struct error *err)
{
    struct cast *items = arena_calloc(arena, cast->to->count, sizeof *items);
    cast->items = items;
    cast->positions = match_fields(cast->from, cast->to, arena);
    for (uint32_t i = 0; i < cast->to->count; i++) {
        const struct field *field = &cast->to->fields[i];
        int source = cast->positions[i];
        bool planned = source >= 0 ? plan(&items[i], cast->from->fields[source].type, field->type, arena, err)
                                   : field->type->optional ||
                                         error_set(err, "nothing fills this attribute, and it is not optional");
        if (!planned)
            return error_in_column(err, field->name);
        if (source != (int)i || !cast_is_identity(&items[i]))
            cast->convert = convert_fields;
    }
    return check_nothing_dropped(cast, arena, err);
}

static bool members_stay(const struct cast *cast)
{
    return cast_is_identity(&cast->items[0]) && cast_is_identity(&cast->items[1]);
}

/* A list may repeat itself, and two timestamps that differ only in machine id make one datetime. */
static bool may_repeat(const struct cast *cast)
{
    return (cast->to->kind == TYPE_SET || cast->to->kind == TYPE_MAP) &&
           (cast->from->kind == TYPE_LIST || cast->items[0].convert);
}

static bool convert_members(const struct cast *cast, const struct value *value, struct arena *arena, struct value *out,
                            struct error *err)
{
    if (!type_check_bound(cast->to, value->size, err))
        return false;
    if (!members_stay(cast)) {
        size_t count = type_item_count(cast->from, value);
        struct value *items = arena_alloc(arena, count * sizeof *items);
        out->items = items;
        for (size_t i = 0; i < count; i++)
            if (!cast_value(&cast->items[i % 2], &value->items[i], arena, &items[i], err))
                return false;
    }
    return !may_repeat(cast) || value_check_unique(cast->to, out, arena, err);
}

static bool plan_members(struct cast *cast, struct arena *arena, struct error *err)
{
    struct cast *items = arena_calloc(arena, 2, sizeof *items);
    cast->items = items;
    if (!plan(&items[0], type_of_item(cast->from, 0), type_of_item(cast->to, 0), arena, err))
        return false;
    items[1] = items[0];
    if (cast->to->key && !plan(&items[1], cast->from->element, cast->to->element, arena, err))
        return false;
    if (!members_stay(cast) || may_repeat(cast) || cast_tightens_bound(cast))
        cast->convert = convert_members;
    return true;
}

static bool is_list_or_set(const struct type *type)
{
    return type->kind == TYPE_LIST || type->kind == TYPE_SET;
}

static bool plan(struct cast *cast, const struct type *from, const struct type *to, struct arena *arena,
                 struct error *err)
{
    *cast = (struct cast){ .from = from, .to = to };
    if (to->kind == TYPE_ENUM)
        cast->names = name_index_of(to, arena);
    if (from->kind == TYPE_ENUM && to->kind == TYPE_ENUM)
        return plan_enums(cast, arena, err);
    if (from->kind == TYPE_TUPLE && to->kind == TYPE_TUPLE)
        return plan_fields(cast, arena, err);
    if ((is_list_or_set(from) && is_list_or_set(to)) || (from->key && to->key) ||
        (type_is_complex(from) && type_is_complex(to)))
        return plan_members(cast, arena, err);
    if (from->kind == TYPE_ENUM && type_is_string(to))
        cast->convert = enum_to_string;
    else if (type_is_string(from) && to->kind == TYPE_ENUM)
        cast->convert = string_to_enum;
    else if (!cast_plan_scalar(cast))
        return error_set(err, "%.300s cannot be converted to %.300s", type_text(from, arena), type_text(to, arena));
    return true;
}

const struct cast *cast_plan(const struct type *from, const struct type *to, struct arena *arena, struct error *err)
{
    struct cast *cast = arena_alloc(arena, sizeof *cast);
    return plan(cast, from, to, arena, err) ? cast : NULL;
}
