#include "gateway/engine/job.h"

#include <sys/param.h>
#include <xxhash.h>

#include "gateway/engine/engine.h"
#include "gateway/engine/hold.h"

static const int64_t stop_time = 5 * SECOND;
static const int64_t rejects_poll = 10;

static void (*const steps[])(struct job *job) = {
#define X(id, name) step_##name,
    JOB_PHASES(X)
#undef X
};

void job_wake_at(struct job *job, int64_t time)
{
    if (time >= job->turn_at)
        return;
    job->turn_at = time;
    timer_start(job->turn, time ? time - loop_now() : 0);
}

void job_wake(struct job *job)
{
    job_wake_at(job, 0);
}

void job_enter(struct job *job, enum job_phase phase)
{
    job->phase = phase;
    job_wake(job);
}

bool job_is_due(struct job *job, int64_t time)
{
    if (loop_now() >= time)
        return true;
    job_wake_at(job, time);
    return false;
}

static void on_turn(void *context)
{
    struct job *job = context;
    job->turn_at = FOREVER;
    if (job->phase != PHASE_IDLE && job->phase != PHASE_ENDING) {
        if (job_is_due(job, job->note_at))
            record_save(job);
        if (job_is_due(job, job->revive_intake_at))
            revive_intake(job);
        if (job->next_config)
            abandon_what_is_dead(job);
        if (job_is_due(job, job->give_up_at))
            job_end(job, JOB_STOPPED);
    }
    steps[job->phase](job);
}

void step_idle(struct job *job)
{
}

void job_end(struct job *job, enum job_outcome outcome)
{
    job->outcome = outcome == JOB_STOPPED && job->has_failed ? JOB_FAILED : outcome;
    job->commit_is_open = false;
    shares_leave(job);
    FOR_EACH_OUTPUT (output, job)
        if (!output_outlasts_end(output))
            output_shut(output);
    feed_free(&job->feed);
    if (job->note_at != FOREVER)
        record_save(job);
    job_enter(job, PHASE_ENDING);
}

void step_ending(struct job *job)
{
    if (ledger_is_busy(&job->ledger))
        return;
    if (!job->next_config || job->is_stopping || job->outcome == JOB_FINISHED) {
        job->phase = PHASE_IDLE;
        job->ended(job, job->outcome, job->context);
    } else if (rejects_are_being_written(job->rejects)) { /* the next start must find them in the file */
        job_wake_at(job, loop_now() + rejects_poll);
    } else {
        switch_configuration(job);
        job->ended(job, JOB_RELOADED, job->context);
    }
}

void job_note_failure(struct job *job, const char *subject, const struct error *err)
{
    log_error(subject, "%s%s%s%s", err->column[0] ? "column " : "", err->column, err->column[0] ? ": " : "", err->text);
    job->has_failed = true;
    last_error_set(&job->history.failure, err);
    if (subject != job->subject)
        error_wrap(&job->history.failure.err, "%s", subject + strlen(job->subject) + strlen(", "));
}

void job_fail(struct job *job, const struct error *err)
{
    job_note_failure(job, job->subject, err);
    job_end(job, JOB_FAILED);
}

void step_held(struct job *job)
{
    const struct source_type *type = job->source->type;
    if (job_is_released(job))
        recover(job);
    else if (job->is_stopping || job->next_config || (job->has_failed && job->restart_is_expected))
        job_end(job, JOB_STOPPED);
    else if (job->has_failed || !type->start_intake || !type->is_taking_in(job->source))
        job_end(job, JOB_ABORTED);
    else
        job_wake_at(job, loop_now() + SECOND);
}

bool job_is_released(const struct job *job)
{
    return hold_is_released(job->config->state_dir, record_get(job, "hold"));
}

bool any_output_is(const struct job *job, enum output_state state)
{
    FOR_EACH_OUTPUT (output, job)
        if (output->state == state)
            return true;
    return false;
}

bool any_output_is_busy(const struct job *job)
{
    FOR_EACH_OUTPUT (output, job)
        if (output_is_busy(output))
            return true;
    return false;
}

