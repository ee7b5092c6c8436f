/* One connection to a database, whatever its driver. Statements are added, and then run in order up to the first that
 * fails. The connection owns all that a run uses, so it can be closed while a driver's thread is still busy. */
#pragma once

#include "gateway/sql/column.h"
#include "gateway/sql/dialect.h"
#include "gateway/sql/options.h"

enum { SQL_MAX_STATEMENTS = 12 };

/* The application_name of a PostgreSQL connection that does not write. */
#define SQL_READER_NAME "wavegate source"

enum sql_blame {
    BLAME_OUTAGE,    /* anything that is not below: a lost connection, a deadlock, a full disk, a missing permission */
    BLAME_VALUES,    /* the database refuses a row */
    BLAME_STATEMENT, /* or what is asked of it */
    BLAME_NO_TABLE,
    BLAME_SETUP, /* no attempt to connect can succeed */
};

/* `err` is transient for an outage. */
struct sql_fault {
    enum sql_blame blame;
    struct error err;
};

enum statement_kind {
    STATEMENT_PLAIN,  /* run once for each row of `parameters`, or once if there are none */
    STATEMENT_STREAM, /* a query whose rows come through sql_fetch; on PostgreSQL, with no parameters */
    STATEMENT_COPY,   /* PostgreSQL: `parameters` are the rows of a COPY */
    STATEMENT_ARRAYS, /* PostgreSQL: run once, with each column of `parameters` as an array */
    STATEMENT_BEGIN,  /* these three have no text */
    STATEMENT_COMMIT,
    STATEMENT_ROLL_BACK,
};

struct sql_result {
    struct sql_column *columns; /* not known for a stream on PostgreSQL */
    size_t column_count;
    struct buffer rows;
    size_t row_count;
    int64_t changed; /* by the last execution */
    bool has_more;   /* of a stream */
};

struct sql_statement {
    enum statement_kind kind;
    const char *text;
    struct bytes parameters;          /* rows, in the connection's `arena` or `outgoing` */
    const struct sql_column *columns; /* of those rows, in `arena` */
    size_t column_count;
    const char *if_unchanged; /* ODBC: follows, for each row with which `text` changed nothing */
    const char *for_deletes;  /* takes the rows whose count is negative: they have only that many last columns */
    bool stays_open;          /* a COPY, which the next statement must then be too: it only adds its rows */
    struct sql_result result;
};

/* `fault` is NULL on success. The connection may be closed or run again from here. */
typedef void sql_done_fn(void *owner, const struct sql_fault *fault);

/* The first member of each driver's own struct. Its owner leaves it alone while it `is_busy`. */
struct sql_connection {
    struct sql_options options;
    const struct sql_dialect *dialect; /* known once connected */
    bool writes;
    bool is_busy;

    struct sql_statement statements[SQL_MAX_STATEMENTS]; /* of the last run, until the next is added */
    size_t count;
    struct arena arena; /* likewise */
    struct buffer outgoing;

    /* The rest is for connection.c and the drivers. */
    size_t next;
    size_t fetch_rows;
    bool has_run, has_failed, is_on_thread, is_closed;
    struct sql_fault fault;
    void (*step)(struct sql_connection *connection);
    struct timer *deadline;
    struct arena lasting;
    sql_done_fn *done;
    void *owner;
};

/* Connects and prepares the session. Only a connection that `writes` creates a missing SQLite file. */
struct sql_connection *sql_connect(const struct sql_options *options, bool writes, sql_done_fn *done, void *owner);

/* Gives up what is not committed; no callback follows. Accepts NULL. */
void sql_close(struct sql_connection *connection);

/* The text is copied. */
struct sql_statement *sql_add(struct sql_connection *connection, enum statement_kind kind, const char *text);

/* Adds a plain statement for each text that is not NULL. */
void sql_add_each(struct sql_connection *connection, const char *const *texts, size_t count);

/* Sets what the fields of `parameters` are. The columns are copied. */
void sql_set_columns(struct sql_connection *connection, struct sql_statement *statement,
                     const struct sql_column *columns, size_t count);

/* Gives a statement one row of text parameters; a NULL one is null. */
void sql_bind_texts(struct sql_connection *connection, struct sql_statement *statement, const char *const *texts,
                    size_t count);

/* `done` never comes from within the call. A stream must be last, and gives its first `fetch_rows` rows or so. */
void sql_run(struct sql_connection *connection, sql_done_fn *done);

/* Replaces the rows of a stream that has more with the next: at most `fetch_rows`, and none past SQL_FETCH_BYTES. */
void sql_fetch(struct sql_connection *connection, sql_done_fn *done);
#define SQL_FETCH_BYTES (128 * KIB)

/* Counting back from the last statement, which is 0. */
static inline struct sql_result *sql_result(struct sql_connection *connection, size_t from_last)
{
    return &connection->statements[connection->count - 1 - from_last].result;
}

/* A field of the first row, as text in the connection's arena; or NULL if it is null or there is no row. */
const char *sql_first_text(struct sql_connection *connection, const struct sql_result *result, size_t index);
