#include <stdio.h>

#include "gateway/commands/command.h"
#include "gateway/commands/connect.h"
#include "gateway/engine/sink.h"
#include "gateway/engine/source.h"

enum { CONNECT_FLAG };

static void print_source(const struct job_config *job)
{
    printf("job %s, from %s\n", job->name, job->source.type->name);
    if (job->source.traits.caveat)
        printf("  limit: %s\n", job->source.traits.caveat);
}

static void print_output(const struct output_config *output)
{
    const struct sink_type *type = output->type;
    printf("  output %s, to %s %s\n", output->name, type->name, type->target(output->options));
    printf("    promise: %s\n", output->traits.promise);
    if (!output->losses) {
        puts("    losses: not known until the source gives its schema; a run logs them");
        return;
    }
    if (!*output->losses)
        puts("    losses: none");
    for (const char *line = output->losses; *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        printf("    loss: %.*s\n", (int)length, line);
        line += length;
    }
}

static int check(const struct invocation *invocation)
{
    struct config *config = load_config_or_log(invocation->operands[0]);
    if (!config)
        return EX_CONFIG;
    for (const struct job_config *job = config->jobs; job < config->jobs + config->job_count; job++) {
        print_source(job);
        for (size_t i = 0; i < job->output_count; i++)
            print_output(&job->outputs[i]);
    }
    printf("state folder: %s\n%s is valid\n", config->state_dir, config->path);
    fflush(stdout);
    int status = invocation->flags[CONNECT_FLAG] ? try_endpoints(config) : EXIT_SUCCESS;
    config_free(config);
    return status;
}

const struct command check_command = {
    .name = "check",
    .operands = { "CONFIG" },
    .flags = { [CONNECT_FLAG] = { "connect", NULL, "also try every endpoint, without moving data" } },
    .summary = "validate a configuration",
    .help = "Validates CONFIG, and prints each output's promise and the conversions that lose something.\n"
            "It changes nothing, and without --connect it connects to nothing.",
    .run = check,
};
