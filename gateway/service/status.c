/* What the service says of itself to its clients. docs/monitoring.md describes it. */
#include <unistd.h>

#include "gateway/core/json.h"
#include "gateway/service/slot.h"

const char *const slot_state_names[SLOT_STATE_COUNT] = {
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
