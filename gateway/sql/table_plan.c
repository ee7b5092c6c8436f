#include "gateway/sql/table_plan.h"

#include "codec/json/reader.h"
#include "gateway/core/log.h"
#include "gateway/sql/changes.h"
#include "gateway/sql/flat.h"
#include "gateway/sql/postgres_forms.h"

enum { MICROSECOND_DIGITS = 6 };

struct planning {
    struct table_plan *plan;
    const struct sql_table_options *options;
    const struct sql_table *table;
    json_t *warned;
    const char *subject;
    const int *targets; /* for each column of the shape, its index in the table, or -1 */
};

static void match_columns(struct planning *planning)
{
    struct arena *arena = &planning->plan->arena;
    struct field *fields = arena_calloc(arena, planning->table->column_count, sizeof *fields);
    for (size_t i = 0; i < planning->table->column_count; i++)
        fields[i].name = planning->table->columns[i].name;
    struct type tuple = { TYPE_TUPLE, .count = (uint32_t)planning->table->column_count, .fields = fields };
    planning->targets = match_fields(&tuple, planning->plan->shape->tuple, arena);
}

static bool judge_unmatched(const struct planning *planning, struct error *err)
{
    const struct sql_table *table = planning->table;
    const struct type *shape = planning->plan->shape->tuple;
    struct arena *arena = &planning->plan->scratch;
    struct name_list unwritten = { (const char **)arena_calloc(arena, shape->count, sizeof(char *)) };
    struct name_list unfilled = { (const char **)arena_calloc(arena, table->column_count, sizeof(char *)) };
    bool *is_filled = arena_calloc(arena, table->column_count, sizeof *is_filled);
    for (uint32_t i = 0; i < shape->count; i++) {
        if (planning->targets[i] >= 0)
            is_filled[planning->targets[i]] = true;
        else if (sql_place_in_key(planning->options, planning->plan->shape, i) >= 0)
            return error_set(err, "key: the table has no column %s", shape->fields[i].name);
        else
            unwritten.names[unwritten.count++] = shape->fields[i].name;
    }
    for (size_t i = 0; i < table->column_count; i++)
        if (!is_filled[i])
            unfilled.names[unfilled.count++] = table->columns[i].name;
    if (unwritten.count == shape->count)
        return error_set(err, "the table has none of the columns of %s", planning->plan->shape->text);

    const struct unmatched_rule columns = { planning->options->unmatched_column, "unmatched_column", "column",
                                            "is not in the table", "it is not written" };
    const struct unmatched_rule attributes = { planning->options->unmatched_attribute, "unmatched_attribute", "column",
                                               "of the table is not in the rows", "it gets its default" };
    return unmatched_judge(&columns, unwritten, planning->warned, planning->subject, err) &&
           unmatched_judge(&attributes, unfilled, planning->warned, planning->subject, err);
}

/* What a SQLite column with no type is to hold. */
static enum type_kind kind_for_untyped(const struct type *type)
{
    if (type->kind == TYPE_BOOLEAN || (type_is_integer(type) && type->kind != TYPE_UINT64))
        return TYPE_INT64;
    return type_is_float(type) ? TYPE_FLOAT64 : type->kind == TYPE_BLOB ? TYPE_BLOB : TYPE_RSTRING;
}

/* That it keeps no nanoseconds was said when the schema was reviewed. */
static void warn_of_coarse_time(const struct planning *planning, const struct sql_column *column)
{
    enum type_kind kind = column->type.kind;
    const char *topic = arena_format(&planning->plan->scratch, "%s %d", column->name, column->fraction_digits);
    if ((kind != TYPE_TIMESTAMP && kind != TYPE_DATETIME && kind != TYPE_TIME) ||
        column->fraction_digits >= MICROSECOND_DIGITS || json_object_get(planning->warned, topic))
        return;
    json_object_set_new_nocheck(planning->warned, topic, json_true());
    log_warning(planning->subject, "column %s of the table keeps only %d digits of a second; the rest are dropped",
                column->name, column->fraction_digits);
}

static enum shortcut shortcut_for(const struct sql_column *column)
{
    enum type_kind kind = column->type.kind;
    if (column->binary && (kind == TYPE_INT64 || kind == TYPE_FLOAT64))
        return SHORTCUT_8_BYTES;
    if (column->binary && kind == TYPE_INT32)
        return SHORTCUT_4_BYTES;
    bool is_verbatim =
        column->binary ? postgres_is_verbatim(column->binary) : !column->is_numeric_hint && !column->quirk;
    return kind == TYPE_RSTRING && is_verbatim ? SHORTCUT_TEXT : SHORTCUT_NONE;
}

