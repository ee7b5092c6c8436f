#include <strings.h>

#include "gateway/commands/command.h"
#include "gateway/core/loop.h"
#include "gateway/core/spelling.h"
#include "gateway/engine/job.h"
#include "gateway/service/process.h"

enum { TO_FLAG };

static void on_reset_ended(struct job *job, enum job_outcome outcome, void *context)
{
    *(int *)context = outcome == JOB_FAILED ? EXIT_FAILURE : EXIT_SUCCESS;
    loop_stop();
}

static int reset_job(const struct config *config, const struct job_config *job_config, enum source_edge edge)
{
    struct error err;
    if (!process_begin(config->state_dir, &err)) {
        log_error(NULL, "cannot reset job %s: %s", job_config->name, err.text);
        return EXIT_FAILURE;
    }
    int status = EXIT_FAILURE;
    struct job *job = job_new(job_config, on_reset_ended, &status);
    job_reset(job, edge);
    loop_run();
    job_free(job);
    process_end(status);
    return status;
}

static int reset_by_name(const struct config *config, const char *name, enum source_edge edge)
{
    struct spelling spelling = { .word = name };
    for (size_t i = 0; i < config->job_count; i++) {
        spelling_consider(&spelling, config->jobs[i].name);
        if (spelling.exact)
            return reset_job(config, &config->jobs[i], edge);
    }
    return usage_error(&reset_command, "%s has no job \"%s\"; the nearest is %s", config->path, name, spelling.nearest);
}

static int reset(const struct invocation *invocation)
{
    const char *to = invocation->flags[TO_FLAG];
    bool earliest = strcasecmp(to, "earliest") == 0;
    if (!earliest && strcasecmp(to, "latest") != 0)
        return usage_error(&reset_command, "--to: expected earliest or latest, found \"%s\"", to);
    struct config *config = load_config_or_log(invocation->operands[0]);
    if (!config)
        return EX_CONFIG;
    int status = reset_by_name(config, invocation->operands[1], earliest ? EDGE_EARLIEST : EDGE_LATEST);
    config_free(config);
    return status;
}

const struct command reset_command = {
    .name = "reset",
    .operands = { "CONFIG", "JOB" },
    .flags = { [TO_FLAG] = { "to", "earliest|latest", "the oldest row that the source still has, or past its newest",
                             .required = true } },
    .summary = "give a job a new position",
    .help = "Moves every output of JOB to an edge of its source, and says what that repeats or skips.\n"
            "Stop `wavegate run` first.",
    .run = reset,
};
