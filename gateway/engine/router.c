#include "gateway/engine/router.h"

#include "gateway/engine/engine.h"

static const size_t max_derived_memory = 2 * MIB;

void router_init(struct router *router, struct job *job)
{
    *router = (struct router){ job, .routings = xcalloc(job->output_count, sizeof *router->routings) };
}

static void plan_free(struct plan *plan)
{
    schema_release(plan->schema);
    transform_free(plan->transform);
}

void router_free(struct router *router)
{
    for (size_t i = 0; i < COUNT_OF(router->plans); i++)
        plan_free(&router->plans[i]);
    free(router->routings);
    arena_free(&router->arena);
}

void router_use_rules(struct router *router, int64_t hash)
{
    const struct job *job = router->job;
    const json_t *stored = hash == job->rules_hash ? NULL : record_find_rules(job, hash);
    router->earlier_rules = stored;
    router->rules_hash = stored ? hash : job->rules_hash;
}

static bool plan_new(const struct router *router, struct schema *schema, struct plan *plan, struct error *err)
{
    const struct job *job = router->job;
    const char **names = (const char **)xcalloc(job->output_count, sizeof *names);
    for (size_t i = 0; i < job->output_count; i++)
        names[i] = job->outputs[i].config->name;
    const json_t *rules = job->config->rules;
    struct transform *transform =
        router->earlier_rules ? transform_new_after(router->earlier_rules, rules, schema, names, job->output_count, err)
                              : transform_new(rules, schema, names, job->output_count, job->subject, err);
    free((void *)names);
    if (transform)
        *plan = (struct plan){ schema_retain(schema), router->rules_hash, transform };
    return transform != NULL;
}

bool router_plan(struct router *router, struct schema *schema, struct error *err)
{
    if (!schema)
        return true;
    struct plan *plans = router->plans;
    size_t i = 0;
    while (i < COUNT_OF(router->plans) &&
           !(plans[i].schema && plans[i].rules == router->rules_hash && schema_equal(plans[i].schema, schema)))
        i++;

    struct plan plan;
    if (i < COUNT_OF(router->plans))
        plan = plans[i];
    else if (plan_new(router, schema, &plan, err))
        plan_free(&plans[--i]);
    else
        return false;
    memmove(plans + 1, plans, i * sizeof *plans);
    plans[0] = plan;
    return true;
}

bool source_can_route(struct source *source, struct schema *schema, struct error *err)
{
    return router_plan(&source->owner->router, schema, err);
}

void source_use_decoder_within(struct source *source, struct batch *batch, struct decoder *decoder,
                               struct schema *schema)
{
    struct router *router = &source->owner->router;
    struct error reported_after_reading;
    bool planned = router_plan(router, schema, &reported_after_reading);
    bool wants_all = !schema || !planned || transform_is_identity(router->plans[0].transform);
    decoder->wanted = wants_all ? NULL : transform_wanted(router->plans[0].transform);
    batch_set_decoder(batch, decoder);
    batch_set_schema(batch, schema);
}

void source_use_decoder(struct source *source, struct batch *batch, struct decoder *decoder)
{
    source_use_decoder_within(source, batch, decoder, decoder->schema);
}

/* The row's values, with the decoder's columns taken from `decoded`. */
static const struct value *with_decoded(struct router *router, const struct row *row, const struct value *decoded)
{
    size_t size = router->batch->schema->tuple->count * sizeof *decoded;
    struct value *whole = memcpy(arena_alloc(&router->arena, size), row->values, size);
    return memcpy(whole, decoded, router->batch->decoder->schema->tuple->count * sizeof *decoded);
}

const struct value *router_whole_row(struct router *router, const struct row *row)
{
    struct decoder *decoder = router->batch->decoder;
    if (!decoder || transform_is_identity(router->plans[0].transform))
        return row->values;
    struct row again;
    struct error ignored;
    decoder->wanted = NULL;
    bool decoded = decode_row(decoder, row->raw, INPUT_IS_MESSAGE, &router->arena, &again, &ignored) == DECODE_ROW;
    return decoded && again.kind == ROW_DATA ? with_decoded(router, row, again.values) : NULL;
}

/* Throughout, a NULL output stands for them all. */
static struct reject_key key_of(const struct router *router, const struct output *output, const struct row *row)
{
    return (struct reject_key){ output ? output->reject_scope : router->job->reject_scope, row->origin };
}

