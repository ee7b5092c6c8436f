#include <inttypes.h>

#include "gateway/engine/engine.h"

/* An older assignment is confirmed before anyone is fenced on the strength of it. */
static const int64_t assignment_lasts = SECOND;

static const struct source_sharing *sharing_of(const struct job *job)
{
    return &job->source->type->sharing;
}

static bool any_output_is_marked(const struct job *job, bool shared)
{
    FOR_EACH_OUTPUT (output, job)
        if (output->checkpoint.is_shared == shared)
            return true;
    return false;
}

/* Two owners of a share can each hold one output for a moment, and then the later commit need not be the further one.
 * So a share's checkpoints are ordered by their positions, which all lie below the orders of the commits to come. */
bool shares_admit_checkpoints(struct job *job, struct error *err)
{
    if (job->whole)
        FOR_EACH_OUTPUT (output, job)
            output->checkpoint.order = sharing_of(job)->rank(job->source, output->checkpoint.position);
    return job->config->source.traits.is_shared || !any_output_is_marked(job, true) ||
           error_set(err,
                     "the job has run with shared: true, so its outputs keep a position for each partition; set "
                     "that again, which also works with one instance, or choose a new position with wavegate reset");
}

/* No rows move before every output has stored a position. Else the next owner could not tell an output that missed the
 * first commit from a new one. */
void shares_plan(struct job *job)
{
    if (any_output_is_marked(job, false)) {
        commit_as_shared(job);
    } else if (job->whole) {
        start_streaming(job);
    } else {
        FOR_EACH_OUTPUT (output, job)
            output_shut(output);
        job->shares.assigned = allocated(json_array());
        job_enter(job, PHASE_SHARING);
        sharing_of(job)->join(job->source);
    }
}

/* A reset gives the whole a new order, and so leaves all positions of its shares behind. */
char *share_identity(const struct job *share, const char *of_whole)
{
    return xformat("%s, share %s since %" PRId64, of_whole, share->share, share->whole->committed.order);
}

static bool is_assigned(const struct job *share)
{
    size_t index;
    const json_t *name;
    json_array_foreach (share->whole->shares.assigned, index, name)
        if (strcmp(json_string_value(name), share->share) == 0)
            return true;
    return false;
}

bool share_may_fence(struct job *share)
{
    struct job *whole = share->whole;
    if (loop_now() < whole->shares.confirmed_at + assignment_lasts)
        return is_assigned(share);
    sharing_of(whole)->confirm(whole->source);
    return false;
}

static void log_assignment(const struct job *whole, const json_t *names)
{
    struct buffer text = { 0 };
    for (size_t i = 0; i < json_array_size(names); i++)
        buffer_printf(&text, "%s%s", i ? ", " : "", json_string_value(json_array_get(names, i)));
    log_info(whole->subject, "this instance's shares: %s", text.size ? buffer_text(&text) : "none");
    buffer_free(&text);
}

void source_assigned(struct source *whole, json_t *names)
{
    struct job *job = whole->owner;
    if (!job->shares.confirmed_at || !json_equal(names, job->shares.assigned))
        log_assignment(job, names);
    json_decref(job->shares.assigned);
    job->shares.assigned = json_incref(names);
    job->shares.confirmed_at = loop_now();
    job_wake(job);
    FOR_EACH_SHARE (share, job)
        job_wake(share);
}

/* Its rows are counted in the whole already. */
static void retire(struct job *share)
{
    struct job *whole = share->whole;
    if (!whole->shares.source_counters)
        whole->shares.source_counters = allocated(json_object());
    json_t *counters = source_counters(share);
    json_object_del(counters, "lag");
    add_counters(whole->shares.source_counters, counters);
    for (size_t i = 0; i < share->output_count; i++)
        add_counters(whole->outputs[i].counters, output_counters(&share->outputs[i]));
    LIST_REMOVE(share, siblings);
    job_free(share);
}

/* A share that fails has logged why. The whole fails with it, so that other instances can try. */
static void on_share_ended(struct job *share, enum job_outcome outcome, void *context)
{
    struct job *whole = context;
    if (outcome == JOB_FAILED) {
        whole->has_failed = true;
        whole->history.failure = share->history.failure;
        error_wrap(&whole->history.failure.err, "share %s", share->share);
    }
    retire(share);
    job_wake(whole);
}

static void start_unless_running(struct job *whole, const char *name)
{
    FOR_EACH_SHARE (share, whole)
        if (strcmp(share->share, name) == 0)
            return;
    struct job *share = job_new_share(whole, name, on_share_ended);
    LIST_INSERT_HEAD(&whole->shares.running, share, siblings);
    job_start(share);
}

void step_sharing(struct job *job)
{
    bool is_leaving = job_is_winding_down(job) || job->source_state != SOURCE_OPEN;
    FOR_EACH_SHARE (share, job)
        if (is_leaving || !is_assigned(share))
            job_stop(share);
    if (!is_leaving) {
        for (size_t i = 0; i < json_array_size(job->shares.assigned); i++)
            start_unless_running(job, json_string_value(json_array_get(job->shares.assigned, i)));
    } else if (LIST_EMPTY(&job->shares.running)) {
        shares_leave(job);
        job->source_state = SOURCE_CLOSED;
        recover(job); /* which ends a job that is winding down */
    }
}

void shares_leave(struct job *job)
{
    if (!job->shares.assigned)
        return;
    for (struct job *share = LIST_FIRST(&job->shares.running), *next; share; share = next) {
        next = LIST_NEXT(share, siblings);
        retire(share);
    }
    sharing_of(job)->leave(job->source);
    json_decref(job->shares.assigned);
    job->shares.assigned = NULL;
    job->shares.confirmed_at = 0;
}

void shares_free(struct job *job)
{
    shares_leave(job);
    json_decref(job->shares.source_counters);
}
