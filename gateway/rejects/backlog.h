/* A job's rejects in all its files, and what has become of each since. The files belong to the user, who may edit
 * them, so the outcomes are kept apart, by key, in the state folder. All of this blocks, on any thread. */
#pragma once

#include "gateway/config/config.h"
#include "gateway/rejects/stored.h"

/* Copies what it needs of the configuration, and does no I/O. */
struct backlog *backlog_new(const struct job_config *job);
void backlog_free(struct backlog *backlog);

/* Reads the outcomes. Everything below needs them. */
MUST_CHECK bool backlog_load(struct backlog *backlog, struct error *err);

struct backlog_entry {
    const char *path;
    const struct stored_reject *reject;
    bool was_tried;
    /* Why the row is still owed: an array of objects with `output` (null is all of them), `column` and `reason`. It is
     * empty once the reject is cleared. */
    const json_t *refusals;
};

typedef bool backlog_entry_fn(const struct backlog_entry *entry, void *context, struct error *err);

/* Visits each reject once, a path at a time, its rotated files first. */
MUST_CHECK bool backlog_list(const struct backlog *backlog, backlog_entry_fn *visit, void *context, struct error *err);

/* The row has been given to `output` again, or to all if that is NULL. Clearing twice does no harm. */
void backlog_clear(struct backlog *backlog, const char *key, const char *output);

/* Follows backlog_clear: `output`, or all if that is NULL, refused the row again, as the new reject `why` says. */
void backlog_refuse(struct backlog *backlog, const char *key, const char *output, const struct stored_reject *why);

/* Makes the outcomes durable, all or none. The caller holds the lock on the state folder. */
MUST_CHECK bool backlog_save(const struct backlog *backlog, struct error *err);
