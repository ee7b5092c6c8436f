#include "gateway/transform/transform.h"

#include "gateway/core/json.h"
#include "gateway/transform/plan.h"

static struct transform *plan_or_blame(const struct plan_request *request, struct error *err)
{
    struct rule_place blame;
    struct transform *transform = transform_plan(request, &blame, err);
    if (transform)
        return transform;
    error_wrap(err, "%s", blame.key);
    if (blame.in_output)
        error_wrap(err, "output %s",
                   json_text_at(json_array_get(json_object_get(request->rules, "outputs"), blame.output), "name"));
    return NULL;
}

struct transform *transform_new(const json_t *rules, struct schema *input, const char *const *outputs,
                                size_t output_count, const char *subject, struct error *err)
{
    struct plan_request request = { rules, input, outputs, output_count, subject, .announce_available = true };
    return plan_or_blame(&request, err);
}

struct transform *transform_new_after(const json_t *earlier, const json_t *rules, struct schema *input,
                                      const char *const *outputs, size_t output_count, struct error *err)
{
    struct plan_request first = { earlier, input, outputs, output_count, .only_verdicts = true };
    struct plan_request second = { rules, input, outputs, output_count, .earlier = plan_or_blame(&first, err) };
    if (second.earlier)
        return plan_or_blame(&second, err);
    error_wrap(err, "some rows must be finished under the constraints that they first had, which the source no longer "
                    "fits; put its schema back until they are, or use `wavegate reset`");
    return NULL;
}

void transform_free(struct transform *transform)
{
    if (!transform)
        return;
    for (size_t i = 0; i < transform->route_count; i++) {
        const struct projection *projection = transform->routes[i].projection;
        if (projection && projection != &transform->selected)
            schema_release(projection->schema);
    }
    transform_free(transform->earlier);
    schema_release(transform->selected.schema);
    schema_release(transform->input);
    reconciler_free(transform->reconciler);
    buffer_free(&transform->row.text);
    arena_free(&transform->arena);
    free(transform);
}

bool transform_is_identity(const struct transform *transform)
{
    return transform->identity;
}

const bool *transform_wanted(const struct transform *transform)
{
    return transform->wanted;
}

struct name_list transform_available(const struct transform *transform)
{
    return transform->available;
}

struct schema *transform_schema(const struct transform *transform, size_t output)
{
    return transform->schemas[output] ? transform->schemas[output] : transform->selected.schema;
}

/* Returns the step that failed, or NULL. */
static inline const struct step *run_steps(struct transform *transform, const struct steps *steps)
{
    for (size_t i = 0; i < steps->count; i++) {
        const struct step *step = &steps->items[i];
        if (UNLIKELY(!expression_evaluate(step->value, &transform->row, &transform->slots[step->slot])))
            return step;
    }
    return NULL;
}

static const struct value *project(const struct projection *projection, struct evaluation *row)
{
    if (!projection->columns)
        return row->columns;
    size_t count = projection->schema->tuple->count;
    struct value *values = arena_alloc(row->arena, count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        if (UNLIKELY(!evaluate(projection->columns[i], row, &values[i])))
            abort();
    return values;
}

static struct routing derive(struct transform *transform, const struct route *route)
{
    struct evaluation *row = &transform->row;
    const struct step *failed = run_steps(transform, &route->derivations);
    if (LIKELY(!failed))
        return (struct routing){ .values = project(route->projection, row) };
    struct row bad;
    error_in_column(row->err, failed->name);
    row_set_bad(&bad, row->arena, row->err);
    return (struct routing){ .fault = bad.fault };
}

static bool prepare(struct transform *transform, struct error *err)
{
    const struct step *failed = run_steps(transform, &transform->conversions);
    if (UNLIKELY(failed))
        return error_in_column(err, failed->name);
    failed = run_steps(transform, &transform->variables);
    return LIKELY(!failed) || error_wrap(err, "variable %s", failed->name);
}

bool transform_route(struct transform *transform, const struct value *values, const struct row_context *context,
                     struct arena *arena, struct routing *routings, struct error *err)
{
    if (UNLIKELY(transform->earlier) &&
        !transform_route(transform->earlier, values, context, arena, transform->verdicts, err))
        return false;
    struct evaluation *row = &transform->row;
    row->columns = values;
    row->context = context;
    row->arena = arena;
    row->err = err;
    if (!prepare(transform, err))
        return false;
    memset(routings, 0, transform->output_count * sizeof *routings);

    bool taken = false;
    const struct value *selected = NULL; /* made once, for all the outputs that change nothing more */
    for (const struct route *route = transform->routes; route < transform->routes + transform->route_count; route++) {
        struct value verdict;
        if (route->otherwise && taken)
            continue;
        if (route->constraint) {
            if (UNLIKELY(!expression_evaluate(route->constraint, row, &verdict)))
                return error_wrap(err, "constraint of output %s", route->name);
            if (!value_is_true(&verdict))
                continue;
        }
        taken = true;
        if (route->projection == &transform->selected)
            routings[route->result].values = selected = selected ? selected : project(route->projection, row);
        else if (route->projection)
            routings[route->result] = derive(transform, route);
    }
    return true;
}
