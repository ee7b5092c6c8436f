/* The inside of the service, shared by its files and by nothing else.
 *
 *   service.c   starting and stopping
 *   slot.c      one job's place, and its restarts
 *   reload.c    reading the configuration again, and applying what changed
 *   status.c    what the service says of itself to its clients
 *   notify.c    what it tells systemd
 *   progress.c  what it shows on a terminal
 */
#pragma once

#include <sys/queue.h>

#include "gateway/core/loop.h"
#include "gateway/engine/job.h"
#include "gateway/service/service.h"

enum slot_state {
    SLOT_RUNNING, /* until the job reports its end */
    SLOT_WAITING, /* failed, and waits for `restart` */
    SLOT_HELD,    /* aborted, and waits for `wavegate resume` */
    SLOT_FAILED,  /* for good, or until a reload */
    SLOT_DONE,    /* finished or stopped */
};

enum { SLOT_STATE_COUNT = SLOT_DONE + 1 };
extern const char *const slot_state_names[SLOT_STATE_COUNT];

/* How fast a job gets through its input, mostly of late. */
struct pace {
    int64_t at;
    double share;
    double gained, spent; /* a share, in so many seconds */
};

struct slot {
    TAILQ_ENTRY(slot) siblings;
    struct service *service;
    const struct job_config *config; /* the newest; the slot has a reference to its owner */
    char *subject;
    struct job *job;     /* NULL once it has finished */
    json_t *last_report; /* from then on */
    enum slot_state state;
    bool is_reloading; /* the job has yet to take `config` */
    bool is_leaving;   /* a reload has removed the job, which has yet to stop */
    struct timer *restart;
    int64_t restart_delay; /* the last one; 0 before any */
    uint64_t commits_at_start;
    struct pace pace;
};

struct reloads {
    struct reading *reading; /* while the file is being read */
    json_t *changes;         /* while the jobs take it: what becomes of each, by name */
    bool is_wanted;          /* another, after the one under way */
    uint64_t begun, ended, refused;
    struct error refusal; /* of the last one; empty if it was accepted */
};

enum { HANDLED_SIGNALS = 3 };

struct service {
    struct config *config;
    TAILQ_HEAD(, slot) slots;
    bool persistent;
    bool stopping;
    int64_t started_at;
    struct reloads reloads;
    struct timer *stop_patience;
    struct timer *watchdog;
    struct event *signals[HANDLED_SIGNALS];
    struct control *control; /* NULL without service_listen */
    struct server *web;      /* NULL without admin_listen */
};

#define FOR_EACH_SLOT(each, service) \
    for (struct slot * (each) = TAILQ_FIRST(&(service)->slots); (each); (each) = TAILQ_NEXT(each, siblings))

/* service.c */

/* Follows every change of a slot's state. */
void take_stock(struct service *service);

/* slot.c */

/* Starts each job of the service's configuration that has no slot yet. */
void slots_add_missing(struct service *service);
void slot_free(struct slot *slot);

/* Never one that is leaving. */
struct slot *slot_find(const struct service *service, const char *name);
size_t count_slots(const struct service *service, enum slot_state state);
bool slot_would_restart(const struct slot *slot, size_t running);

/* Gives the slot the same job from a new configuration. Returns "unchanged", "changed" or "restarted". */
const char *slot_update(struct slot *slot, const struct job_config *config);

void slot_stop(struct slot *slot);

/* Stops the job, and frees the slot then, which may be at once. */
void slot_remove(struct slot *slot);

/* reload.c */

/* Ends the reload under way, if every job has taken it, and starts the jobs that it adds. */
void reload_take_stock(struct service *service);
void reload_abandon(struct service *service);

/* notify.c */

/* Each tells systemd, if it listens. */
void notify_ready(struct service *service);
void notify_reloading(void);
void notify_stopping(void);
void notify_status(const struct service *service);

/* For the timer `watchdog`, which it starts again. */
void feed_watchdog(void *context);
