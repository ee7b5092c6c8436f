#include <stdio.h>

#include "gateway/commands/command.h"
#include "gateway/engine/hold.h"

static int resume_job(const struct invocation *invocation, const struct config *config, const struct job_config *job)
{
    struct error err;
    struct buffer reason = { 0 };
    bool released = hold_release(job->state_dir, &reason, &err);
    if (released)
        printf("Job %s is resumed, with its counts at zero. It was held because %s.\n", job->name,
               buffer_text(&reason));
    else
        log_error(NULL, "cannot resume job %s: %s", job->name, err.text);
    buffer_free(&reason);
    return released ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int resume(const struct invocation *invocation)
{
    return act_on_job(invocation, invocation->operands[0], invocation->operands[1], resume_job);
}

const struct command resume_command = {
    .name = "resume",
    .operands = { "CONFIG", "JOB" },
    .summary = "release a job that was aborted",
    .help = "Releases JOB from the hold that an abort rule put on it. A running service takes it up within a second;\n"
            "otherwise the next `wavegate run` does.",
    .run = resume,
};
