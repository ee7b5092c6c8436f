/* The way into a job, at a start and after any failure: open everything, and ask each output where it stands. */
#include <inttypes.h>
#include <xxhash.h>

#include "gateway/engine/engine.h"
#include "gateway/engine/inputs.h"

void recover(struct job *job)
{
    job->commit_is_open = job->takes_commit_back = job->evidence_is_written = false;
    job->slice.count = 0;
    job_enter(job, job->source_state == SOURCE_OPEN ? PHASE_OPENING_OUTPUTS : PHASE_OPENING_SOURCE);
}

void step_loading(struct job *job)
{
    if (ledger_is_busy(&job->ledger))
        return;
    struct error err;
    if (!job->ledger.record)
        job_fail(job, &job->ledger.err);
    else if (job->is_resetting || inputs_check(job->config, job->ledger.record, &err))
        job_enter(job, PHASE_OPENING_SOURCE);
    else
        job_fail(job, &err);
}

/* To go on without them would leave a gap in what the job has delivered. */
static bool check_earlier_outputs(struct job *job, struct error *err)
{
    if (job->has_no_stranded_rows || job->whole || job->config->replay)
        return true;
    for (const struct sink_type *const *type = sink_types; *type; type++)
        if ((*type)->check_stranded_rows && !(*type)->check_stranded_rows(job->config, err))
            return false;
    job->has_no_stranded_rows = true;
    return true;
}

static bool check_source_has_not_moved(const struct job *job, struct error *err)
{
    const json_t *committed = record_get(job, "committed");
    const char *former = json_text_at(job->ledger.record, "source");
    if (!job->config->source.traits.may_move || job->config->replay || job->is_resetting || !committed ||
        json_is_true(json_object_get(committed, "at_beginning")) || strcmp(former, job->identity) == 0)
        return true;
    return error_set(
        err,
        "the source has changed since the job stored its position, and starting over could double rows. "
        "To carry on from there, give the source `identity: %s`; else choose a start with `wavegate reset`",
        former);
}

static void use_source(struct job *job)
{
    struct error err;
    if (!check_source_has_not_moved(job, &err)) {
        job_fail(job, &err);
        return;
    }
    record_adopt_source(job);
    if (job->is_resetting) {
        reset_positions(job);
        return;
    }
    if (job->source->type->start_intake)
        job->source->type->start_intake(job->source);
    if (!check_earlier_outputs(job, &err)) {
        job_fail(job, &err);
        return;
    }
    FOR_EACH_OUTPUT (output, job)
        output_set_source(output, job->config->replay ? job->config->replay->job_source : job->identity);
    recover(job);
}

void step_opening_source(struct job *job)
{
    if (job_is_winding_down(job)) {
        job_end(job, JOB_STOPPED);
    } else if (job->source_state == SOURCE_OPEN) {
        use_source(job);
    } else if (job->source_state == SOURCE_CLOSED && job_is_due(job, job->source_retry.at)) {
        job->source_state = SOURCE_OPENING;
        job->source->type->open(job->source, record_get(job, "released"));
    }
}

/* After a reset, rows are read as if for the first time, so earlier rejects do not withhold them. */
static uint64_t reject_scope(const struct job *job, const char *output_name)
{
    char *whole = xformat("%s\n%s\n%s\n%" PRId64, job->config->name, output_name, job->identity,
                          json_integer_at(record_get(job, "reset"), "order"));
    uint64_t scope = XXH64(whole, strlen(whole), 0);
    free(whole);
    return scope;
}

/* An output that was away for a while meets rejects again that the others have long passed. */
static const json_t *marks_to_recall_from(const struct job *job)
{
    FOR_EACH_OUTPUT (output, job)
        if (checkpoint_is_set(&output->found) &&
            output->found.order < json_integer_at(record_get(job, "committed"), "order"))
            return NULL;
    return record_get(job, "rejects");
}

static void recall_rejects(struct job *job)
{
    uint64_t *scopes = xcalloc(job->output_count + 1, sizeof *scopes);
    size_t count = 0;
    scopes[count++] = job->reject_scope = reject_scope(job, "");
    FOR_EACH_OUTPUT (output, job)
        scopes[count++] = output->reject_scope = reject_scope(job, output->config->name);
    rejects_recall(job->rejects, marks_to_recall_from(job), scopes, count);
    free(scopes);
}

/* A job that is failing still delivers what its source has, but does not wait out an outage for that. */
static bool gives_up_on_outputs(const struct job *job)
{
    FOR_EACH_OUTPUT (output, job)
        if (output->has_failed || (job->has_failed && output->retry.delay && output->state != OUTPUT_READY))
            return true;
    return job->is_stopping || job->next_config;
}

void step_opening_outputs(struct job *job)
{
    if (gives_up_on_outputs(job)) {
        job_end(job, JOB_STOPPED);
        return;
    }
    FOR_EACH_OUTPUT (output, job) {
        bool is_due = output->state == OUTPUT_CLOSED && job_is_due(job, output->retry.at);
        if (!is_due && !(output->state == OUTPUT_READY && output->has_uncommitted))
            continue;
        if (job->whole && !share_may_fence(job))
            return;
        output_open(output);
    }
    if (any_output_is_busy(job) || any_output_is(job, OUTPUT_CLOSED) || !rejects_flush(job->rejects))
        return;
    recall_rejects(job);
    job_enter(job, PHASE_RECALLING);
}

/* The target knows best. What it does not know, the ledger may; and a reset overrules both. */
static void find_checkpoint(const struct job *job, struct output *output, struct checkpoint *checkpoint)
{
    checkpoint_assign(checkpoint, &output->found);
    checkpoint_clear(&output->found);
    if (!checkpoint_is_set(checkpoint))
        checkpoint_from_json(checkpoint, json_object_get(record_get(job, "outputs"), output->key));
    if (checkpoint_is_set(checkpoint) && checkpoint->order < json_integer_at(record_get(job, "reset"), "order"))
        checkpoint_from_json(checkpoint, record_get(job, "reset"));
}

static struct checkpoint first_checkpoint(struct job *job)
{
    if (job->whole)
        return (struct checkpoint){ json_incref(job->whole->committed.position) };
    return (struct checkpoint){ job->source->type->edge(job->source, EDGE_START), .at_beginning = true };
}

static void place_outputs(struct job *job)
{
    struct checkpoint own = { 0 };
    struct checkpoint for_new = { 0 };
    checkpoint_from_json(&for_new, record_get(job, "committed"));
    FOR_EACH_OUTPUT (output, job) {
        find_checkpoint(job, output, &own);
        output_move_to(output, &own);
        if (checkpoint_is_set(&own) && (!checkpoint_is_set(&for_new) || (own.order > for_new.order && !own.is_cut)))
            checkpoint_assign(&for_new, &own);
    }
    if (!checkpoint_is_set(&for_new))
        for_new = first_checkpoint(job);
    for_new.is_shared = false;
    FOR_EACH_OUTPUT (output, job)
        if (!checkpoint_is_set(&output->checkpoint))
            output_move_to(output, &for_new);
    checkpoint_clear(&own);
    checkpoint_clear(&for_new);
}

void step_recalling(struct job *job)
{
    if (!rejects_flush(job->rejects))
        return;
    place_outputs(job);
    struct error err;
    if (!shares_admit_checkpoints(job, &err)) {
        job_fail(job, &err);
        return;
    }
    record_outputs(job);
    /* There may be no further commit to do it. A source that keeps its own rows could lose the input's end by it. */
    if (!job->source->type->sync)
        record_release(job);
    record_save_then(job, PHASE_PLANNING);
}
