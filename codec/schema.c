#include "codec/name_index.h"
#include "codec/type.h"

static bool check_is_tuple(const struct type *type, struct error *err)
{
    if (type->kind == TYPE_TUPLE && !type->optional)
        return true;
    return error_set(err, "expected a tuple type, such as tuple<int64 id, rstring name>, found %s",
                     type->optional ? "optional" : type_kind_name(type->kind));
}

struct schema *schema_parse(struct bytes text, struct error *err)
{
    struct schema *schema = NEW(struct schema);
    schema->references = 1;
    schema->tuple = type_parse(text, &schema->arena, err);
    if (!schema->tuple || !check_is_tuple(schema->tuple, err)) {
        schema_release(schema);
        return NULL;
    }
    schema->text = type_text(schema->tuple, &schema->arena);
    return schema;
}

static bool check_columns(const struct type *tuple, struct arena *scratch, struct error *err)
{
    if (!tuple->count)
        return error_set(err, "there are no columns");
    for (uint32_t i = 0; i < tuple->count; i++)
        if (!tuple->fields[i].name[0])
            return error_set(err, "column %u has no name", i + 1);
    struct name_index index = name_index_of(tuple, scratch);
    const char *repeated = name_index_repeated(&index);
    return !repeated || error_set(err, "two columns are named '%s'", repeated);
}

struct schema *schema_from_fields(const struct field *fields, size_t count, struct error *err)
{
    struct type tuple = { .kind = TYPE_TUPLE, .fields = fields, .count = (uint32_t)count };
    struct arena scratch = { 0 };
    struct schema *schema = NULL;
    if (check_columns(&tuple, &scratch, err))
        schema = schema_parse(bytes_of(type_text(&tuple, &scratch)), err);
    arena_free(&scratch);
    return schema;
}

struct schema *schema_extend(struct schema *schema, const struct type *more, struct error *err)
{
    if (!more->count)
        return schema_retain(schema);
    size_t own = schema->tuple->count;
    struct field *fields = xcalloc(own + more->count, sizeof *fields);
    memcpy(fields, schema->tuple->fields, own * sizeof *fields);
    memcpy(fields + own, more->fields, more->count * sizeof *fields);
    struct schema *extended = schema_from_fields(fields, own + more->count, err);
    free(fields);
    return extended;
}

bool schema_equal(const struct schema *a, const struct schema *b)
{
    return a == b || strcmp(a->text, b->text) == 0;
}

struct schema *schema_retain(struct schema *schema)
{
    if (schema)
        schema->references++;
    return schema;
}

void schema_release(struct schema *schema)
{
    if (!schema || --schema->references)
        return;
    arena_free(&schema->arena);
    free(schema);
}
