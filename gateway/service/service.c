#include "gateway/service/service.h"

#include <signal.h>
#include <sys/param.h>
#include <sysexits.h>

#include "gateway/core/loop.h"
#include "gateway/engine/job.h"
#include "gateway/service/process.h"

#define MAX_RESTART_DELAY (60 * SECOND)

/* Longer than job_stop needs, and short enough to leave time for closing connections. */
#define STOP_PATIENCE (6 * SECOND)

enum slot_state {
    SLOT_RUNNING, /* until the job reports its end */
    SLOT_WAITING, /* failed, and waits for `restart` */
    SLOT_HELD,    /* aborted, and waits for `wavegate resume` */
    SLOT_FAILED,  /* for good */
    SLOT_DONE,    /* finished or stopped */
};

/* One job's place in the service. */
struct slot {
    struct service *service;
    const struct job_config *config;
    char *subject;
    struct job *job; /* NULL once it has finished */
    enum slot_state state;
    struct timer *restart;
    int64_t restart_delay; /* the last one; 0 before any */
    uint64_t commits_at_start;
};

static const int handled_signals[] = { SIGTERM, SIGINT, SIGHUP };

struct service {
    struct slot *slots;
    size_t slot_count;
    bool persistent;
    bool stopping;
    struct timer *stop_patience;
    struct event *signals[COUNT_OF(handled_signals)];
};

static size_t count_slots(const struct service *service, enum slot_state state)
{
    size_t count = 0;
    for (size_t i = 0; i < service->slot_count; i++)
        count += service->slots[i].state == state;
    return count;
}

static int exit_status(const struct service *service)
{
    if (count_slots(service, SLOT_FAILED) + count_slots(service, SLOT_WAITING))
        return EXIT_FAILURE;
    return count_slots(service, SLOT_HELD) ? EX_DATAERR : EXIT_SUCCESS;
}

static bool would_restart(const struct slot *slot, size_t running)
{
    const struct service *service = slot->service;
    bool others_run = running > (slot->state == SLOT_RUNNING ? 1 : 0);
    return slot->config->restart_after != FOREVER && !service->stopping && (service->persistent || others_run);
}

/* Follows every change of a slot's state. */
static void take_stock(struct service *service)
{
    size_t running = count_slots(service, SLOT_RUNNING);
    for (struct slot *slot = service->slots; slot < service->slots + service->slot_count; slot++)
        if (slot->job)
            job_expect_restart(slot->job, would_restart(slot, running));
    if (running == 0 && !(service->persistent && count_slots(service, SLOT_WAITING)))
        loop_stop();
}

static void retire(struct slot *slot)
{
    if (!slot->job)
        return;
    job_log_summary(slot->job);
    job_free(slot->job);
    slot->job = NULL;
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

static void on_job_ended(struct job *job, enum job_outcome outcome, void *context)
{
    struct slot *slot = context;
    if (outcome == JOB_ABORTED) {
        slot->state = SLOT_HELD;
        timer_start(slot->restart, SECOND);
    } else if (outcome != JOB_FAILED) {
        slot->state = SLOT_DONE;
    } else if (would_restart(slot, count_slots(slot->service, SLOT_RUNNING))) {
        schedule_restart(slot);
    } else {
        slot->state = SLOT_FAILED;
    }
    if (outcome == JOB_FINISHED)
        retire(slot);
    take_stock(slot->service);
}

static void on_restart_due(void *context)
{
    struct slot *slot = context;
    if (slot->state == SLOT_HELD && (slot->service->stopping || !job_is_released(slot->job))) {
        timer_start(slot->restart, SECOND);
        return;
    }
    slot->state = SLOT_RUNNING;
    slot->commits_at_start = job_commit_count(slot->job);
    take_stock(slot->service);
    job_start(slot->job);
}

static void on_patience_lost(void *context)
{
    struct service *service = context;
    for (struct slot *slot = service->slots; slot < service->slots + service->slot_count; slot++)
        if (slot->state == SLOT_RUNNING)
            log_warning(slot->subject, "did not stop in time; the next start takes up what is not committed");
    loop_stop();
}

void service_stop(struct service *service)
{
    if (service->stopping)
        return;
    service->stopping = true;
    for (struct slot *slot = service->slots; slot < service->slots + service->slot_count; slot++) {
        timer_stop(slot->restart);
        if (slot->state == SLOT_WAITING || slot->state == SLOT_HELD)
            slot->state = SLOT_DONE;
        else if (slot->state == SLOT_RUNNING)
            job_stop(slot->job);
    }
    timer_start(service->stop_patience, STOP_PATIENCE);
    process_set_deadline(exit_status(service));
    take_stock(service);
}

static void on_signal(evutil_socket_t signal_number, short events, void *context)
{
    struct service *service = context;
    if (signal_number == SIGHUP) {
        log_warning(NULL, "SIGHUP ignored: a change of configuration takes a restart");
    } else if (!service->stopping) {
        service_stop(service);
        log_info(NULL, "stopping on %s", signal_number == SIGTERM ? "SIGTERM" : "SIGINT");
    }
}

struct service *service_new(const struct config *config, bool persistent)
{
    struct service *service = NEW(struct service);
    service->persistent = persistent;
    service->stop_patience = timer_new(on_patience_lost, service);
    service->slot_count = config->job_count;
    service->slots = xcalloc(config->job_count, sizeof *service->slots);
    for (size_t i = 0; i < config->job_count; i++) {
        struct slot *slot = &service->slots[i];
        *slot = (struct slot){ service, &config->jobs[i], xformat("job %s", config->jobs[i].name) };
        slot->job = job_new(slot->config, on_job_ended, slot);
        slot->state = SLOT_RUNNING;
        slot->restart = timer_new(on_restart_due, slot);
    }
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        service->signals[i] = allocated(evsignal_new(loop_base(), handled_signals[i], on_signal, service));
        evsignal_add(service->signals[i], NULL);
    }
    process_set_deadline_on(SIGTERM);
    process_set_deadline_on(SIGINT);
    return service;
}

int service_run(struct service *service)
{
    take_stock(service);
    for (size_t i = 0; i < service->slot_count; i++)
        job_start(service->slots[i].job);
    loop_run();
    process_set_deadline(exit_status(service));
    return exit_status(service);
}

void service_free(struct service *service)
{
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        event_free(service->signals[i]);
        signal(handled_signals[i], SIG_IGN); /* the exit is under way, and has its deadline */
    }
    for (struct slot *slot = service->slots; slot < service->slots + service->slot_count; slot++) {
        retire(slot);
        timer_free(slot->restart);
        free(slot->subject);
    }
    timer_free(service->stop_patience);
    free(service->slots);
    free(service);
}
