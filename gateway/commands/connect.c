#include "gateway/commands/connect.h"

#include <stdio.h>

#include "gateway/core/loop.h"
#include "gateway/engine/sink.h"
#include "gateway/engine/source.h"
#include "gateway/service/process.h"

enum { PATIENCE_SECONDS = 15 };

struct trial {
    struct probe probe;
    size_t *unanswered;
};

struct trials {
    struct trial *items;
    size_t count;
    size_t unanswered;
    struct arena arena;
};

static void on_answer(struct probe *probe)
{
    if (--*CONTAINER_OF(probe, struct trial, probe)->unanswered == 0)
        loop_stop();
}

static struct probe *add_trial(struct trials *trials, const char *subject)
{
    struct trial *trial = &trials->items[trials->count++];
    *trial = (struct trial){ { subject, .on_answer = on_answer }, &trials->unanswered };
    trials->unanswered++;
    return &trial->probe;
}

static void start_probes(struct trials *trials, const struct job_config *job)
{
    if (job->source.type->probe)
        job->source.type->probe(job, add_trial(trials, arena_format(&trials->arena, "job %s, source", job->name)));
    for (const struct output_config *output = job->outputs; output < job->outputs + job->output_count; output++) {
        const char *subject = arena_format(&trials->arena, "job %s, output %s", job->name, output->name);
        if (output->type->probe)
            output->type->probe(output, add_trial(trials, subject));
    }
}

static void stop_waiting(void *context)
{
    loop_stop();
}

static bool print_finding(const struct probe *probe)
{
    struct buffer line = { 0 };
    buffer_printf(&line, "%-6s %s: ", probe->has_passed ? "ok" : "FAILED", probe->subject);
    if (probe->has_answered)
        log_escape(probe->finding.text, &line);
    else
        buffer_printf(&line, "no answer within %d s", PATIENCE_SECONDS);
    puts(buffer_text(&line));
    buffer_free(&line);
    return probe->has_passed;
}

int try_endpoints(const struct config *config)
{
    size_t most = config->job_count;
    for (size_t i = 0; i < config->job_count; i++)
        most += config->jobs[i].output_count;
    struct trials trials = { xcalloc(most, sizeof(struct trial)) };
    loop_init();
    for (size_t i = 0; i < config->job_count; i++)
        start_probes(&trials, &config->jobs[i]);

    struct timer *patience = timer_new(stop_waiting, NULL);
    timer_start(patience, PATIENCE_SECONDS * SECOND);
    if (trials.unanswered)
        loop_run();
    timer_free(patience);

    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < trials.count; i++)
        status = print_finding(&trials.items[i].probe) ? status : EXIT_FAILURE;
    if (trials.unanswered) {
        fflush(stdout);
        _Exit(status);
    }
    process_end(status);
    arena_free(&trials.arena);
    free(trials.items);
    return status;
}