static struct withheld_row *find_withheld(const struct router *router, const struct output *output,
                                          const struct row *row)
{
    struct reject_key key = key_of(router, output, row);
    return withheld_find(rejects_withheld(router->job->rejects), &key);
}

static const struct value *added_values(const struct router *router, const struct row *row)
{
    size_t count = router->job->source->added.count;
    if (row->kind == ROW_BAD)
        return row->fault->added;
    return count && row->kind == ROW_DATA ? row->values + router->batch->schema->tuple->count - count : NULL;
}

static void write_reject(struct router *router, const struct output *output, const struct row *row,
                         const struct fault *fault)
{
    struct job *job = router->job;
    json_t *position = job->source->type->locate(job->source, row);
    struct reject reject = {
        .key = key_of(router, output, row),
        .job = job->config->name,
        .output = output ? output->config->name : NULL,
        .position = position,
        .fault = fault,
        .schema = router->batch->schema,
        .values = row->kind == ROW_DATA ? router_whole_row(router, row) : NULL,
        .raw = row->kind == ROW_DELETE ? value_bytes(row->values) : row->raw,
        .decoder = row->kind == ROW_DELETE ? NULL : router->batch->decoder,
        .added = added_values(router, row),
        .added_columns = &job->source->added,
    };
    rejects_add(job->rejects, output ? output->config->reject_file_path : job->config->reject_file_path, &reject);
    history_note_reject(&job_whole(job)->history, reject.output, fault);
    json_decref(position);
}

static struct fault fault_of(const struct error *err)
{
    return (struct fault){ err->column[0] ? err->column : NULL, err->text };
}

/* Whether the row was rejected on an earlier pass. If that reject has yet to be written, it is now. */
static bool was_rejected(struct router *router, const struct output *output, const struct row *row)
{
    struct withheld_row *withheld = find_withheld(router, output, row);
    if (!withheld)
        return false;
    if (withheld->unwritten) {
        struct fault fault = fault_of(withheld->unwritten);
        write_reject(router, output, row, &fault);
        if (router->job->is_catching_up)
            tally_count_late(router->job->aborts.rejects);
    }
    withheld_meet(rejects_withheld(router->job->rejects), withheld);
    return true;
}

void router_reject_late(struct router *router, struct output *output, size_t index, const struct error *err)
{
    struct job *job = router->job;
    const struct row *row = &router->batch->rows[index];
    if (tally_count_late(job->aborts.rejects) && commit_can_be_taken_back(job)) {
        /* The abort must cut before this row. Read again, it counts as a reject before any output gets it. */
        struct reject_key key = key_of(router, output, row);
        withheld_add(rejects_withheld(job->rejects), &key, err);
        job->takes_commit_back = true;
        return;
    }
    struct fault fault = fault_of(err);
    write_reject(router, output, row, &fault);
}

static bool is_left_out(const struct batch *batch, const struct output *output)
{
    return UNLIKELY(batch->only_output) && strcmp(batch->only_output, output->config->name) != 0;
}

/* Sets `routings`, or returns why no output can have the row. */
static const struct fault *apply_rules(struct router *router, const struct row *row, const struct row_context *context)
{
    if (row->kind == ROW_BAD)
        return row->fault;
    if (UNLIKELY(row->kind == ROW_DELETE)) { /* it has no columns for a rule to look at */
        for (size_t i = 0; i < router->job->output_count; i++)
            router->routings[i] = (struct routing){ .values = row->values };
        return NULL;
    }
    struct error err;
    if (LIKELY(
            transform_route(router->plans[0].transform, row->values, context, &router->arena, router->routings, &err)))
        return NULL;
    struct row bad;
    row_set_bad(&bad, &router->arena, &err);
    return bad.fault;
}

const struct tally *router_count(struct router *router, const struct batch *batch, const struct row *row,
                                 const struct row_context *context)
{
    struct job *job = router->job;
    struct aborts *aborts = &job->aborts;
    if (row == batch->rows || router->arena.size > max_derived_memory)
        arena_reset(&router->arena);
    if (find_withheld(router, NULL, row) || apply_rules(router, row, context))
        return aborts_count(aborts, aborts->rejects) ? aborts->rejects : NULL;

    const struct tally *tripped = NULL;
    for (size_t i = 0; i < job->output_count; i++) {
        if (is_left_out(batch, &job->outputs[i]))
            continue;
        bool is_rejected = router->routings[i].fault || find_withheld(router, &job->outputs[i], row);
        struct tally *tally = is_rejected ? aborts->rejects : &aborts->outputs[i];
        if ((is_rejected || (router->routings[i].values && row->kind == ROW_DATA)) && aborts_count(aborts, tally) &&
            !tripped)
            tripped = tally;
    }
    return tripped;
}

