#include "gateway/transform/plan.h"

#include <stdio.h>

#include "codec/cast.h"
#include "gateway/core/json.h"
#include "gateway/transform/compile.h"
#include "gateway/transform/notices.h"
#include "gateway/transform/rules.h"
#include "gateway/transform/selection.h"

struct planner {
    const struct plan_request *request;
    struct transform *transform;
    struct compiler compiler;
    struct scope arriving;  /* after `columns` */
    struct scope selected;  /* after the job's `select` */
    struct scope variables; /* in front of the columns for an expression, and behind them for a `select` */
    json_t *available;      /* the names in transform->available, as keys */
    size_t slot_count;
    struct rule_place *blame;
    struct arena *arena;
    struct error *err;
};

static const char *text_at(struct planner *planner, const json_t *array, size_t index)
{
    return arena_copy(planner->arena, bytes_of(json_string_value(json_array_get(array, index))));
}

static void blame_option(struct planner *planner, const char *key, const char *name)
{
    snprintf(planner->blame->key, sizeof planner->blame->key, "%s%s%s", key, name ? "." : "", name ? name : "");
}

static bool judge_unmatched(struct planner *planner, struct unmatched_rule rule, struct name_list names)
{
    const char *action = json_text_at(planner->request->rules, rule.option);
    rule.action = UNMATCHED_WARNING;
    for (int i = 0; unmatched_action_names[i]; i++)
        if (strcmp(action, unmatched_action_names[i]) == 0)
            rule.action = i;
    return notice_unmatched(planner->request->subject, &rule, names, planner->err);
}

static bool judge_missing(struct planner *planner, const char *complaint, struct name_list names)
{
    return judge_unmatched(
        planner, (struct unmatched_rule){ .option = "unmatched_column", "column", complaint, "it is dropped" }, names);
}

static struct steps steps_new(size_t capacity, struct arena *arena)
{
    return (struct steps){ arena_calloc(arena, capacity, sizeof(struct step)) };
}

/* Returns what reads the step's result. */
static const struct expression *add_step(struct planner *planner, struct steps *steps, const char *name,
                                         const struct expression *value)
{
    if (expression_is_constant(value) || expression_is_column(value))
        return value;
    steps->items[steps->count++] = (struct step){ name, value, planner->slot_count };
    return expression_copy(&(struct expression){ evaluate_slot, planner->slot_count++, .type = value->type },
                           planner->arena);
}

static bool evaluate_conversion(const struct expression *conversion, struct evaluation *row, struct value *out)
{
    return cast_value(conversion->plan, &row->columns[conversion->index], row->arena, out, row->err);
}

static bool add_expected_column(struct planner *planner, const struct field *column, size_t source)
{
    const struct type *arriving = planner->request->input->tuple->fields[source].type;
    const struct cast *cast = cast_plan(arriving, column->type, planner->arena, planner->err);
    if (!cast)
        return false;
    struct expression value = { cast_is_identity(cast) ? evaluate_column : evaluate_conversion, source, .plan = cast,
                                .type = *column->type };
    const struct expression *reader =
        add_step(planner, &planner->transform->conversions, column->name, expression_copy(&value, planner->arena));
    scope_add(&planner->arriving, (struct name_binding){ column->name, .value = reader }, planner->arena);
    return true;
}

static bool plan_columns(struct planner *planner, const char *type)
{
    blame_option(planner, "source", "columns");
    struct schema *columns = schema_parse(bytes_of(type), planner->err);
    if (!columns)
        return false;
    const struct reconciler *match = planner->transform->reconciler =
        reconciler_new(planner->request->input, columns, NULL, NULL, planner->err);
    schema_release(columns);
    if (!match)
        return error_wrap(planner->err, "column %s", planner->err->column);

    struct unmatched_rule surplus = {
        .option = "unmatched_attribute", "attribute", "is not among the source's columns", "it is skipped"
    };
    if (!judge_unmatched(planner, surplus, match->unmatched_from) ||
        !judge_missing(planner, "does not arrive", match->unmatched_to))
        return false;
    const struct type *expected = match->to->tuple;
    planner->arriving = scope_new(expected->count, planner->arena);
    planner->transform->conversions = steps_new(expected->count, planner->arena);
    for (size_t i = 0; i < expected->count; i++)
        if (match->source[i] >= 0 && !add_expected_column(planner, &expected->fields[i], (size_t)match->source[i]))
            return false;
    return planner->arriving.count ||
           error_set(planner->err, "none of them arrives (the source has %.300s)", planner->request->input->text);
}

