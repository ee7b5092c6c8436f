/* A shared job runs on several instances, which divide its source into shares.
 *
 * The whole job moves no rows. It brings its outputs level, has them store that position marked as shared, and stays
 * there. Each share that the instance is assigned then runs as a job of its own, which begins at that position and has
 * its own keys in the outputs. So a share changes hands as any job restarts: its new owner fences the old one, and asks
 * the outputs where they stand. No row depends on the instances agreeing about who has what.
 */
#pragma once

#include <jansson.h>
#include <sys/queue.h>

#include "codec/base/error.h"

struct job;

/* A zeroed one has not joined. */
struct shares {
    LIST_HEAD(, job) running;
    json_t *assigned; /* their names; NULL unless it has joined */
    int64_t confirmed_at;
    json_t *source_counters; /* of the shares that have ended; or NULL */
};

#define FOR_EACH_SHARE(each, whole) \
    for (struct job * (each) = LIST_FIRST(&(whole)->shares.running); (each); (each) = LIST_NEXT(each, siblings))

/* Follows the placing of any job's outputs. Fails if they belong to a shared job and this is none. */
MUST_CHECK bool shares_admit_checkpoints(struct job *job, struct error *err);

/* What a whole or a share does once its outputs are level. */
void shares_plan(struct job *job);

/* Both give up the shares at once, and accept any job. */
void shares_leave(struct job *job);
void shares_free(struct job *job);

/* The identity of a share's source. The caller frees it. */
char *share_identity(const struct job *share, const char *of_whole);

/* Whether the share is known to be this instance's still. If not, it is woken when that has been found out. */
bool share_may_fence(struct job *share);
