/* What a job does next, once it knows where each output stands: bring them level, see an abort through, or stream. */
#include "gateway/engine/engine.h"

/* Sets `best` to `candidate` if that lies after `order` and before `best`. */
static void prefer_earliest(struct checkpoint *best, const struct checkpoint *candidate, int64_t order)
{
    if (candidate->order > order && (!checkpoint_is_set(best) || candidate->order < best->order))
        checkpoint_assign(best, candidate);
}

void find_leg_end(struct job *job, int64_t order)
{
    checkpoint_assign(&job->leg_end, &job->target);
    FOR_EACH_OUTPUT (output, job)
        prefer_earliest(&job->leg_end, &output->checkpoint, order);
    struct checkpoint cut = { 0 };
    for (size_t i = 0; i < json_array_size(record_get(job, "cuts")); i++) {
        checkpoint_from_json(&cut, json_array_get(record_get(job, "cuts"), i));
        prefer_earliest(&job->leg_end, &cut, order);
    }
    checkpoint_clear(&cut);
}

/* A cut is no place to catch up to, as it would split a wave. */
static bool plan_catching_up(struct job *job)
{
    checkpoint_clear(&job->target);
    FOR_EACH_OUTPUT (output, job)
        if (!output->checkpoint.is_cut)
            prefer_earliest(&job->target, &output->checkpoint, job->committed.order);
    if (!checkpoint_is_set(&job->target))
        return false;
    aborts_from_json(&job->aborts, job->target.tallies);
    commit_open(job, NULL);
    job->is_catching_up = true;
    start_replaying(job, &job->committed);
    return true;
}

/* Sets the target to the last cut that any output has yet to pass, or else to where they all stand. */
static void target_last_cut(struct job *job)
{
    const json_t *cuts = record_get(job, "cuts");
    checkpoint_from_json(&job->target, json_array_get(cuts, json_array_size(cuts) - 1));
    FOR_EACH_OUTPUT (output, job)
        if (!checkpoint_is_set(&job->target) || output->checkpoint.order > job->target.order)
            checkpoint_assign(&job->target, &output->checkpoint);
}

/* The evidence goes to the output that tripped. If the rejects did, the replay writes them and feeds no output. */
static void plan_hold(struct job *job, const json_t *hold)
{
    const char *tripped = json_text_at(hold, "output");
    if (!job->evidence_is_written) {
        const struct checkpoint *from = &job->committed;
        FOR_EACH_OUTPUT (output, job)
            if (strcmp(output->config->name, tripped) == 0)
                from = &output->checkpoint;
        commit_open(job, tripped);
        start_replaying(job, from);
        return;
    }
    log_error(job->subject, "aborted: %s; the job is held until `wavegate resume`", json_text_at(hold, "reason"));
    FOR_EACH_OUTPUT (output, job)
        output_shut(output);
    job_enter(job, PHASE_HELD);
}

void step_planning(struct job *job)
{
    if (plan_catching_up(job))
        return;
    if (record_get(job, "hold") && job_is_released(job)) {
        log_info(job->subject, "resumed");
        json_object_del(job->ledger.record, "hold");
        record_save_soon(job);
    }
    target_last_cut(job);
    aborts_from_json(&job->aborts, job->target.tallies);
    if (record_get(job, "hold"))
        plan_hold(job, record_get(job, "hold"));
    else if (job->target.order > job->committed.order)
        start_scouting(job, &job->target);
    else if (job->config->source.traits.is_shared)
        shares_plan(job);
    else
        start_streaming(job);
}
