#include <stdio.h>

#include "gateway/commands/command.h"
#include "gateway/core/loop.h"
#include "gateway/engine/job.h"
#include "gateway/replay/report.h"
#include "gateway/replay/round.h"
#include "gateway/service/process.h"

enum { JSON_FLAG };

static int list_rejects(const struct invocation *invocation, const struct config *config, const struct job_config *job)
{
    struct backlog *backlog = backlog_new(job);
    struct reject_counts counts;
    struct error err;
    bool ok = backlog_load(backlog, &err) &&
              report_rejects(backlog, invocation->flags[JSON_FLAG] ? REPORT_JSON : REPORT_TEXT, &counts, &err);
    if (!ok)
        log_error(NULL, "%s", err.text);
    backlog_free(backlog);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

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

static int replay_rejects(const struct invocation *invocation, const struct config *config,
                          const struct job_config *job)
{
    struct backlog *backlog = backlog_new(job);
    struct error err;
    bool has_begun = process_begin(config->state_dir, &err);
    int status = has_begun && replay_backlog(job, backlog, &err) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (status != EXIT_SUCCESS)
        log_error(NULL, "cannot replay the rejects of job %s: %s", job->name, err.text);
    backlog_free(backlog);
    if (has_begun)
        process_end(status);
    return status;
}

static int rejects(const struct invocation *invocation)
{
    const char *action = invocation->operands[0];
    bool lists = strcmp(action, "list") == 0;
    if (!lists && strcmp(action, "replay") != 0)
        return usage_error(&rejects_command, "expected list or replay, found \"%s\"", action);
    if (!lists && invocation->flags[JSON_FLAG])
        return usage_error(&rejects_command, "--json goes with list");
    return act_on_job(invocation, invocation->operands[1], invocation->operands[2],
                      lists ? list_rejects : replay_rejects);
}

const struct command rejects_command = {
    .name = "rejects",
    .operands = { "list|replay", "CONFIG", "JOB" },
    .flags = { [JSON_FLAG] = { "json", NULL, "list each reject as one line of JSON" } },
    .summary = "show rejects, or send them through their job again",
    .help = "list shows the rejects of JOB, which of them are replayed already, and a summary by reason.\n"
            "replay sends the others through the job again, once, after you have mended the configuration or their\n"
            "\"row\" or \"text\" in the reject file. Stop `wavegate run` first.",
    .run = rejects,
};
