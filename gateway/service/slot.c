#include "gateway/service/slot.h"

#include <sys/param.h>

#define MAX_RESTART_DELAY (60 * SECOND)

struct slot *slot_find(const struct service *service, const char *name)
{
    FOR_EACH_SLOT (slot, service)
        if (!slot->is_leaving && strcmp(slot->config->name, name) == 0)
            return slot;
    return NULL;
}

size_t count_slots(const struct service *service, enum slot_state state)
{
    size_t count = 0;
    FOR_EACH_SLOT (slot, service)
        count += slot->state == state;
    return count;
}

bool slot_would_restart(const struct slot *slot, size_t running)
{
    const struct service *service = slot->service;
    bool others_run = running > (slot->state == SLOT_RUNNING ? 1 : 0);
    return slot->config->restart_after != FOREVER && !service->stopping && (service->persistent || others_run);
}

static void retire(struct slot *slot)
{
    if (!slot->job)
        return;
    slot->last_report = job_report(slot->job);
    job_log_summary(slot->job);
    job_free(slot->job);
    slot->job = NULL;
}

static void mark_running(struct slot *slot)
{
    timer_stop(slot->restart);
    slot->state = SLOT_RUNNING;
    slot->commits_at_start = job_commit_count(slot->job);
}

static void on_job_ended(struct job *job, enum job_outcome outcome, void *context);

static void start_new_job(struct slot *slot)
{
    json_decref(slot->last_report);
    slot->last_report = NULL;
    slot->job = job_new(slot->config, on_job_ended, slot);
    mark_running(slot);
    job_start(slot->job);
}

static void schedule_restart(struct slot *slot)
{
    bool progressed = job_commit_count(slot->job) > slot->commits_at_start;
    int64_t backed_off = progressed ? 0 : MIN(2 * slot->restart_delay, MAX_RESTART_DELAY);
    slot->restart_delay = MAX(slot->config->restart_after, backed_off);
    slot->state = SLOT_WAITING;
    timer_start(slot->restart, slot->restart_delay);
    log_info(slot->subject, "starting again in %gs (restart_after)", (double)slot->restart_delay / SECOND);
}

static void follow_outcome(struct slot *slot, enum job_outcome outcome)
{
    if (outcome == JOB_ABORTED) {
        slot->state = SLOT_HELD;
        timer_start(slot->restart, SECOND);
    } else if (outcome != JOB_FAILED) {
        slot->state = SLOT_DONE;
    } else if (slot_would_restart(slot, count_slots(slot->service, SLOT_RUNNING))) {
        schedule_restart(slot);
    } else {
        slot->state = SLOT_FAILED;
    }
    if (outcome == JOB_FINISHED)
        retire(slot);
}

static void on_job_ended(struct job *job, enum job_outcome outcome, void *context)
{
    struct slot *slot = context;
    struct service *service = slot->service;
    slot->is_reloading = false;
    if (slot->is_leaving)
        slot_free(slot);
    else if (outcome != JOB_RELOADED)
        follow_outcome(slot, outcome);
    take_stock(service);
}

static void on_restart_due(void *context)
{
    struct slot *slot = context;
    if (slot->state == SLOT_HELD && (slot->service->stopping || !job_is_released(slot->job))) {
        timer_start(slot->restart, SECOND);
        return;
    }
    mark_running(slot);
    job_start(slot->job);
    take_stock(slot->service);
}

static void slot_add(struct service *service, const struct job_config *config)
{
    struct slot *slot = NEW(struct slot);
    *slot = (struct slot){ .service = service, .config = config, .subject = xformat("job %s", config->name) };
    config_retain(config->owner);
    slot->restart = timer_new(on_restart_due, slot);
    TAILQ_INSERT_TAIL(&service->slots, slot, siblings);
    start_new_job(slot);
}

void slots_add_missing(struct service *service)
{
    const struct config *config = service->config;
    for (const struct job_config *job = config->jobs; job < config->jobs + config->job_count; job++)
        if (!slot_find(service, job->name))
            slot_add(service, job);
}

const char *slot_update(struct slot *slot, const struct job_config *config)
{
    bool is_changed = config->digest != slot->config->digest;
    if (!is_changed && slot->state != SLOT_WAITING && slot->state != SLOT_FAILED)
        return "unchanged";
    config_retain(config->owner);
    config_release(slot->config->owner);
    slot->config = config;
    slot->restart_delay = 0;
    if (slot->job) {
        mark_running(slot);
        slot->is_reloading = true;
        job_reconfigure(slot->job, config);
    } else {
        start_new_job(slot);
    }
    return is_changed ? "changed" : "restarted";
}

void slot_stop(struct slot *slot)
{
    timer_stop(slot->restart);
    if (slot->state == SLOT_WAITING || slot->state == SLOT_HELD)
        slot->state = SLOT_DONE;
    else if (slot->state == SLOT_RUNNING)
        job_stop(slot->job);
}

void slot_remove(struct slot *slot)
{
    slot->is_leaving = true;
    slot_stop(slot);
    if (slot->state != SLOT_RUNNING)
        slot_free(slot);
}

void slot_free(struct slot *slot)
{
    retire(slot);
    TAILQ_REMOVE(&slot->service->slots, slot, siblings);
    config_release(slot->config->owner);
    json_decref(slot->last_report);
    timer_free(slot->restart);
    free(slot->subject);
    free(slot);
}
