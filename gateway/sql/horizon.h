/* How far a poller may read without passing a row that has yet to commit.
 *
 * A row with a lower id than one that was sighted belongs to a transaction that was open at that moment. So the id is
 * safe once those transactions have ended, which PostgreSQL can tell; elsewhere, once poll_lag has passed. */
#pragma once

#include <jansson.h>

#include "gateway/sql/connection.h"

enum { HORIZON_SIGHTINGS = 64 };

/* A zeroed horizon is ready. */
struct horizon {
    json_t *safe; /* an id, or NULL */
    struct {
        json_t *id;
        int64_t time;
    } sightings[HORIZON_SIGHTINGS + 2]; /* the oldest first */
    size_t count;
};

/* Takes the reference to the highest id that is visible now. */
void horizon_sight(struct horizon *horizon, json_t *id, int64_t lag);

/* The highest id that was sighted `lag` ago, which the caller then owns; or NULL. */
json_t *horizon_take_aged(struct horizon *horizon, int64_t lag);

/* When the next will have aged, or FOREVER. */
int64_t horizon_next_time(const struct horizon *horizon, int64_t lag);

void horizon_free(struct horizon *horizon);

/* Adds PostgreSQL's list of the open transactions that are among `earlier` ones, or of all if that is NULL. The result
 * has the list, null if it is empty, the process of one of them, and a field that is null except on a standby.
 * With `only_writers` it leaves out those that have neither written to a table nor drawn from a sequence. */
void horizon_ask_for_transactions(struct sql_connection *connection, const char *earlier, bool only_writers);