static bool plan_source(struct planner *planner)
{
    const char *columns = json_text_at(planner->request->rules, "columns");
    planner->arriving = scope_of_columns(planner->request->input->tuple, planner->arena);
    if (*columns && !plan_columns(planner, columns))
        return false;
    planner->compiler.used_slots = arena_calloc(planner->arena, planner->slot_count, sizeof(bool));
    planner->compiler.conversion_count = planner->slot_count;
    return true;
}

static void note_available(struct planner *planner, const char *selector, struct name_list names)
{
    if (planner->request->announce_available)
        notice_available(planner->request->subject, selector, names);
    struct name_list *available = &planner->transform->available;
    for (size_t i = 0; i < names.count; i++) {
        if (json_object_get(planner->available, names.names[i]) || available->count == planner->arriving.count)
            continue;
        json_object_set_new_nocheck(planner->available, names.names[i], json_true());
        available->names[available->count++] = names.names[i];
    }
}

/* Narrows `columns` to the `select` in `rules`, if they have one. */
static bool plan_select(struct planner *planner, const json_t *rules, const char *selector, struct scope *columns)
{
    const json_t *listed = json_object_get(rules, "select");
    if (!listed)
        return true;
    blame_option(planner, "select", NULL);
    struct scope variables = scope_before(planner->variables, NULL);
    struct scope from = scope_before(*columns, &variables);
    struct selection selection;
    if (!selection_make(listed, &from, planner->arena, &selection, planner->err) ||
        !judge_missing(planner, arena_format(planner->arena, "is in the select of %s but does not arrive", selector),
                       selection.missing))
        return false;
    note_available(planner, selector, selection.left_out);
    *columns = selection.columns;
    return true;
}

static bool plan_projection(struct planner *planner, const struct scope *columns, struct projection *projection)
{
    struct field *fields = arena_calloc(planner->arena, columns->count, sizeof *fields);
    const struct expression **values = arena_calloc(planner->arena, columns->count, sizeof(struct expression *));
    bool in_place = true;
    for (size_t i = 0; i < columns->count; i++) {
        values[i] = columns->bindings[i].value;
        fields[i] = (struct field){ columns->bindings[i].name, &values[i]->type };
        in_place &= expression_is_column(values[i]) && values[i]->index == i;
    }
    projection->columns = in_place ? NULL : values;
    projection->schema = schema_from_fields(fields, columns->count, planner->err);
    if (projection->schema && in_place && schema_equal(projection->schema, planner->request->input)) {
        schema_release(projection->schema);
        projection->schema = schema_retain(planner->request->input);
    }
    return projection->schema;
}

static bool plan_variables(struct planner *planner)
{
    const json_t *pairs = json_object_get(planner->request->rules, "variables");
    planner->transform->variables = steps_new(json_array_size(pairs), planner->arena);
    planner->variables = scope_new(json_array_size(pairs), planner->arena);
    planner->variables.next = &planner->selected;
    planner->compiler.scope = &planner->variables;
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        const char *name = text_at(planner, pair, 0);
        blame_option(planner, "variables", name);
        const struct expression *value = compile_expression(&planner->compiler, text_at(planner, pair, 1));
        if (!value)
            return false;
        value = add_step(planner, &planner->transform->variables, name, value);
        scope_add(&planner->variables, (struct name_binding){ name, .value = value }, planner->arena);
    }
    return true;
}

