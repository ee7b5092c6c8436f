#include <strings.h>

#include "gateway/commands/command.h"
#include "gateway/core/loop.h"
#include "gateway/engine/job.h"
#include "gateway/service/process.h"

enum { TO_FLAG };

static void on_reset_ended(struct job *job, enum job_outcome outcome, void *context)
{
    *(int *)context = outcome == JOB_FAILED ? EXIT_FAILURE : EXIT_SUCCESS;
    loop_stop();
}

static int reset_job(const struct invocation *invocation, const struct config *config,
                     const struct job_config *job_config)
{
    struct error err;
    if (!process_begin(config->state_dir, &err)) {
        log_error(NULL, "cannot reset job %s: %s", job_config->name, err.text);
        return EXIT_FAILURE;
    }
    int status = EXIT_FAILURE;
    struct job *job = job_new(job_config, on_reset_ended, &status);
    job_reset(job, strcasecmp(invocation->flags[TO_FLAG], "earliest") == 0 ? EDGE_EARLIEST : EDGE_LATEST);
    loop_run();
    job_free(job);
    process_end(status);
    return status;
}

static int reset(const struct invocation *invocation)
{
    const char *to = invocation->flags[TO_FLAG];
    if (strcasecmp(to, "earliest") != 0 && strcasecmp(to, "latest") != 0)
        return usage_error(&reset_command, "--to: expected earliest or latest, found \"%s\"", to);
    return act_on_job(invocation, invocation->operands[0], invocation->operands[1], reset_job);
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
