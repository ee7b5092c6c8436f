#include <inttypes.h>
#include <systemd/sd-daemon.h>
#include <time.h>
#include <unistd.h>

#include "gateway/core/json.h"
#include "gateway/service/slot.h"

static const char *const slot_state_names[] = {
    [SLOT_RUNNING] = "running", [SLOT_WAITING] = "restarting", [SLOT_HELD] = "held",
    [SLOT_FAILED] = "failed",   [SLOT_DONE] = "finished",
};

/* The job knows best what it is doing while it runs. */
static json_t *report_slot(const struct slot *slot)
{
    json_t *report = slot->job ? job_report(slot->job) : allocated(json_deep_copy(slot->last_report));
    if (slot->state != SLOT_RUNNING)
        json_object_set_new(report, "state", json_string(slot_state_names[slot->state]));
    if (slot->state == SLOT_DONE)
        json_object_del(report, "problem");
    return report;
}

static json_t *report_reloads(const struct reloads *reloads)
{
    return json_pack("{s:I, s:I, s:o*}", "count", (json_int_t)reloads->ended, "refused", (json_int_t)reloads->refused,
                     "last_refusal", reloads->refusal.text[0] ? json_of_text(reloads->refusal.text) : NULL);
}

json_t *service_report(const struct service *service)
{
    json_t *jobs = allocated(json_array());
    bool is_healthy = true;
    FOR_EACH_SLOT (slot, service) {
        json_t *job = report_slot(slot);
        is_healthy &= !json_object_get(job, "problem");
        json_array_append_new(jobs, job);
    }
    return allocated(json_pack("{s:s, s:i, s:o, s:f, s:b, s:o, s:o}", "version", WAVEGATE_VERSION, "process", getpid(),
                               "config", json_of_text(service->config->path), "uptime_seconds",
                               (double)(loop_now() - service->started_at) / SECOND, "healthy", is_healthy, "reloads",
                               report_reloads(&service->reloads), "jobs", jobs));
}

void notify_status(const struct service *service)
{
    struct buffer text = { 0 };
    for (size_t state = 0; state < COUNT_OF(slot_state_names); state++) {
        size_t count = count_slots(service, (enum slot_state)state);
        if (count)
            buffer_printf(&text, "%s%zu %s", text.size ? ", " : "", count, slot_state_names[state]);
    }
    sd_notifyf(0, "STATUS=Jobs: %s%s", buffer_text(&text),
               service->reloads.refusal.text[0] ? "; the last reload was refused" : "");
    buffer_free(&text);
}

/* It does not wait for remote systems: their outage is no reason for systemd to end the service. */
void notify_ready(struct service *service)
{
    notify_status(service);
    sd_notify(0, "READY=1");
}

void notify_reloading(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000);
}

void notify_stopping(void)
{
    sd_notify(0, "STOPPING=1");
}

void feed_watchdog(void *context)
{
    struct service *service = context;
    uint64_t microseconds;
    if (sd_watchdog_enabled(0, &microseconds) <= 0)
        return;
    sd_notify(0, "WATCHDOG=1");
    timer_start(service->watchdog, (int64_t)(microseconds / 2000));
}
