#include <stdio.h>

#include "gateway/commands/command.h"
#include "gateway/engine/sink.h"
#include "gateway/engine/source.h"
#include "gateway/streams/invocation.h"

static void describe_job(const struct job_config *job, struct buffer *out)
{
    if (strcmp(job->source.type->name, "streams") == 0)
        invocation_for_source(job, out);
    for (size_t i = 0; i < job->output_count; i++)
        if (strcmp(job->outputs[i].type->name, "streams") == 0)
            invocation_for_output(job, &job->outputs[i], out);
}

static int print_invocations(const struct invocation *invocation)
{
    struct config *config = load_config_or_log(invocation->operands[0]);
    if (!config)
        return EX_CONFIG;
    struct buffer text = { 0 };
    for (size_t i = 0; i < config->job_count; i++)
        describe_job(&config->jobs[i], &text);
    fputs(text.size ? buffer_text(&text) : "// No source or output has type: streams.\n", stdout);
    buffer_free(&text);
    config_free(config);
    return EXIT_SUCCESS;
}

const struct command spl_command = {
    .name = "spl",
    .operands = { "CONFIG" },
    .summary = "print the Streams operators that match",
    .help = "Prints a TCPSink for each Streams source in CONFIG, and a TCPSource for each Streams output,\n"
            "with the settings that lose least when a connection breaks.",
    .run = print_invocations,
};