static bool add_column(const struct planning *planning, size_t source, struct error *err)
{
    struct table_plan *plan = planning->plan;
    const struct field *field = &plan->shape->tuple->fields[source];
    struct sql_column *column = &plan->columns[plan->count];
    struct planned_column *planned = &plan->planned[plan->count++];
    sql_column_copy(column, &planning->table->columns[planning->targets[source]], &plan->arena);
    if (column->is_untyped)
        column->type.kind = kind_for_untyped(field->type);
    warn_of_coarse_time(planning, column);
    planned->source = source;
    if (!sql_conversion_plan(&planned->conversion, field->type, &column->type, &plan->arena, err))
        return error_in_column(err, field->name);
    planned->shortcut = planned->conversion.way == WAY_NONE ? shortcut_for(column) : SHORTCUT_NONE;
    return true;
}

static bool add_columns(const struct planning *planning, bool of_key, struct error *err)
{
    const struct schema *shape = planning->plan->shape;
    for (size_t i = 0; i < shape->tuple->count; i++)
        if (planning->targets[i] >= 0 && (sql_place_in_key(planning->options, shape, i) >= 0) == of_key &&
            !add_column(planning, i, err))
            return false;
    return true;
}

static bool plan_key(struct table_plan *plan, struct error *err)
{
    struct field *fields = arena_calloc(&plan->arena, plan->key_count, sizeof *fields);
    for (size_t i = 0; i < plan->key_count; i++)
        fields[i] = plan->shape->tuple->fields[plan->planned[plan->count - plan->key_count + i].source];
    struct type *tuple = arena_alloc(&plan->arena, sizeof *tuple);
    *tuple = (struct type){ TYPE_TUPLE, .count = (uint32_t)plan->key_count, .fields = fields };
    plan->key_tuple = tuple;
    return !plan->key_count || (plan->key_reader = json_plan_new(tuple, &plan->arena, err));
}

static bool make_plan(struct planning *planning, struct error *err)
{
    struct table_plan *plan = planning->plan;
    size_t count = plan->shape->tuple->count;
    plan->columns = arena_calloc(&plan->arena, count, sizeof *plan->columns);
    plan->planned = arena_calloc(&plan->arena, count, sizeof *plan->planned);
    plan->flat = arena_calloc(&plan->arena, count, sizeof *plan->flat);
    plan->is_flat = tuple_is_flat(plan->rows->tuple);
    if (!planning->table->can_roll_back)
        return error_set(err, "the table takes no part in transactions, so a wave could land twice or in part");
    match_columns(planning);
    if (!judge_unmatched(planning, err) || !add_columns(planning, false, err))
        return false;
    size_t others = plan->count;
    if (!add_columns(planning, true, err))
        return false;
    plan->key_count = plan->count - others;
    sql_plan_changes(plan, planning->options, planning->table);
    return plan_key(plan, err);
}

struct table_plan *table_plan_new(const struct sql_table_options *options, const struct sql_dialect *dialect,
                                  const struct sql_table *table, struct schema *rows, json_t *warned,
                                  const char *subject, struct error *err)
{
    struct table_plan *plan = NEW(struct table_plan);
    *plan = (struct table_plan){ schema_retain(rows), sql_table_shape(options, rows, err), table->fingerprint, dialect,
                                 table->max_row_size };
    if (plan->shape && make_plan(&(struct planning){ plan, options, table, warned, subject }, err))
        return plan;
    error_wrap(err, "table %s", options->table);
    table_plan_free(plan);
    return NULL;
}

void table_plan_free(struct table_plan *plan)
{
    if (!plan)
        return;
    schema_release(plan->rows);
    schema_release(plan->shape);
    buffer_free(&plan->text);
    arena_free(&plan->scratch);
    arena_free(&plan->arena);
    free(plan);
}

struct sql_statement *table_plan_apply(const struct table_plan *plan, struct sql_connection *connection,
                                       struct bytes rows, bool has_deletes)
{
    const struct sql_statement *model = plan->in_bulk.text && !has_deletes ? &plan->in_bulk : &plan->each_row;
    struct sql_statement *statement = sql_add(connection, model->kind, model->text);
    struct arena *arena = &connection->arena;
    statement->parameters = rows;
    statement->if_unchanged = model->if_unchanged ? arena_copy(arena, bytes_of(model->if_unchanged)) : NULL;
    statement->for_deletes = model->for_deletes ? arena_copy(arena, bytes_of(model->for_deletes)) : NULL;
    sql_set_columns(connection, statement, plan->columns, plan->count);
    return statement;
}