/* Replaces the job's column of that name, or adds one. `columns` starts as a copy of the job's. */
static bool place_derived(struct planner *planner, struct scope *columns, struct scope *added, const char *name,
                          const struct expression *value)
{
    struct lookup found;
    if (!scope_find(&planner->selected, bytes_of(name), planner->arena, &found, planner->err))
        return false;
    if (!found.binding) {
        scope_add(added, (struct name_binding){ name, .value = value }, planner->arena);
        scope_add(columns, added->bindings[added->count - 1], planner->arena);
        return true;
    }
    if (found.value != found.binding->value)
        return error_set(planner->err, "only a whole column can be derived, not a field of %s", found.binding->name);
    if (value->untyped) {
        struct expression *null = expression_copy(value, planner->arena);
        null->type = found.value->type;
        null->type.optional = true;
        value = null;
    }
    scope_rebind(columns, (size_t)(found.binding - planner->selected.bindings), value, planner->arena);
    return true;
}

/* A derivation sees the columns as they arrived, and behind those the ones that were added before it. */
static bool plan_derivations(struct planner *planner, const json_t *pairs, struct route *route, struct scope *columns)
{
    const struct scope *job = &planner->selected;
    route->derivations = steps_new(json_array_size(pairs), planner->arena);
    *columns = scope_new(job->count + json_array_size(pairs), planner->arena);
    for (size_t i = 0; i < job->count; i++)
        scope_add(columns, job->bindings[i], planner->arena);
    struct scope added = scope_new(json_array_size(pairs), planner->arena);
    struct scope arrived = scope_before(*job, &added);
    struct scope variables = scope_before(planner->variables, &arrived);
    struct compiler compiler = planner->compiler;
    compiler.scope = &variables;
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        const char *name = text_at(planner, pair, 0);
        blame_option(planner, "derive", name);
        const struct expression *value = compile_expression(&compiler, text_at(planner, pair, 1));
        if (!value ||
            !place_derived(planner, columns, &added, name, add_step(planner, &route->derivations, name, value)))
            return false;
    }
    return true;
}

static bool plan_output_columns(struct planner *planner, const json_t *rules, struct route *route)
{
    static const struct projection unread;
    if (planner->request->only_verdicts) {
        route->projection = &unread;
        return true;
    }
    struct scope columns;
    if (!plan_derivations(planner, json_object_get(rules, "derive"), route, &columns) ||
        !plan_select(planner, rules, arena_format(planner->arena, "output %s", route->name), &columns))
        return false;
    for (size_t i = 0; i < columns.count; i++)
        compiler_note_use(&planner->compiler, columns.bindings[i].value);
    if (!json_object_get(rules, "derive") && !json_object_get(rules, "select")) {
        route->projection = &planner->transform->selected;
        return true;
    }
    struct projection *own = arena_calloc(planner->arena, 1, sizeof *own);
    route->projection = own;
    return plan_projection(planner, &columns, own);
}

static bool evaluate_verdict(const struct expression *verdict, struct evaluation *row, struct value *out)
{
    const struct routing *earlier = verdict->plan;
    *out = (struct value){ .boolean = earlier->values != NULL };
    return true;
}

/* If the earlier rules name the route's output, their verdict becomes its only condition. */
static void defer_to_earlier(struct planner *planner, struct route *route)
{
    const struct transform *earlier = planner->transform->earlier;
    for (size_t i = 0; earlier && route->result >= 0 && i < earlier->route_count; i++) {
        if (earlier->routes[i].result != route->result)
            continue;
        struct expression verdict = { evaluate_verdict, .plan = &planner->transform->verdicts[route->result] };
        route->constraint = expression_copy(&verdict, planner->arena);
        route->otherwise = false;
    }
}

static bool plan_route(struct planner *planner, const json_t *rules, struct route *route)
{
    route->name = arena_copy(planner->arena, bytes_of(json_text_at(rules, "name")));
    route->otherwise = json_is_true(json_object_get(rules, "otherwise"));
    route->result = (int)planner->request->output_count - 1;
    while (route->result >= 0 && strcmp(planner->request->outputs[route->result], route->name) != 0)
        route->result--;
    defer_to_earlier(planner, route);
    const char *constraint = route->constraint ? NULL : json_string_value(json_object_get(rules, "constraint"));
    blame_option(planner, "constraint", NULL);
    if (constraint && !(route->constraint = compile_condition(&planner->compiler, constraint)))
        return false;
    return route->result < 0 || plan_output_columns(planner, rules, route);
}

