#include "codec/reconcile.h"

#include "codec/cast.h"

struct reconciled_column {
    const struct cast *cast; /* NULL if unmatched */
    struct value for_null;   /* itself null if the column is optional or has no stand-in */
};

static bool plan_column(struct reconciler *reconciler, uint32_t index, stand_in_fn *stand_in, void *context,
                        struct error *err)
{
    const struct field *field = &reconciler->to->tuple->fields[index];
    struct reconciled_column *column = &reconciler->columns[index];
    int source = reconciler->source[index];
    if (source >= 0) {
        column->cast = cast_plan(reconciler->from->tuple->fields[source].type, field->type, &reconciler->plan, err);
        if (!column->cast)
            return error_in_column(err, field->name);
    }
    reconciler->identity &= column->cast && source == (int)index && cast_is_identity(column->cast);

    bool needs_stand_in = !field->type->optional && (!column->cast || column->cast->from->optional);
    if (!needs_stand_in || !stand_in || !stand_in(context, field, &reconciler->plan, &column->for_null))
        column->for_null = VALUE_NULL;
    return true;
}

static void list_unmatched(struct reconciler *reconciler)
{
    const struct type *from = reconciler->from->tuple;
    const struct type *to = reconciler->to->tuple;
    struct name_list unused = { (const char **)arena_calloc(&reconciler->plan, from->count, sizeof *unused.names) };
    struct name_list unfilled = { (const char **)arena_calloc(&reconciler->plan, to->count, sizeof *unfilled.names) };
    bool *wanted = arena_calloc(&reconciler->plan, from->count, sizeof *wanted);
    for (uint32_t i = 0; i < to->count; i++) {
        if (reconciler->source[i] >= 0)
            wanted[reconciler->source[i]] = true;
        else
            unfilled.names[unfilled.count++] = to->fields[i].name;
    }
    for (uint32_t i = 0; i < from->count; i++)
        if (!wanted[i])
            unused.names[unused.count++] = from->fields[i].name;
    reconciler->wanted = wanted;
    reconciler->unmatched_from = unused;
    reconciler->unmatched_to = unfilled;
}

struct reconciler *reconciler_new(struct schema *from, struct schema *to, stand_in_fn *stand_in, void *context,
                                  struct error *err)
{
    uint32_t count = to->tuple->count;
    struct reconciler *reconciler = NEW(struct reconciler);
    reconciler->from = schema_retain(from);
    reconciler->to = schema_retain(to);
    reconciler->identity = from->tuple->count == count;
    reconciler->source = match_fields(from->tuple, to->tuple, &reconciler->plan);
    reconciler->columns = arena_calloc(&reconciler->plan, count, sizeof *reconciler->columns);
    reconciler->stand_in_uses = arena_calloc(&reconciler->plan, count, sizeof *reconciler->stand_in_uses);
    list_unmatched(reconciler);
    for (uint32_t i = 0; i < count; i++) {
        if (!plan_column(reconciler, i, stand_in, context, err)) {
            reconciler_free(reconciler);
            return NULL;
        }
    }
    return reconciler;
}

void reconciler_free(struct reconciler *reconciler)
{
    if (!reconciler)
        return;
    schema_release(reconciler->from);
    schema_release(reconciler->to);
    arena_free(&reconciler->plan);
    free(reconciler);
}

static bool takes_stand_in(const struct reconciler *reconciler, uint32_t index, const struct value *values)
{
    int source = reconciler->source[index];
    return !value_is_null(&reconciler->columns[index].for_null) && (source < 0 || value_is_null(&values[source]));
}

static void count_stand_ins(struct reconciler *reconciler, const struct value *values)
{
    for (uint32_t i = 0; i < reconciler->to->tuple->count; i++) {
        if (takes_stand_in(reconciler, i, values)) {
            reconciler->stand_in_uses[i]++;
            reconciler->stand_in_total++;
        }
    }
}

static bool fill_column(const struct reconciler *reconciler, uint32_t index, const struct value *values,
                        struct arena *arena, struct value *out, struct error *err)
{
    const struct cast *cast = reconciler->columns[index].cast;
    if (cast)
        return cast_value(cast, &values[reconciler->source[index]], arena, out, err);
    *out = VALUE_NULL;
    return reconciler->to->tuple->fields[index].type->optional ||
           error_set(err, "nothing fills this column, and it is not optional");
}

const struct value *reconcile_row(struct reconciler *reconciler, const struct value *values, struct arena *arena,
                                  struct error *err)
{
    if (reconciler->identity)
        return values;
    const struct type *to = reconciler->to->tuple;
    struct value *row = arena_alloc(arena, to->count * sizeof *row);
    bool any_stand_in = false;
    for (uint32_t i = 0; i < to->count; i++) {
        if (takes_stand_in(reconciler, i, values)) {
            row[i] = reconciler->columns[i].for_null;
            any_stand_in = true;
        } else if (!fill_column(reconciler, i, values, arena, &row[i], err)) {
            error_in_column(err, to->fields[i].name);
            return NULL;
        }
    }
    if (any_stand_in)
        count_stand_ins(reconciler, values);
    return row;
}
