/* Shows a job's rows as JSON, as they go from its source to its rules. A tap never holds the job up: rows that the
 * watcher has no room for, or that exceed a small allowance each second, are only counted. */
#pragma once

#include <sys/queue.h>

#include "codec/format.h"

/* None of these may detach a tap, but for `ended` its own. */
struct tap_watcher {
    bool (*has_room)(void *context);
    void (*show)(void *context, struct bytes row, uint64_t skipped_before);
    void (*ended)(void *context); /* the job is being freed; this must detach the tap */
};

struct job;
struct router;
struct tap;
LIST_HEAD(tap_list, tap);

struct tap *tap_attach(struct job *job, const struct tap_watcher *watcher, void *context);
void tap_detach(struct tap *tap);

/* For the engine. The rows are those of the router's batch. */
void taps_offer(struct tap_list *taps, struct router *router, size_t first, size_t count);
void taps_end(struct tap_list *taps);
