/* A commit in three steps: the source's rows and the rejects become durable, then each output commits with the
 * checkpoint, then the ledger takes note. A crash between any two leaves what recovery.c expects. */
#include <sys/param.h>

#include "gateway/engine/engine.h"

/* A commit costs milliseconds. One follows at once when the source runs dry, but no sooner than this after the last:
 * the longer time if that one had many rows. */
static const int64_t light_spacing = 20;
static const int64_t heavy_spacing = 100;
static const uint64_t heavy_rows = 2000;

void choose_new_target(struct job *job)
{
    checkpoint_clear(&job->target);
    job->last_order = order_after(job->last_order);
    job->target = (struct checkpoint){ .order = job->last_order, .clock = wall_clock(), .rules = job->rules_hash };
    job->target.is_shared = job->whole != NULL;
}

void fix_target_here(struct job *job)
{
    job->target.position = job->source->type->position(job->source);
    job->target.rows = job->feed.rows_taken;
    job->target.at_beginning = job->source->starts_afresh;
}

void commit_open(struct job *job, const char *only)
{
    FOR_EACH_OUTPUT (output, job) {
        output->in_commit =
            output->checkpoint.order < job->target.order && (!only || strcmp(output->config->name, only) == 0);
        output->open_order = job->target.order;
        output->open_counts = (struct row_counts){ 0 };
    }
    job->commit_is_open = true;
    job->is_catching_up = false;
    job->history.waves_in_commit = 0;
    job->commit_opened_at = loop_now();
}

static bool any_output_is_forgetful(const struct job *job)
{
    FOR_EACH_OUTPUT (output, job)
        if (output->config->traits.is_forgetful)
            return true;
    return false;
}

bool commit_can_be_taken_back(const struct job *job)
{
    return !job->is_catching_up && !job->target.is_cut && !any_output_is_forgetful(job);
}

bool sync_before_showing(struct job *job)
{
    bool is_needed = job->source->type->start_intake && any_output_is_forgetful(job);
    if (is_needed)
        sync_source(job);
    return is_needed;
}

void commit_start(struct job *job)
{
    if (!job->target.is_cut) {
        json_decref(job->target.tallies);
        job->target.tallies = aborts_to_json(&job->aborts);
    }
    job->after_commit = job->phase == PHASE_STREAMING ? PHASE_STREAMING : PHASE_PLANNING;
    sync_source(job);
    job_enter(job, PHASE_SYNCING);
}

void commit_as_shared(struct job *job)
{
    checkpoint_assign(&job->target, &job->committed);
    job->target.is_shared = true;
    job->target.at_beginning = false;
    commit_open(job, NULL);
    FOR_EACH_OUTPUT (output, job)
        output->in_commit = true;
    commit_start(job);
}

void step_syncing(struct job *job)
{
    if (!rejects_flush(job->rejects) || !source_is_synced(job))
        return;
    FOR_EACH_OUTPUT (output, job)
        if (output->in_commit && output->state == OUTPUT_READY)
            output_commit(output, &job->target);
    job_enter(job, PHASE_COMMITTING);
}

/* Every output has the commit. */
static void settle(struct job *job, uint64_t rows)
{
    job_whole(job)->commit_count++;
    history_note_commit(&job_whole(job)->history, job->commit_opened_at, rows);
    job->next_idle_commit_at = job->commit_opened_at + (rows >= heavy_rows ? heavy_spacing : light_spacing);
    retry_succeeded(&job->source_retry, job->source_subject);
    json_t *marks = json_array_size(record_get(job, "cuts")) ? NULL : rejects_settle(job->rejects, false);
    if (marks)
        json_object_set_new(job->ledger.record, "rejects", marks);
    /* Until the outputs have finished, a restart must still find the end of the input. */
    if (!job->feed.at_final)
        record_release(job);
}

void abort_at_target(struct job *job, const struct tally *tripped)
{
    job->tripped = tripped;
    sync_source(job);
    job_enter(job, PHASE_CUTTING);
}

/* A cut must not outlive the rows that it points to. */
void step_cutting(struct job *job)
{
    if (!source_is_synced(job))
        return;
    const struct tally *tripped = job->tripped;
    job->target.is_cut = true;
    job->target.at_beginning = false;
    json_t *cuts = record_get(job, "cuts");
    json_array_append_new(cuts, checkpoint_to_json(&job->target));
    char *reason = tally_describe(tripped);
    json_object_set_new(job->ledger.record, "hold",
                        json_pack("{s:I, s:s?, s:o}", "order", (json_int_t)job->target.order, "output", tripped->output,
                                  "reason", json_of_text(reason)));
    free(reason);
    job->evidence_is_written = false;
    record_save_then(job, PHASE_PLANNING);
}

/* Rejects by an output that cannot take rows back are known too late for a cut inside the commit. */
static void abort_after_commit(struct job *job)
{
    choose_new_target(job);
    job->target.position = json_incref(job->committed.position);
    job->target.rows = job->committed.rows;
    abort_at_target(job, job->aborts.rejects);
}

void step_committing(struct job *job)
{
    if (any_output_is_busy(job))
        return;
    uint64_t rows_before = job->committed.rows;
    job->commit_is_open = false;
    job->evidence_is_written = job->target.is_cut;
    record_outputs(job);
    bool all_have_it = job->committed.order == job->target.order;
    if (all_have_it)
        settle(job, job->committed.rows - rows_before);

    enum job_phase next = job->after_commit;
    if (any_output_is(job, OUTPUT_CLOSED)) {
        recover(job);
        next = job->phase;
    } else if (all_have_it && !job->target.is_cut && tally_is_reached(job->aborts.rejects)) {
        abort_after_commit(job);
        return;
    }
    if (any_output_is_forgetful(job)) {
        record_save_then(job, next);
    } else {
        record_save_soon(job);
        job_enter(job, next);
    }
}
