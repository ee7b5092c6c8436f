/* An output's folder in the state folder: the spool, the record of the last commit, and the publisher that empties the
 * spool. All but the first two calls block. While the publisher runs, only store_write and store_commit may be called.
 */
#pragma once

#include "gateway/file_output/bundler.h"
#include "gateway/file_output/publisher.h"

struct store {
    struct publisher publisher; /* its owner's fields are set before store_init */

    /* As of the last commit. */
    struct spool_state state;
    char *checkpoint; /* or NULL */
    char *key;

    int lock;
    struct slots slots;
    struct spool_cursor cursor;
};

void store_init(struct store *store);
void store_free(struct store *store);

/* For a folder that no store has open. Sets `*target`, which the caller frees, if committed rows wait there for it. */
MUST_CHECK bool store_find_waiting_rows(const char *folder, char **target, struct error *err);

/* Waits for an earlier writer to leave, gives up what is not committed, and publishes the bundles that have ended. */
MUST_CHECK bool store_open(struct store *store, const char *key, struct error *err);

MUST_CHECK bool store_write(struct store *store, struct bytes frames, struct error *err);

/* Commits what has been written, which brings the spool to `state`. */
MUST_CHECK bool store_commit(struct store *store, const struct spool_state *state, const char *checkpoint,
                             struct error *err);

/* Gives up what is not committed, publishes all that is, and empties the spool. */
MUST_CHECK bool store_drain(struct store *store, struct error *err);