void job_start(struct job *job)
{
    job->is_stopping = job->has_failed = job->source_is_syncing = job->sync_failed = false;
    job->drain_until = job->give_up_at = job->revive_intake_at = FOREVER;
    job->source_state = SOURCE_CLOSED;
    job->source_retry = (struct retry){ 0 };
    if (!job->ledger.record)
        ledger_load(&job->ledger);
    job_enter(job, PHASE_LOADING);
}

void job_reset(struct job *job, enum source_edge edge)
{
    job->is_resetting = true;
    job->reset_edge = edge;
    job_start(job);
}

void job_stop(struct job *job)
{
    if (job->is_stopping)
        return;
    job->is_stopping = true;
    /* A few rows that were taken in should not wait for the next start. Others are as safe where they are. */
    job->drain_until = loop_now() + (job->source->type->start_intake ? DRAIN_TIME : 0);
    job->give_up_at = loop_now() + stop_time;
    job_wake(job);
}

void job_expect_restart(struct job *job, bool expected)
{
    job->restart_is_expected = expected;
}

uint64_t job_commit_count(const struct job *job)
{
    return job->commit_count;
}

static int64_t hash_of_rules(const json_t *rules)
{
    struct buffer text = { 0 };
    json_append(rules, &text);
    int64_t hash = (int64_t)(XXH64(text.data, text.size, 0) >> 1);
    buffer_free(&text);
    return hash;
}

static void wake(void *job)
{
    job_wake(job);
}

void job_init_parts(struct job *job)
{
    job->rules_hash = hash_of_rules(job->config->rules);
    job->rejects = rejects_new(job->config, job->subject, wake, job);
    aborts_init(&job->aborts, job->config);
    router_init(&job->router, job);
    feed_init(&job->feed, job->source, &job->router, &job->aborts);
}

void job_free_parts(struct job *job)
{
    feed_free(&job->feed);
    router_free(&job->router);
    aborts_free(&job->aborts);
    rejects_free(job->rejects);
}

/* For a job of which only the names are set. */
static struct job *set_up(struct job *job)
{
    const struct job_config *config = job->config;
    job->turn = timer_new(on_turn, job);
    job->turn_at = job->note_at = FOREVER;
    config_retain(config->owner);
    job->output_count = config->output_count;
    job->outputs = xcalloc(config->output_count, sizeof *job->outputs);
    for (size_t i = 0; i < config->output_count; i++)
        output_init(&job->outputs[i], job, &config->outputs[i]);

    job->source_subject = xformat("%s, source", job->subject);
    ledger_init(&job->ledger, job->ledger_folder, record_on_idle, job);
    job_create_source(job);
    job_init_parts(job);
    return job;
}

struct job *job_new(const struct job_config *config, job_ended_fn *ended, void *context)
{
    struct job *job = NEW(struct job);
    *job = (struct job){ config, xformat("job %s", config->name), ended, context };
    job->ledger_folder = xstrdup(config->replay ? config->replay->folder : config->state_dir);
    return set_up(job);
}

struct job *job_new_share(struct job *whole, const char *name, job_ended_fn *ended)
{
    struct job *job = NEW(struct job);
    *job = (struct job){ whole->config, xformat("%s, share %s", whole->subject, name), ended, whole };
    job->whole = whole;
    job->share = xstrdup(name);
    job->ledger_folder = xformat("%s/shares/%s", whole->ledger_folder, name);
    return set_up(job);
}

void job_free(struct job *job)
{
    if (!job)
        return;
    taps_end(&job->taps);
    shares_free(job);
    job_destroy_source(job);
    FOR_EACH_OUTPUT (output, job)
        output_free(output);
    job_free_parts(job);
    ledger_free(&job->ledger);
    history_free(&job->history);
    checkpoint_clear(&job->committed);
    checkpoint_clear(&job->target);
    checkpoint_clear(&job->leg_end);
    timer_free(job->turn);
    if (job->next_config)
        config_release(job->next_config->owner);
    config_release(job->config->owner);
    free(job->outputs);
    free(job->source_subject);
    free(job->subject);
    free(job->share);
    free(job->ledger_folder);
    free(job);
}
