#include "gateway/sql/result_plan.h"

#include <xxhash.h>

#include "codec/json/value_text.h"
#include "codec/scalar/hex.h"
#include "codec/scalar/number.h"
#include "codec/scalar/utf8.h"
#include "gateway/sql/flat.h"

struct result_value {
    int column; /* or -1 */
    struct sql_column read_as;
    struct sql_conversion conversion;
};

static bool find_column(const struct name_index *names, const char *option, const char *name, size_t *out,
                        struct error *err)
{
    int index = name_index_find(names, bytes_of(name));
    if (index < 0)
        index = name_index_find_any_case(names, bytes_of(name));
    *out = (size_t)index;
    return index >= 0 || error_set(err, "%s: the query has no column %s", option, name);
}

static bool find_named_columns(struct result_plan *plan, const struct sql_query_options *options,
                               const struct type *result, struct error *err)
{
    struct name_index names = name_index_of(result, &plan->arena);
    if (name_index_repeated(&names))
        return error_set(err, "the query has two columns named %s; give one another name with AS",
                         name_index_repeated(&names));
    plan->id_count = options->id_field.count;
    plan->ids = arena_calloc(&plan->arena, plan->id_count, sizeof *plan->ids);
    for (size_t i = 0; i < plan->id_count; i++)
        if (!find_column(&names, "id_field", options->id_field.items[i], &plan->ids[i], err))
            return false;
    if (!options->include_content)
        return true;
    return find_column(&names, "content_field", options->content_field, &plan->content_field, err) &&
           (plan->columns[plan->content_field].type.kind == TYPE_RSTRING ||
            error_set(err, "content_field: the column %s does not hold text", options->content_field));
}

static bool plan_value(struct result_plan *plan, const struct field *field, struct result_value *value,
                       struct error *err)
{
    if (value->column < 0)
        return field->type->optional || error_set(err, "schema: the query has no column %s", field->name);
    value->read_as = plan->columns[value->column];
    if (value->read_as.is_untyped && field->type->kind != value->read_as.type.kind)
        value->read_as.type = (struct type){ TYPE_RSTRING };
    return sql_conversion_plan(&value->conversion, &value->read_as.type, field->type, &plan->arena, err) ||
           error_in_column(err, field->name);
}

struct schema *result_row_schema(const struct sql_query_options *options, struct schema *columns, struct error *err)
{
    static const struct type content = { TYPE_BLOB, .optional = true };
    if (!options->include_content)
        return schema_retain(columns);
    uint32_t count = columns->tuple->count;
    struct field *fields = memcpy(xcalloc(count + 1, sizeof *fields), columns->tuple->fields, count * sizeof *fields);
    fields[count] = (struct field){ "content", &content };
    struct schema *longer = schema_from_fields(fields, count + 1, err);
    if (!longer)
        error_wrap(err, "include_content adds the column content");
    free(fields);
    return longer;
}

static bool make_plan(struct result_plan *plan, const struct sql_query_options *options, struct error *err)
{
    struct field *fields = arena_calloc(&plan->arena, plan->column_count, sizeof *fields);
    struct type *types = arena_calloc(&plan->arena, plan->column_count, sizeof *types);
    struct type result = { TYPE_TUPLE, .count = (uint32_t)plan->column_count, .fields = fields };
    for (size_t i = 0; i < plan->column_count; i++) {
        types[i] = plan->columns[i].type;
        types[i].optional = true;
        fields[i] = (struct field){ plan->columns[i].name, &types[i] };
    }
    if (!find_named_columns(plan, options, &result, err))
        return false;
    for (size_t i = 0; i < plan->id_count; i++)
        types[plan->ids[i]].optional = false;
    if ((!plan->declared && !(plan->declared = schema_from_fields(fields, plan->column_count, err))) ||
        !(plan->flat = flat_schema(plan->declared, err)))
        return false;

    const struct type *flat = plan->flat->tuple;
    const int *sources = match_fields(&result, flat, &plan->arena);
    plan->is_flat = tuple_is_flat(plan->declared->tuple);
    plan->values = arena_calloc(&plan->arena, flat->count, sizeof *plan->values);
    for (uint32_t i = 0; i < flat->count; i++) {
        plan->values[i].column = sources[i];
        if (!plan_value(plan, &flat->fields[i], &plan->values[i], err))
            return false;
    }
    plan->schema = result_row_schema(options, plan->declared, err);
    return plan->schema != NULL;
}

