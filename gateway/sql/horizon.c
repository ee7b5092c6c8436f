#include "gateway/sql/horizon.h"

#include "gateway/core/loop.h"

void horizon_sight(struct horizon *horizon, json_t *id, int64_t lag)
{
    int64_t now = loop_now();
    if (horizon->count == COUNT_OF(horizon->sightings) ||
        (horizon->count && now - horizon->sightings[horizon->count - 1].time < lag / HORIZON_SIGHTINGS)) {
        json_decref(id);
        return;
    }
    horizon->sightings[horizon->count].id = id;
    horizon->sightings[horizon->count++].time = now;
}

int64_t horizon_next_time(const struct horizon *horizon, int64_t lag)
{
    return horizon->count ? horizon->sightings[0].time + lag : FOREVER;
}

json_t *horizon_take_aged(struct horizon *horizon, int64_t lag)
{
    json_t *id = NULL;
    while (horizon_next_time(horizon, lag) <= loop_now()) {
        json_decref(id);
        id = horizon->sightings[0].id;
        memmove(horizon->sightings, horizon->sightings + 1, --horizon->count * sizeof *horizon->sightings);
    }
    return id;
}

void horizon_free(struct horizon *horizon)
{
    json_decref(horizon_take_aged(horizon, 0));
    json_decref(horizon->safe);
    horizon->safe = NULL;
}

/* Each holds a lock on its virtual id from its start, before it has written anything, and on its real id for as long
 * as it is prepared. Maintenance has no user, and other pollers write nothing. */
void horizon_ask_for_transactions(struct sql_connection *connection, const char *earlier, bool only_writers)
{
    static const char query[] =
        "SELECT string_agg(id, ','), min(pid)::text, nullif(pg_is_in_recovery(), false)::text"
        " FROM (SELECT coalesce(virtualxid, transactionid::text) AS id, virtualtransaction, pid"
        " FROM pg_locks LEFT JOIN pg_stat_activity USING (pid)"
        " WHERE locktype IN ('virtualxid', 'transactionid') AND mode = 'ExclusiveLock' AND granted AND (pid IS NULL"
        " OR datname = current_database() AND usesysid IS NOT NULL AND application_name <> '" SQL_READER_NAME "')) open"
        " WHERE ($1::text IS NULL OR ARRAY[id, virtualtransaction] && string_to_array($1::text, ','))"
        " AND (NOT $2::text::boolean OR virtualtransaction IN (SELECT virtualtransaction FROM pg_locks"
        " JOIN pg_database d ON d.oid = database WHERE datname = current_database() AND mode = 'RowExclusiveLock'))";
    const char *parameters[] = { earlier, only_writers ? "true" : "false" };
    sql_bind_texts(connection, sql_add(connection, STATEMENT_PLAIN, query), parameters, COUNT_OF(parameters));
}
