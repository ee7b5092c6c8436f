#include "gateway/sql/flat.h"

static void list_fields(const struct type *tuple, const char *prefix, bool is_optional, struct arena *arena,
                        struct buffer *fields)
{
    for (const struct field *field = tuple->fields; field < tuple->fields + tuple->count; field++) {
        const char *name = prefix ? arena_format(arena, "%s_%s", prefix, field->name) : field->name;
        struct type *type = arena_alloc(arena, sizeof *type);
        *type = *field->type;
        type->optional |= is_optional;
        if (type->kind == TYPE_TUPLE)
            list_fields(type, name, type->optional, arena, fields);
        else
            buffer_append(fields, &(struct field){ name, type }, sizeof(struct field));
    }
}

struct schema *flat_schema(const struct schema *schema, struct error *err)
{
    struct arena arena = { 0 };
    struct buffer fields = { 0 };
    list_fields(schema->tuple, NULL, false, &arena, &fields);
    struct schema *flat =
        schema_from_fields((const struct field *)(void *)fields.data, fields.size / sizeof(struct field), err);
    if (!flat)
        error_wrap(err, "with nested tuples as parent_child columns");
    buffer_free(&fields);
    arena_free(&arena);
    return flat;
}

/* With no `values`, all are null. */
struct value *flatten_row(const struct type *tuple, const struct value *values, struct value *flat)
{
    for (uint32_t i = 0; i < tuple->count; i++) {
        struct value value = values ? values[i] : VALUE_NULL;
        if (tuple->fields[i].type->kind == TYPE_TUPLE)
            flat = flatten_row(tuple->fields[i].type, value_is_null(&value) ? NULL : value.items, flat);
        else
            *flat++ = value;
    }
    return flat;
}

/* Moves `flat` past the columns of a value, as far as they are null, and says whether all were. */
static bool skip_nulls(const struct type *type, const struct value **flat)
{
    if (type->kind != TYPE_TUPLE)
        return value_is_null((*flat)++);
    for (uint32_t i = 0; i < type->count; i++)
        if (!skip_nulls(type->fields[i].type, flat))
            return false;
    return true;
}

static bool gather(const struct type *type, const struct value **flat, struct arena *arena, struct value *out,
                   struct error *err)
{
    if (type->kind != TYPE_TUPLE) {
        *out = *(*flat)++;
        return type->optional || !value_is_null(out) ||
               error_set(err, "expected %s, found null", type_kind_name(type->kind));
    }
    const struct value *after_nulls = *flat;
    if (type->optional && skip_nulls(type, &after_nulls)) {
        *flat = after_nulls;
        *out = VALUE_NULL;
        return true;
    }
    struct value *items = arena_alloc(arena, type->count * sizeof *items);
    *out = (struct value){ .items = items, .size = type->count };
    for (uint32_t i = 0; i < type->count; i++)
        if (!gather(type->fields[i].type, flat, arena, &items[i], err))
            return error_in_column(err, type->fields[i].name);
    return true;
}

const struct value *unflatten_row(const struct type *tuple, const struct value *flat, struct arena *arena,
                                  struct error *err)
{
    struct value row;
    return gather(tuple, &flat, arena, &row, err) ? row.items : NULL;
}

bool tuple_is_flat(const struct type *tuple)
{
    for (uint32_t i = 0; i < tuple->count; i++)
        if (tuple->fields[i].type->kind == TYPE_TUPLE)
            return false;
    return true;
}