struct result_plan *result_plan_new(const struct sql_query_options *options, struct schema *declared,
                                    const struct sql_result *result, struct error *err)
{
    struct result_plan *plan = NEW(struct result_plan);
    plan->declared = schema_retain(declared);
    plan->column_count = result->column_count;
    plan->columns = arena_calloc(&plan->arena, plan->column_count, sizeof *plan->columns);
    plan->fields = arena_calloc(&plan->arena, plan->column_count, sizeof *plan->fields);
    plan->fingerprint = sql_columns_fingerprint(result->columns, result->column_count);
    for (size_t i = 0; i < plan->column_count; i++)
        sql_column_copy(&plan->columns[i], &result->columns[i], &plan->arena);
    if (make_plan(plan, options, err))
        return plan;
    result_plan_free(plan);
    return NULL;
}

void result_plan_free(struct result_plan *plan)
{
    if (!plan)
        return;
    schema_release(plan->schema);
    schema_release(plan->declared);
    schema_release(plan->flat);
    buffer_free(&plan->id);
    buffer_free(&plan->text);
    arena_free(&plan->arena);
    free(plan);
}

/* As the database would take it back, but for a blob, which is in hexadecimal. */
static bool print_field(const struct sql_column *column, struct bytes field, struct buffer *out, struct error *err)
{
    out->size = 0;
    if (column->type.kind == TYPE_BLOB) {
        out->size = (size_t)(hex_print(field, HEX_LOWER, buffer_reserve(out, 2 * field.size)) - out->data);
        return true;
    }
    if (!column->binary) {
        buffer_append(out, field.data, field.size);
        return true;
    }
    struct arena arena = { 0 };
    struct value value;
    bool is_printed =
        sql_field_read(column, field, &arena, &value, err) && sql_value_print(&column->type, &value, out, err);
    arena_free(&arena);
    return is_printed;
}

/* Appends a field that is not null: an integer as a number, all else as a string. */
static bool put_as_json(struct result_plan *plan, size_t index, struct buffer *out, struct error *err)
{
    const struct sql_column *column = &plan->columns[index];
    struct bytes field = plan->fields[index];
    struct value value;
    if (type_is_integer(&column->type) && (column->binary ? sql_field_read(column, field, NULL, &value, err)
                                                          : number_parse(field, TYPE_INT64, &value, err))) {
        out->size = (size_t)(int64_print(value.integer, buffer_reserve(out, NUMBER_TEXT_MAX)) - out->data);
        return true;
    }
    if (!print_field(column, field, &plan->text, err))
        return false;
    value = value_of_bytes(buffer_bytes(&plan->text));
    return (!memchr(value.data, '\0', value.size) || error_set(err, "it holds a NUL")) &&
           value_to_json(type_plain(TYPE_RSTRING), &value, out, err);
}

bool result_plan_identify(struct result_plan *plan, const char *row, struct error *err)
{
    const char *at = row;
    if ((size_t)sql_next_count(&at) != plan->column_count)
        return error_transient(err, "the query's columns changed while it was read");
    for (size_t i = 0; i < plan->column_count; i++)
        plan->fields[i] = sql_next_field(&at);
    plan->row_size = (size_t)(at - row);
    plan->id.size = 0;
    for (size_t i = 0; i < plan->id_count; i++) {
        if (plan->id_count > 1)
            buffer_append_byte(&plan->id, i ? ',' : '[');
        bool is_usable = plan->fields[plan->ids[i]].data ? put_as_json(plan, plan->ids[i], &plan->id, err)
                                                         : error_set(err, "it is null");
        if (!is_usable)
            return error_wrap(err, "id_field: a row's %s cannot be its position", plan->columns[plan->ids[i]].name);
    }
    if (plan->id_count > 1)
        buffer_append_byte(&plan->id, ']');
    return true;
}

