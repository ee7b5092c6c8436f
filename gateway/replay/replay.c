#include "gateway/replay/replay.h"

#include <stdio.h>

#include "gateway/core/loop.h"
#include "gateway/engine/job.h"
#include "gateway/replay/report.h"
#include "gateway/replay/round.h"

static void on_round_ended(struct job *job, enum job_outcome outcome, void *has_finished)
{
    *(bool *)has_finished = outcome == JOB_FINISHED;
    loop_stop();
}

static bool run_round(const struct round *round, struct backlog *backlog, struct error *err)
{
    bool has_finished = false;
    struct job *job = job_new(&round->job, on_round_ended, &has_finished);
    job_start(job);
    loop_run();
    job_free(job);
    if (!has_finished || !loop_settle(60 * SECOND))
        return error_set(err, "the replay is not finished; the next one goes on from where it stands");
    return round_close(round, backlog, err);
}

/* A round that was interrupted has the rows as they were then, so a new one follows it. */
static bool run_rounds(const struct job_config *job, struct backlog *backlog, struct error *err)
{
    bool ok = true;
    for (bool more = true; ok && more;) {
        struct round round;
        ok = round_open(&round, job, backlog, err) && (!round.row_count || run_round(&round, backlog, err));
        more = round.was_interrupted;
        round_free(&round);
    }
    return ok;
}

static bool replay_backlog(const struct job_config *job, struct backlog *backlog, struct error *err)
{
    struct reject_counts before, after;
    if (!backlog_load(backlog, err) || !report_rejects(backlog, REPORT_NOTHING, &before, err) ||
        (before.outstanding && !run_rounds(job, backlog, err)) || !report_rejects(backlog, REPORT_NOTHING, &after, err))
        return false;
    printf("%zu replayed now, %zu before, %zu outstanding%s\n", after.replayed - before.replayed, before.replayed,
           after.outstanding, after.outstanding ? "; `wavegate rejects list` says why" : "");
    return true;
}

bool replay_job(const struct job_config *job)
{
    struct backlog *backlog = backlog_new(job);
    struct error err;
    bool is_done = replay_backlog(job, backlog, &err);
    if (!is_done)
        log_error(NULL, "cannot replay the rejects of job %s: %s", job->name, err.text);
    backlog_free(backlog);
    return is_done;
}
