/* The three ways in which rows move. Streaming is the usual one: rows go out as soon as their wave is complete. A wave
 * too large to hold is scouted to its end, then replayed; so are the rows that an output has missed. */
#include <sys/param.h>

#include "gateway/engine/engine.h"

/* How long complete marked waves may wait for others to share their commit, while rows keep coming. */
static const int64_t sharing_time = 100;

static const int64_t rest_after = 3 * SECOND;

static bool takes_part(const struct job *job, const struct output *output)
{
    return output->in_commit && output->state == OUTPUT_READY && output->checkpoint.order <= job->leg_start;
}

static bool must_wait(struct job *job)
{
    return !source_is_synced(job) || any_output_is_busy(job) ||
           (rejects_are_backed_up(job->rejects) && !rejects_flush(job->rejects));
}

/* Whether the open commit has outputs, and has lost them all. */
static bool commit_is_futile(const struct job *job)
{
    bool any_lost = false;
    FOR_EACH_OUTPUT (output, job) {
        if (output->in_commit && output->state != OUTPUT_CLOSED)
            return job->takes_commit_back;
        any_lost |= output->in_commit;
    }
    return any_lost;
}

/* Hands the next ready rows to the outputs, if there are any. */
static bool deliver(struct job *job)
{
    bool is_new = !job->slice.count;
    if (is_new && !feed_take(&job->feed, &job->slice))
        return false;
    if (!job->commit_is_open) {
        choose_new_target(job);
        commit_open(job, NULL);
    }
    if (is_new && job->slice.count && sync_before_showing(job))
        return true;
    router_route(&job->router, &job->slice, job->phase == PHASE_REPLAYING ? job->leg_end.clock : job->target.clock);
    FOR_EACH_OUTPUT (output, job)
        if (takes_part(job, output))
            output_write(output);
    job_wake(job);
    return true;
}

static enum feed_result read_source(struct job *job)
{
    uint64_t rows_before = job->feed.rows_read;
    enum feed_result result = feed_read(&job->feed);
    history_note_rows(&job_whole(job)->history, job->feed.rows_read - rows_before);
    job->most_rows_read = MAX(job->most_rows_read, job->feed.rows_read);
    if (result == FEED_MORE)
        job_wake(job);
    else if (result == FEED_WAIT)
        job_wake_at(job, job->feed.wave_deadline);
    return result;
}

static void on_read_failure(struct job *job)
{
    source_failed(job->source, &job->feed.err);
    if (job->feed.err.transient)
        recover(job);
    else
        job_end(job, JOB_FAILED);
}

/* The source has no room. Only releasing rows makes some; if all are released, the open wave can never end. */
static void make_room(struct job *job)
{
    if (ledger_is_busy(&job->ledger))
        return;
    if (!record_is_released(job)) {
        record_release(job);
        record_save(job);
    } else if (job->feed.wave_deadline != FOREVER) {
        job_wake_at(job, job->feed.wave_deadline);
    } else {
        job_fail(job, &job->feed.err);
    }
}

static void cut_after_tripping_row(struct job *job)
{
    feed_pass_over(&job->feed);
    choose_new_target(job);
    fix_target_here(job);
    job->target.clock = job->feed.tripped_at;
    job->target.wave_rows = job->feed.wave_rows;
    abort_at_target(job, job->feed.tripped);
}

/* A service that has gone quiet should not keep the memory of its last burst. */
static void rest(struct job *job)
{
    int64_t last_row_at = job->history.last_row_at;
    if (job->rested_at >= last_row_at || !job_is_due(job, last_row_at + rest_after))
        return;
    job->rested_at = loop_now();
    feed_shrink(&job->feed);
    arena_free(&job->router.arena);
    FOR_EACH_OUTPUT (output, job)
        output_free_rows(output);
    memory_give_back();
}

/* Acts on what keeps the feed from giving rows, with no commit open. */
static void on_feed_stopped(struct job *job, enum feed_result result)
{
    if (result == FEED_OVERSIZE) {
        feed_pass_over(&job->feed);
        job_enter(job, PHASE_SCOUTING);
    } else if (result == FEED_TRIPPED) {
        cut_after_tripping_row(job);
    } else if (result == FEED_END) {
        FOR_EACH_OUTPUT (output, job)
            output_finish(output);
        job_enter(job, PHASE_FINISHING);
    } else if (result == FEED_FAILED) {
        on_read_failure(job);
    } else if (job_is_winding_down(job)) {
        job_end(job, JOB_STOPPED);
    } else if (result == FEED_FULL) {
        make_room(job);
    } else {
        rest(job);
    }
}

static bool needs_recovery(const struct job *job)
{
    return job->source_state != SOURCE_OPEN || any_output_is(job, OUTPUT_CLOSED);
}

