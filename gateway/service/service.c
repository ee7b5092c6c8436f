#include "gateway/service/service.h"

#include <signal.h>
#include <sysexits.h>

#include "gateway/admin/control.h"
#include "gateway/admin/web.h"
#include "gateway/service/process.h"
#include "gateway/service/progress.h"
#include "gateway/service/slot.h"

/* Longer than job_stop needs, and short enough to leave time for closing connections. */
#define STOP_PATIENCE (6 * SECOND)

static const int handled_signals[HANDLED_SIGNALS] = { SIGTERM, SIGINT, SIGHUP };

static int exit_status(const struct service *service)
{
    if (count_slots(service, SLOT_FAILED) + count_slots(service, SLOT_WAITING))
        return EXIT_FAILURE;
    return count_slots(service, SLOT_HELD) ? EX_DATAERR : EXIT_SUCCESS;
}

void take_stock(struct service *service)
{
    reload_take_stock(service);
    size_t running = count_slots(service, SLOT_RUNNING);
    FOR_EACH_SLOT (slot, service)
        if (slot->job)
            job_expect_restart(slot->job, slot_would_restart(slot, running));
    notify_status(service);
    if (running == 0 && !(service->persistent && count_slots(service, SLOT_WAITING)))
        loop_stop();
}

static void on_patience_lost(void *context)
{
    struct service *service = context;
    FOR_EACH_SLOT (slot, service)
        if (slot->state == SLOT_RUNNING)
            log_warning(slot->subject, "did not stop in time; the next start takes up what is not committed");
    loop_stop();
}

void service_stop(struct service *service)
{
    if (service->stopping)
        return;
    service->stopping = true;
    notify_stopping();
    reload_abandon(service);
    FOR_EACH_SLOT (slot, service)
        slot_stop(slot);
    timer_start(service->stop_patience, STOP_PATIENCE);
    process_set_deadline(exit_status(service));
    take_stock(service);
}

static void on_signal(evutil_socket_t signal_number, short events, void *context)
{
    struct service *service = context;
    if (signal_number == SIGHUP) {
        service_reload(service);
    } else if (!service->stopping) {
        service_stop(service);
        log_info(NULL, "stopping on %s", signal_number == SIGTERM ? "SIGTERM" : "SIGINT");
    }
}

struct service *service_new(struct config *config, bool persistent)
{
    struct service *service = NEW(struct service);
    service->config = config_retain(config);
    service->persistent = persistent;
    service->started_at = loop_now();
    service->stop_patience = timer_new(on_patience_lost, service);
    service->watchdog = timer_new(feed_watchdog, service);
    TAILQ_INIT(&service->slots);
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        service->signals[i] = allocated(evsignal_new(loop_base(), handled_signals[i], on_signal, service));
        evsignal_add(service->signals[i], NULL);
    }
    process_set_deadline_on(SIGTERM);
    process_set_deadline_on(SIGINT);
    return service;
}

bool service_listen(struct service *service, struct error *err)
{
    const struct address *address = &service->config->admin_listen;
    int web_socket = address->host ? web_open_socket(address, err) : -1;
    if (address->host && web_socket < 0)
        return false;
    service->web = address->host ? web_new(web_socket, service) : NULL;
    service->control = control_new(service->config->state_dir, service, err);
    return service->control;
}

struct job *service_find_job(const struct service *service, const char *name)
{
    const struct slot *slot = slot_find(service, name);
    return slot ? slot->job : NULL;
}

int service_run(struct service *service)
{
    slots_add_missing(service);
    take_stock(service);
    notify_ready(service);
    feed_watchdog(service);
    struct progress *progress = progress_new(service);
    loop_run();
    progress_free(progress);
    process_set_deadline(exit_status(service));
    return exit_status(service);
}

void service_free(struct service *service)
{
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        event_free(service->signals[i]);
        signal(handled_signals[i], SIG_IGN); /* the exit is under way, and has its deadline */
    }
    reload_abandon(service);
    for (struct slot *slot = TAILQ_FIRST(&service->slots), *next; slot; slot = next) {
        next = TAILQ_NEXT(slot, siblings);
        slot_free(slot);
    }
    control_free(service->control);
    server_free(service->web);
    timer_free(service->stop_patience);
    timer_free(service->watchdog);
    config_release(service->config);
    free(service);
}
