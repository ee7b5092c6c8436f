/* Takes a SQL output through the engine's steps: one connection, and one transaction for each commit. */
#pragma once

#include <sys/queue.h>

#include "gateway/engine/sink.h"
#include "gateway/sql/positions.h"
#include "gateway/sql/sender.h"

struct sql_writer {
    struct sink base;
    struct sql_connection *connection;
    struct sql_position position;
    bool has_claimed;
    bool is_in_transaction;
    LIST_ENTRY(sql_writer) in_transaction;

    struct table_plan *plan;
    bool plan_is_current; /* the table was described in this transaction */
    json_t *warned;
    struct sender sender;
    struct timer *copy_timer; /* ends a COPY before the server's statement_timeout would */
    bool copy_is_overdue;

    const struct rows *unencoded; /* of the write that is not yet answered */
    bool owes_write;
    const char *checkpoint; /* of the commit that is not yet answered */

    /* A write is answered before the database has its rows, so that both work at once; a refusal then costs a replay.
     * In that and for a while after it, each answer waits for the database, and a refusal is traced to its row. */
    bool is_careful;
    int64_t careful_until;
    bool statement_was_refused; /* since the last commit */
};

void sql_writer_create(struct sink *base);
void sql_writer_destroy(struct sink *base);
void sql_writer_open(struct sink *base, const char *key);
void sql_writer_write(struct sink *base, const struct rows *rows);
void sql_writer_commit(struct sink *base, const char *checkpoint);
