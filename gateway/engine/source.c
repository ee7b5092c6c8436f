/* The engine's side of the source, as output.c is of each sink. */
#include <sys/param.h>

#include "gateway/engine/engine.h"

static const int64_t revive_intake_after = 5 * SECOND;

void job_create_source(struct job *job)
{
    const struct job_config *config = job->config;
    job->source_origin = config_retain(config->owner);
    job->source = xcalloc(1, config->source.type->size);
    *job->source = (struct source){
        .type = config->source.type,
        .job = config,
        .options = config->source.options,
        .subject = job->source_subject,
        .owner = job,
        .share = job->share,
        .whole = job->whole ? job->whole->source : NULL,
    };
    config->source.type->create(job->source);
}

void job_destroy_source(struct job *job)
{
    job->config->source.type->destroy(job->source);
    config_release(job->source_origin);
    free(job->source);
    free(job->identity);
    job->identity = NULL;
}

void revive_intake(struct job *job)
{
    job->revive_intake_at = FOREVER;
    if (job->restart_is_expected && job->config->source.type->start_intake)
        job->config->source.type->start_intake(job->source);
}

void source_opened(struct source *source, const char *identity)
{
    struct job *job = source->owner;
    if (job->source_state != SOURCE_OPENING)
        return;
    free(job->identity);
    job->identity = job->whole ? share_identity(job, identity) : xstrdup(identity);
    job->source_state = SOURCE_OPEN;
    job_wake(job);
}

bool source_is_stopping(const struct source *source)
{
    return source->owner->is_stopping;
}

bool source_is_reset_to(const struct source *source, enum source_edge edge)
{
    return source->owner->is_resetting && source->owner->reset_edge == edge;
}

void source_readable(struct source *source)
{
    job_wake(source->owner);
}

void sync_source(struct job *job)
{
    job->sync_failed = false;
    job->source_is_syncing = job->config->source.type->sync != NULL;
    if (job->source_is_syncing)
        job->config->source.type->sync(job->source);
}

bool source_is_synced(struct job *job)
{
    if (!job->source_is_syncing && job->sync_failed)
        job_end(job, JOB_FAILED);
    return !job->source_is_syncing && !job->sync_failed;
}

void source_synced(struct source *source, const struct error *failure)
{
    struct job *job = source->owner;
    job->source_is_syncing = false;
    job->sync_failed = failure != NULL;
    if (failure)
        source_failed(source, failure);
    job_wake(job);
}

void source_failed(struct source *source, const struct error *err)
{
    struct job *job = source->owner;
    job_wake(job);
    last_error_set(&job->history.source_error, err);
    if (err->transient && !job->is_resetting) {
        job->source_state = SOURCE_CLOSED;
        retry_later(&job->source_retry, job->source_subject, err);
        return;
    }
    job_note_failure(job, job->source_subject, err);
    job->revive_intake_at = loop_now() + revive_intake_after;
    if (job->restart_is_expected)
        job->drain_until = MIN(job->drain_until, loop_now() + DRAIN_TIME);
}