static bool plan_routes(struct planner *planner)
{
    struct transform *transform = planner->transform;
    const json_t *outputs = json_object_get(planner->request->rules, "outputs");
    transform->routes = arena_calloc(planner->arena, json_array_size(outputs), sizeof *transform->routes);
    planner->blame->in_output = true;
    while (transform->route_count < json_array_size(outputs)) {
        size_t index = planner->blame->output = transform->route_count++;
        if (!plan_route(planner, json_array_get(outputs, index), &transform->routes[index]))
            return false;
    }
    return true;
}

static void drop_unused_conversions(struct planner *planner)
{
    struct steps *conversions = &planner->transform->conversions;
    size_t kept = 0;
    for (size_t i = 0; i < conversions->count; i++) {
        if (planner->compiler.used_slots[conversions->items[i].slot]) {
            planner->transform->wanted[conversions->items[i].value->index] = true;
            conversions->items[kept++] = conversions->items[i];
        }
    }
    conversions->count = kept;
}

static void finish(struct planner *planner)
{
    struct transform *transform = planner->transform;
    drop_unused_conversions(planner);
    transform->row.slots = transform->slots = arena_calloc(planner->arena, planner->slot_count, sizeof(struct value));
    transform->schemas = arena_calloc(planner->arena, transform->output_count, sizeof(struct schema *));
    size_t unchanged = 0;
    for (const struct route *route = transform->routes; route < transform->routes + transform->route_count; route++) {
        if (route->result < 0)
            continue;
        transform->schemas[route->result] = route->projection->schema;
        unchanged += !route->constraint && !route->otherwise && !route->derivations.count &&
                     route->projection->schema == transform->input;
    }
    transform->identity = unchanged == transform->output_count && unchanged == transform->route_count &&
                          !transform->conversions.count && !transform->variables.count;
}

static bool check_version(const json_t *rules, struct error *err)
{
    long long version = json_integer_at(rules, "version");
    return version == RULES_VERSION ||
           error_set(err, "the stored rules have version %lld, and this wavegate reads only %d", version,
                     RULES_VERSION);
}

static bool plan(struct planner *planner)
{
    const json_t *rules = planner->request->rules;
    blame_option(planner, "version", NULL);
    if (!check_version(rules, planner->err) || !plan_source(planner))
        return false;
    planner->transform->available.names = arena_calloc(planner->arena, planner->arriving.count, sizeof(const char *));
    planner->selected = planner->arriving;
    planner->variables = scope_new(0, planner->arena);
    return plan_select(planner, rules, "the job", &planner->selected) &&
           plan_projection(planner, &planner->selected, &planner->transform->selected) && plan_variables(planner) &&
           plan_routes(planner);
}

static void follow_earlier(struct transform *transform, struct transform *earlier)
{
    transform->earlier = earlier;
    transform->verdicts = arena_calloc(&transform->arena, transform->output_count, sizeof *transform->verdicts);
    memcpy(transform->wanted, earlier->wanted, transform->input->tuple->count * sizeof *transform->wanted);
}

struct transform *transform_plan(const struct plan_request *request, struct rule_place *blame, struct error *err)
{
    struct transform *transform = NEW(struct transform);
    struct arena *arena = &transform->arena;
    transform->input = schema_retain(request->input);
    transform->output_count = request->output_count;
    transform->wanted = arena_calloc(arena, request->input->tuple->count, sizeof *transform->wanted);
    if (request->earlier)
        follow_earlier(transform, request->earlier);
    *blame = (struct rule_place){ 0 };

    struct planner planner = { request,        transform,      .available = allocated(json_object()),
                               .blame = blame, .arena = arena, .err = err };
    planner.compiler =
        (struct compiler){ .arriving = &planner.arriving, .used = transform->wanted, .arena = arena, .err = err };
    bool is_planned = plan(&planner);
    json_decref(planner.available);
    if (!is_planned) {
        transform_free(transform);
        return NULL;
    }
    finish(&planner);
    return transform;
}