json_t *sql_id_parse(struct bytes id)
{
    return allocated(json_loadb(id.data, id.size, JSON_DECODE_ANY, NULL));
}

static struct bytes label(const struct result_plan *plan, struct bytes text, struct arena *arena)
{
    struct row_label *label = arena_alloc(arena, sizeof *label + text.size + plan->id.size);
    *label = (struct row_label){ { label->text + text.size, plan->id.size } };
    memcpy(label->text, text.data, text.size);
    memcpy(label->text + text.size, buffer_bytes(&plan->id).data, plan->id.size);
    return (struct bytes){ label->text, text.size };
}

void result_plan_spoil(struct result_plan *plan, struct batch *batch, const struct error *reason)
{
    struct buffer json = { 0 };
    struct error ignored;
    for (size_t i = 0; i < plan->column_count; i++) {
        size_t start = json.size;
        struct value name = value_of_bytes(bytes_of(plan->columns[i].name));
        buffer_append_byte(&json, start ? ',' : '{');
        bool is_shown = value_to_json(type_plain(TYPE_RSTRING), &name, &json, &ignored);
        buffer_append_byte(&json, ':');
        if (!is_shown || !plan->fields[i].data || !put_as_json(plan, i, &json, &ignored))
            json.size = start;
    }
    buffer_append_text(&json, json.size ? "}" : "{}");
    struct row *row = &batch->rows[batch->count - 1];
    row_set_bad(row, &batch->arena, reason);
    row->raw = label(plan, buffer_bytes(&json), &batch->arena);
    buffer_free(&json);
}

static bool read_value(struct result_plan *plan, size_t index, struct arena *arena, struct value *out,
                       struct error *err)
{
    const struct result_value *value = &plan->values[index];
    const struct field *field = &plan->flat->tuple->fields[index];
    *out = VALUE_NULL;
    bool fits = value->column < 0 || (sql_field_read(&value->read_as, plan->fields[value->column], arena, out, err) &&
                                      sql_convert(&value->conversion, out, arena, &plan->text, err));
    if (fits && value_is_null(out) && !field->type->optional)
        fits = error_set(err, "expected %s, found null", type_kind_name(field->type->kind));
    return LIKELY(fits) || error_in_column(err, field->name);
}

static bool read_values(struct result_plan *plan, struct arena *arena, struct value *values, struct error *err)
{
    for (size_t i = 0; i < plan->flat->tuple->count; i++)
        if (!read_value(plan, i, arena, &values[i], err))
            return false;
    const struct type *tuple = plan->declared->tuple;
    const struct value *nested = plan->is_flat ? values : unflatten_row(tuple, values, arena, err);
    if (nested && !plan->is_flat)
        memcpy(values, nested, tuple->count * sizeof *values);
    return nested != NULL;
}

bool result_plan_read(struct result_plan *plan, const char *row, struct batch *batch, struct error *err)
{
    if (!result_plan_identify(plan, row, err))
        return false;
    const char *copy = memcpy(arena_alloc(&batch->arena, plan->row_size), row, plan->row_size);
    for (struct bytes *field = plan->fields; field < plan->fields + plan->column_count; field++)
        field->data = field->data ? copy + (field->data - row) : NULL;
    XXH128_hash_t hash = XXH3_128bits(plan->id.data, plan->id.size);
    struct value *values = arena_alloc(&batch->arena, (plan->flat->tuple->count + 1) * sizeof *values);
    struct row *added = batch_next_row(batch);
    *added = (struct row){ ROW_DATA, .values = values, .origin = { hash.high64, hash.low64 } };
    added->raw = label(plan, bytes_of(""), &batch->arena);
    batch->count++;
    struct error reason;
    if (UNLIKELY(!read_values(plan, &batch->arena, values, &reason)))
        result_plan_spoil(plan, batch, &reason);
    return true;
}
