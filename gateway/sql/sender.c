#include "gateway/sql/sender.h"

#include <sys/param.h>

static const size_t chunk_size = 512 * KIB;
static const size_t poured_size = 64 * KIB;
static const size_t chunk_rows = 16384;

bool sender_add(struct sender *sender, struct table_plan *plan, const struct row *row, struct error *err)
{
    struct chunk *chunk = &sender->filling;
    if (!table_plan_encode(plan, row, &sender->bytes, err))
        return false;
    if (chunk->count == chunk->capacity) {
        chunk->capacity += chunk->capacity + 64;
        chunk->rows = xrealloc(chunk->rows, chunk->capacity, sizeof *chunk->rows);
    }
    chunk->rows[chunk->count++] = (struct chunk_row){ row, sender->bytes.size };
    chunk->has_deletes |= row->kind == ROW_DELETE;
    return true;
}

bool sender_is_full(const struct sender *sender)
{
    return sender->bytes.size >= chunk_size || sender->filling.count >= chunk_rows;
}

bool sender_can_pour(const struct sender *sender, const struct table_plan *plan)
{
    return sender->bytes.size >= poured_size && plan->in_bulk.kind == STATEMENT_COPY;
}

bool sender_is_empty(const struct sender *sender)
{
    return !sender->filling.count && !sender_is_started(sender);
}

static void take_next_chunk(struct sender *sender, struct sql_connection *connection)
{
    struct chunk spare = { sender->sending.rows, .capacity = sender->sending.capacity };
    struct buffer spare_bytes = connection->outgoing;
    spare_bytes.size = sender->sent = 0;
    sender->sending = sender->filling;
    connection->outgoing = sender->bytes;
    sender->filling = spare;
    sender->bytes = spare_bytes;
}

void sender_tidy(struct sender *sender, struct sql_connection *connection)
{
    const struct sql_dialect *dialect = connection->dialect;
    if (sender->must_roll_back)
        sql_add_each(connection, (const char *[]){ dialect->roll_back_to_savepoint, dialect->release_savepoint }, 2);
    if (sender->copy_is_open)
        sql_add(connection, STATEMENT_COPY, NULL);
    sender->must_roll_back = sender->copy_is_open = false;
}

void sender_pour(struct sender *sender, const struct table_plan *plan, struct sql_connection *connection)
{
    take_next_chunk(sender, connection);
    sender->trying = sender->sending.count;
    struct sql_statement *statement =
        table_plan_apply(plan, connection, buffer_bytes(&connection->outgoing), sender->sending.has_deletes);
    statement->stays_open = sender->copy_is_open = statement->kind == STATEMENT_COPY;
}

void sender_try(struct sender *sender, const struct table_plan *plan, struct sql_connection *connection)
{
    if (!sender_is_started(sender))
        take_next_chunk(sender, connection);
    size_t left = sender->sending.count - sender->sent;
    sender->trying = sender->stride ? MIN(sender->stride, left) : left;
    size_t start = sender->sent ? sender->sending.rows[sender->sent - 1].end : 0;
    size_t end = sender->sending.rows[sender->sent + sender->trying - 1].end;

    if (sender->must_roll_back) /* which leaves the savepoint standing */
        sql_add(connection, STATEMENT_PLAIN, connection->dialect->roll_back_to_savepoint);
    else
        sql_add(connection, STATEMENT_PLAIN, connection->dialect->savepoint);
    sender->must_roll_back = false;
    table_plan_apply(plan, connection, (struct bytes){ connection->outgoing.data + start, end - start },
                     sender->sending.has_deletes);
    sql_add_each(connection, &connection->dialect->release_savepoint, 1);
}

void sender_accepted(struct sender *sender, struct sql_connection *connection)
{
    sender->sent += sender->trying;
    if (!sender_is_started(sender) && connection->outgoing.size > SENDER_LARGE_CHUNK)
        buffer_free(&connection->outgoing);
    if (sender->trying == sender->stride)
        sender->stride = sender->stride < chunk_rows ? sender->stride + (sender->stride + 1) / 2 : 0;
}

const struct chunk_row *sender_refused(struct sender *sender)
{
    sender->must_roll_back = true;
    sender->stride = (sender->trying + 1) / 2;
    return sender->trying == 1 ? &sender->sending.rows[sender->sent++] : NULL;
}

void sender_free(struct sender *sender)
{
    free(sender->filling.rows);
    free(sender->sending.rows);
    buffer_free(&sender->bytes);
    *sender = (struct sender){ 0 };
}