/* Then it has the rows now routed, or their rejects, whatever today's configuration would make of them. */
static bool is_ahead(const struct job *job, const struct output *output)
{
    return output->checkpoint.order > job->leg_start;
}

static bool any_output_is_ahead(const struct job *job)
{
    FOR_EACH_OUTPUT (output, job)
        if (is_ahead(job, output))
            return true;
    return false;
}

/* `fault` is the row's own, or NULL. */
static bool is_rejected_for(struct router *router, const struct output *output, const struct row *row,
                            const struct fault *fault, bool any_withheld)
{
    if (UNLIKELY(any_withheld) && was_rejected(router, output, row))
        return true;
    fault = fault ? fault : router->routings[output - router->job->outputs].fault;
    if (UNLIKELY(fault) && !is_ahead(router->job, output))
        write_reject(router, output, row, fault);
    return fault != NULL;
}

static void route_row(struct router *router, size_t index, const struct row_context *context, bool any_withheld)
{
    struct job *job = router->job;
    const struct row *row = &router->batch->rows[index];
    bool reaches_none = any_withheld && was_rejected(router, NULL, row);
    const struct fault *fault = reaches_none ? NULL : apply_rules(router, row, context);
    if (UNLIKELY(fault) && !any_output_is_ahead(job)) {
        write_reject(router, NULL, row, fault);
        reaches_none = true;
    }

    for (size_t i = 0; i < job->output_count; i++) {
        struct output *output = &job->outputs[i];
        bool is_offered = !is_left_out(router->batch, output);
        if (is_offered && UNLIKELY(reaches_none || is_rejected_for(router, output, row, fault, any_withheld))) {
            output->slice_counts.rejected++;
        } else if (is_offered && router->routings[i].values) {
            output_add_row(output, row, index)->values = router->routings[i].values;
            output->slice_counts.delivered++;
        } else {
            output->slice_counts.filtered++;
        }
    }
}

static void end_wave(struct job *job)
{
    job->history.waves_in_commit++;
    for (size_t i = 0; i < job->output_count; i++)
        output_add_row(&job->outputs[i], &(struct row){ .kind = ROW_WINDOW }, 0);
}

static void route_rows(struct router *router, struct slice *slice, int64_t clock)
{
    struct job *job = router->job;
    struct output *outputs = job->outputs;
    struct row_context context = { clock, slice->rows_before };
    bool any_withheld = rejects_withheld(job->rejects)->count > 0;
    bool passes_as_is = !any_withheld && !slice->batch->only_output && slice->batch->schema &&
                        transform_is_identity(router->plans[0].transform);

    size_t index = slice->first;
    for (size_t end = index + slice->count; index < end && router->arena.size <= max_derived_memory; index++) {
        const struct row *row = &slice->batch->rows[index];
        context.row_number += row_counts(row);
        if (LIKELY(passes_as_is && row->kind == ROW_DATA)) {
            for (struct output *output = outputs; output < outputs + job->output_count; output++) {
                output_add_row(output, row, index);
                output->slice_counts.delivered++;
            }
        } else if (row_counts(row)) {
            route_row(router, index, &context, any_withheld);
        }
        if (row->ends_wave)
            end_wave(job);
    }
    taps_offer(&job_whole(job)->taps, router, slice->first, index - slice->first);
    slice->count -= index - slice->first;
    slice->first = index;
    slice->rows_before = context.row_number;
}

void router_route(struct router *router, struct slice *slice, int64_t clock)
{
    struct job *job = router->job;
    struct error unreachable;
    if (slice->batch && !router_plan(router, slice->batch->schema, &unreachable))
        abort(); /* it was planned when the batch was read */
    arena_reset(&router->arena);
    router->batch = slice->batch;
    for (size_t i = 0; i < job->output_count; i++) {
        output_clear_rows(&job->outputs[i], 2 * slice->count + 1);
        if (router->plans[0].transform)
            job->outputs[i].write.schema = transform_schema(router->plans[0].transform, i);
    }
    if (slice->batch)
        route_rows(router, slice, clock);
    if (slice->closes_wave && !slice->count)
        end_wave(job);
}
