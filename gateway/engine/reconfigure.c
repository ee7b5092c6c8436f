/* A job takes a new configuration by ending as for a stop and starting again, so recovery keeps it exact. The source
 * and the sinks whose digests are the same stay as they are, with their connections. */
#include <sys/param.h>

#include "gateway/config/change.h"
#include "gateway/engine/engine.h"

/* An output that spends this long on one step is taken for dead. One that would get its rows twice has longer. */
static const int64_t patience = SECOND;
static const int64_t patience_before_resending = 5 * SECOND;

void job_reconfigure(struct job *job, const struct job_config *config)
{
    config_retain(config->owner);
    if (job->next_config)
        config_release(job->next_config->owner);
    job->next_config = config;
    job->drain_until = job->reconfigured_at = loop_now();
    if (job->phase == PHASE_IDLE)
        job_end(job, JOB_FAILED);
    job_wake(job);
}

static const struct output_config *next_config_of(const struct output *output)
{
    const struct job_config *next = output->job->next_config;
    for (size_t i = 0; i < next->output_count; i++)
        if (strcmp(next->outputs[i].name, output->config->name) == 0)
            return &next->outputs[i];
    return NULL;
}

static bool is_unchanged(const struct output *output)
{
    const struct output_config *next = next_config_of(output);
    return next && next->digest == output->config->digest;
}

bool output_outlasts_end(const struct output *output)
{
    const struct job *job = output->job;
    return job->next_config && job->outcome == JOB_STOPPED && !job->is_stopping && is_unchanged(output) &&
           !output_is_busy(output);
}

void abandon_what_is_dead(struct job *job)
{
    int64_t last_progress_at = MAX(job->reconfigured_at, job->history.last_row_at);
    FOR_EACH_OUTPUT (output, job) {
        bool would_resend = output->config->traits.is_forgetful && is_unchanged(output);
        int64_t deadline = output->busy_since + (would_resend ? patience_before_resending : patience);
        if (output_is_busy(output) && job_is_due(job, deadline))
            output_shut(output);
        last_progress_at = MAX(last_progress_at, output->busy_since);
    }
    if (!any_output_is_busy(job) && job_is_due(job, last_progress_at + patience_before_resending))
        job_end(job, JOB_STOPPED);
}

static void carry_over(struct output *from, struct output *to, const struct output_config *config)
{
    *to = *from;
    to->config = config;
    *from = (struct output){ 0 };
    if (!to->sink)
        return;
    change_copy_live(config->type->options, config->options, (void *)to->sink->options);
    to->sink->job = to->job->next_config;
    to->sink->config = config;
    to->sink->owner = to;
    to->state = OUTPUT_CLOSED;
}

static void switch_outputs(struct job *job, const struct job_config *next)
{
    struct output *outputs = xcalloc(next->output_count, sizeof *outputs);
    FOR_EACH_OUTPUT (output, job) {
        const struct output_config *config = next_config_of(output);
        if (!is_unchanged(output))
            output_shut(output);
        if (config)
            carry_over(output, &outputs[config - next->outputs], config);
        else
            output_free(output);
    }
    for (size_t i = 0; i < next->output_count; i++)
        if (!outputs[i].job)
            output_init(&outputs[i], job, &next->outputs[i]);
    free(job->outputs);
    job->outputs = outputs;
    job->output_count = next->output_count;
}

static void retune_source(struct job *job)
{
    const struct source_config *config = &job->config->source;
    change_copy_live(config->type->options, config->options, (void *)job->source->options);
    job->source->job = job->config;
    if (config->type->retune)
        config->type->retune(job->source);
}

void switch_configuration(struct job *job)
{
    const struct job_config *before = job->config;
    const struct job_config *next = job->next_config;
    bool keeps_source = next->source.digest == before->source.digest;
    if (!keeps_source)
        job_destroy_source(job);
    job_free_parts(job);
    switch_outputs(job, next);

    job->config = next;
    job->next_config = NULL;
    if (keeps_source)
        retune_source(job);
    else
        job_create_source(job);
    job_init_parts(job);
    config_release(before->owner);

    enum source_state state = keeps_source && job->outcome == JOB_STOPPED ? job->source_state : SOURCE_CLOSED;
    job_start(job);
    job->source_state = state;
}
