/* Sends encoded rows inside an open transaction, a chunk at a time, while the next chunk fills.
 *
 * Rows are poured in, with no way back but that of the transaction; or they are tried, each stretch under a savepoint.
 * One that is refused is halved until it is a single row, and stretches grow again as they succeed, so that even a
 * chunk of nothing but bad rows takes linear time. */
#pragma once

#include "gateway/sql/table_plan.h"

/* Only a large row makes a chunk of this size. */
#define SENDER_LARGE_CHUNK (2 * MIB)

struct chunk_row {
    const struct row *row; /* only for as long as it is borrowed */
    size_t end;            /* of its bytes */
};

struct chunk {
    struct chunk_row *rows;
    size_t count, capacity;
    bool has_deletes;
};

/* A zeroed sender is ready. */
struct sender {
    struct chunk filling, sending;
    struct buffer bytes; /* of `filling`; those of `sending` are the connection's `outgoing` */
    size_t sent;         /* rows of `sending` that are settled */
    size_t trying;       /* rows after those, now with the database */
    size_t stride;
    bool must_roll_back;
    bool copy_is_open;
};

MUST_CHECK bool sender_add(struct sender *sender, struct table_plan *plan, const struct row *row, struct error *err);

/* Whether enough has gathered to be worth a statement. */
bool sender_is_full(const struct sender *sender);

/* Or to be worth pouring, which takes less for a COPY. */
bool sender_can_pour(const struct sender *sender, const struct table_plan *plan);

/* Whether a chunk is partly sent. */
static inline bool sender_is_started(const struct sender *sender)
{
    return sender->sent < sender->sending.count;
}

bool sender_is_empty(const struct sender *sender);

/* Each adds the statements for the next stretch. The sender must not be empty. A COPY that is poured stays open, so
 * that the server never waits for a round trip; it may report a refusal only after sender_tidy. */
void sender_pour(struct sender *sender, const struct table_plan *plan, struct sql_connection *connection);
void sender_try(struct sender *sender, const struct table_plan *plan, struct sql_connection *connection);

/* Each tells how that stretch ended. After a refusal, the result is the row at fault if that is now known. */
void sender_accepted(struct sender *sender, struct sql_connection *connection);
const struct chunk_row *sender_refused(struct sender *sender);

/* Adds what must come before any other statement of the transaction. */
void sender_tidy(struct sender *sender, struct sql_connection *connection);

/* Leaves it empty and ready. */
void sender_free(struct sender *sender);