static int64_t commit_deadline(const struct job *job)
{
    int64_t max_delay = job->config->max_delay;
    return job->commit_opened_at +
           (source_wave_mark(job->source) == MARK_NO ? max_delay : MIN(max_delay, sharing_time));
}

static void commit_here(struct job *job)
{
    fix_target_here(job);
    commit_start(job);
}

void start_streaming(struct job *job)
{
    router_use_rules(&job->router, job->rules_hash);
    feed_start(&job->feed, FEED_STREAMING, &job->committed, NULL);
    job->leg_start = INT64_MAX;
    job_enter(job, PHASE_STREAMING);
}

/* Between waves, with some delivered: takes more into the commit, or closes it. */
static void stream_with_commit_open(struct job *job)
{
    if (needs_recovery(job) || loop_now() >= MIN(commit_deadline(job), job->drain_until)) {
        commit_here(job);
        return;
    }
    enum feed_result result = read_source(job);
    if (result == FEED_MORE)
        deliver(job);
    else if (result == FEED_WAIT && loop_now() < job->next_idle_commit_at && !job_is_winding_down(job))
        job_wake_at(job, MIN(job->next_idle_commit_at, commit_deadline(job)));
    else
        commit_here(job);
}

/* Reads, unless the job must do something else first. */
static bool read_more(struct job *job)
{
    if (needs_recovery(job)) {
        recover(job);
        return false;
    }
    enum feed_result result = loop_now() < job->drain_until ? read_source(job) : FEED_WAIT;
    if (result != FEED_MORE)
        on_feed_stopped(job, result);
    return result == FEED_MORE;
}

void step_streaming(struct job *job)
{
    if (must_wait(job))
        return;
    if (job->commit_is_open && commit_is_futile(job))
        recover(job);
    else if (deliver(job))
        return;
    else if (job->commit_is_open)
        stream_with_commit_open(job);
    else if (read_more(job))
        deliver(job);
}

void start_scouting(struct job *job, const struct checkpoint *from)
{
    router_use_rules(&job->router, job->rules_hash);
    feed_start(&job->feed, FEED_SCOUTING, from, NULL);
    job_enter(job, PHASE_SCOUTING);
}

void step_scouting(struct job *job)
{
    struct feed *feed = &job->feed;
    if (feed->found_wave_end && feed->result != FEED_FAILED) {
        struct slice passed;
        while (feed_take(feed, &passed))
            continue;
        choose_new_target(job);
        fix_target_here(job);
        commit_open(job, NULL);
        start_replaying(job, &job->committed);
        return;
    }
    feed_pass_over(feed);
    read_more(job);
}

static void start_leg(struct job *job, const struct checkpoint *from)
{
    struct checkpoint start = { 0 };
    checkpoint_assign(&start, from);
    find_leg_end(job, start.order);
    job->leg_start = start.order;
    router_use_rules(&job->router, job->leg_end.rules);
    feed_start(&job->feed, FEED_REPLAYING, &start, &job->leg_end);
    checkpoint_clear(&start);
    job_wake(job);
}

void start_replaying(struct job *job, const struct checkpoint *from)
{
    start_leg(job, from);
    job_enter(job, PHASE_REPLAYING);
}

static void end_leg(struct job *job)
{
    if (job->feed.wave_rows && !job->leg_end.wave_rows) {
        feed_end_wave(&job->feed);
        job_wake(job);
    } else if (job->leg_end.order < job->target.order) {
        start_leg(job, &job->leg_end);
    } else {
        commit_start(job);
    }
}

void step_replaying(struct job *job)
{
    if (must_wait(job))
        return;
    if (commit_is_futile(job) || job->source_state != SOURCE_OPEN) {
        recover(job);
        return;
    }
    if (deliver(job))
        return;
    enum feed_result result = read_source(job);
    if (result == FEED_MORE)
        deliver(job);
    else if (result == FEED_END)
        end_leg(job);
    else if (result == FEED_FAILED)
        on_read_failure(job);
    else if (job->has_failed)
        job_end(job, JOB_FAILED);
}

void step_finishing(struct job *job)
{
    if (any_output_is_busy(job))
        return;
    if (any_output_is(job, OUTPUT_CLOSED)) {
        recover(job);
        return;
    }
    json_t *marks = rejects_settle(job->rejects, true);
    if (marks)
        json_object_set_new(job->ledger.record, "rejects", marks);
    record_release(job);
    record_save_soon(job);
    const struct source_type *type = job->source->type;
    struct error err;
    if (!type->check_finished || type->check_finished(job->source, &err))
        job_end(job, JOB_FINISHED);
    else
        job_fail(job, &err);
}
