#include "gateway/commands/command.h"
#include "gateway/replay/replay.h"
#include "gateway/replay/report.h"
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

static int replay_rejects(const struct invocation *invocation, const struct config *config,
                          const struct job_config *job)
{
    struct error err;
    bool has_begun = process_begin(config->state_dir, &err);
    if (!has_begun)
        log_error(NULL, "cannot replay the rejects of job %s: %s", job->name, err.text);
    int status = has_begun && replay_job(job) ? EXIT_SUCCESS : EXIT_FAILURE;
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
