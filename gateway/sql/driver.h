/* What connection.c asks of a driver. Each operation ends well unless it calls sql_fail. */
#pragma once

#include "gateway/sql/connection.h"

typedef void sql_step_fn(struct sql_connection *connection);

struct sql_driver {
    size_t size;
    /* Whether `execute`, `fetch` and `close` block, as `connect` always does, and so run on another thread. If not, the
     * first two call sql_step_done on a later turn of the loop. */
    bool blocks;
    sql_step_fn *connect; /* sets the dialect */
    sql_step_fn *execute; /* the current statement */
    sql_step_fn *fetch;
    sql_step_fn *interrupt; /* optional: from the loop, hastens the end of what another thread is executing */
    sql_step_fn *close;
};

extern const struct sql_driver sql_postgres_driver, sql_sqlite_driver, sql_odbc_driver;

static inline struct sql_statement *sql_current(struct sql_connection *connection)
{
    return &connection->statements[connection->next];
}

/* The columns of a row of parameters with that count of fields. */
static inline const struct sql_column *sql_parameter_columns(const struct sql_statement *statement, int count)
{
    return statement->columns + statement->column_count - abs(count);
}

static inline const char *sql_text_for_row(const struct sql_statement *statement, int count)
{
    return count < 0 ? statement->for_deletes : statement->text;
}

/* Whether the current statement's result should take another row now. */
static inline bool sql_wants_row(struct sql_connection *connection)
{
    const struct sql_statement *statement = sql_current(connection);
    return statement->kind != STATEMENT_STREAM ||
           (statement->result.row_count < connection->fetch_rows && statement->result.rows.size < SQL_FETCH_BYTES);
}

/* For a database that takes the start and the end of a transaction as text too. */
static inline const char *sql_text_of(const struct sql_statement *statement, const char *begin)
{
    if (statement->text)
        return statement->text;
    return statement->kind == STATEMENT_BEGIN ? begin : statement->kind == STATEMENT_COMMIT ? "COMMIT" : "ROLLBACK";
}

/* Seconds, for a library's own limit on connecting. */
int sql_connect_seconds(const struct sql_connection *connection);

/* Only the first failure of a run counts. Returns false. */
bool sql_fail(struct sql_connection *connection, enum sql_blame blame, const char *format, ...) PRINTF_LIKE(3);

enum sql_blame sql_blame_of_state(const char *sqlstate);

/* `function` is the one in the server that reported it, or NULL. */
enum sql_blame sql_blame_in_postgres(const char *sqlstate, const char *function);

void sql_step_done(struct sql_connection *connection);

/* The deadline starts anew. */
void sql_note_progress(struct sql_connection *connection);
