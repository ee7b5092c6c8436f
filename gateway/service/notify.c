/* What the service tells systemd. */
#include <inttypes.h>
#include <systemd/sd-daemon.h>
#include <time.h>

#include "gateway/service/slot.h"

void notify_status(const struct service *service)
{
    struct buffer text = { 0 };
    for (size_t state = 0; state < SLOT_STATE_COUNT; state++) {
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
