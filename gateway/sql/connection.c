#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

#include "gateway/core/blocking.h"
#include "gateway/core/loop.h"
#include "gateway/sql/driver.h"

static const int64_t longest_connect = 30 * SECOND;

static void forget_statements(struct sql_connection *connection)
{
    for (size_t i = 0; i < connection->count; i++)
        buffer_free(&connection->statements[i].result.rows);
    connection->count = 0;
    connection->has_run = false;
    arena_reset(&connection->arena);
}

static void free_connection(void *context)
{
    struct sql_connection *connection = context;
    forget_statements(connection);
    arena_free(&connection->arena);
    arena_free(&connection->lasting);
    buffer_free(&connection->outgoing);
    free(connection);
}

static void take_step(void *context)
{
    struct sql_connection *connection = context;
    connection->step(connection);
}

static void dispose(struct sql_connection *connection)
{
    connection->step = connection->options.driver->close;
    if (connection->options.driver->blocks) {
        blocking_call(take_step, free_connection, connection);
    } else {
        take_step(connection);
        free_connection(connection);
    }
}

void sql_close(struct sql_connection *connection)
{
    if (!connection)
        return;
    const struct sql_driver *driver = connection->options.driver;
    timer_free(connection->deadline);
    connection->is_closed = true;
    if (!connection->is_on_thread)
        dispose(connection);
    else if (driver->interrupt && connection->step != driver->connect)
        driver->interrupt(connection);
}

static void on_thread_done(void *context)
{
    struct sql_connection *connection = context;
    connection->is_on_thread = false;
    if (connection->is_closed)
        dispose(connection);
    else
        sql_step_done(connection);
}

void sql_note_progress(struct sql_connection *connection)
{
    timer_start(connection->deadline, connection->options.timeout);
}

static void start_step(struct sql_connection *connection, sql_step_fn *step)
{
    const struct sql_driver *driver = connection->options.driver;
    connection->step = step;
    connection->is_busy = true;
    connection->is_on_thread = driver->blocks || step == driver->connect;
    sql_note_progress(connection);
    if (connection->is_on_thread)
        blocking_call(take_step, on_thread_done, connection);
    else
        step(connection);
}

/* A driver's thread may still be writing to `fault`, so this one is apart. The owner closes the connection. */
static void on_deadline(void *context)
{
    struct sql_connection *connection = context;
    struct sql_fault fault = { BLAME_OUTAGE };
    error_transient(&fault.err, "%s: no answer for %g s (timeout)", connection->options.label,
                    (double)connection->options.timeout / SECOND);
    connection->done(connection->owner, &fault);
}

static bool prepare_session(struct sql_connection *connection)
{
    const struct sql_dialect *dialect = connection->dialect;
    sql_add_each(connection, dialect->session, COUNT_OF(dialect->session));
    if (connection->writes)
        sql_add_each(connection, dialect->writer_session, COUNT_OF(dialect->writer_session));
    if (connection->count)
        sql_run(connection, connection->done);
    return connection->count;
}

void sql_step_done(struct sql_connection *connection)
{
    const struct sql_driver *driver = connection->options.driver;
    if (!connection->has_failed && connection->step == driver->connect && prepare_session(connection))
        return;
    if (!connection->has_failed && connection->next + 1 < connection->count) {
        connection->next++;
        start_step(connection, driver->execute);
        return;
    }
    struct sql_fault fault = connection->fault;
    timer_stop(connection->deadline);
    connection->is_busy = false;
    if (connection->has_failed && fault.blame != BLAME_VALUES)
        error_wrap(&fault.err, "%s", connection->options.label);
    connection->done(connection->owner, connection->has_failed ? &fault : NULL);
}

struct sql_connection *sql_connect(const struct sql_options *options, bool writes, sql_done_fn *done, void *owner)
{
    struct sql_connection *connection = xcalloc(1, options->driver->size);
    *connection = (struct sql_connection){ *options, .writes = writes, .done = done, .owner = owner };
    struct sql_options *own = &connection->options;
    const char **texts[] = { &own->user_name, &own->password, &own->address, &own->database, &own->label };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = *texts[i] ? arena_copy(&connection->lasting, bytes_of(*texts[i])) : NULL;
    connection->deadline = timer_new(on_deadline, connection);
    start_step(connection, options->driver->connect);
    return connection;
}

int sql_connect_seconds(const struct sql_connection *connection)
{
    return (int)(MIN(connection->options.timeout, longest_connect) / SECOND);
}

struct sql_statement *sql_add(struct sql_connection *connection, enum statement_kind kind, const char *text)
{
    if (connection->has_run)
        forget_statements(connection);
    if (connection->count == SQL_MAX_STATEMENTS)
        abort();
    struct sql_statement *statement = &connection->statements[connection->count++];
    *statement = (struct sql_statement){ kind, text ? arena_copy(&connection->arena, bytes_of(text)) : NULL };
    return statement;
}

void sql_add_each(struct sql_connection *connection, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (texts[i])
            sql_add(connection, STATEMENT_PLAIN, texts[i]);
}

void sql_set_columns(struct sql_connection *connection, struct sql_statement *statement,
                     const struct sql_column *columns, size_t count)
{
    statement->columns =
        memcpy(arena_calloc(&connection->arena, count, sizeof *columns), columns, count * sizeof *columns);
    statement->column_count = count;
}

void sql_bind_texts(struct sql_connection *connection, struct sql_statement *statement, const char *const *texts,
                    size_t count)
{
    struct sql_column *columns = arena_calloc(&connection->arena, count, sizeof *columns);
    struct buffer row = { 0 };
    put_be16(&row, (int16_t)count);
    for (size_t i = 0; i < count; i++) {
        columns[i].type.kind = TYPE_RSTRING;
        sql_add_field(&row, texts[i] ? bytes_of(texts[i]) : (struct bytes){ 0 });
    }
    statement->parameters = (struct bytes){ arena_copy(&connection->arena, buffer_bytes(&row)), row.size };
    statement->columns = columns;
    statement->column_count = count;
    buffer_free(&row);
}

void sql_run(struct sql_connection *connection, sql_done_fn *done)
{
    connection->done = done;
    connection->has_run = true;
    connection->has_failed = false;
    connection->next = 0;
    start_step(connection, connection->options.driver->execute);
}

void sql_fetch(struct sql_connection *connection, sql_done_fn *done)
{
    struct sql_result *result = sql_result(connection, 0);
    result->rows.size = result->row_count = 0;
    connection->done = done;
    start_step(connection, connection->options.driver->fetch);
}

const char *sql_first_text(struct sql_connection *connection, const struct sql_result *result, size_t index)
{
    struct bytes field = result->row_count ? sql_field_at(result->rows.data, index) : (struct bytes){ 0 };
    return field.data ? arena_copy(&connection->arena, field) : NULL;
}

bool sql_fail(struct sql_connection *connection, enum sql_blame blame, const char *format, ...)
{
    if (connection->has_failed)
        return false;
    connection->has_failed = true;
    connection->fault = (struct sql_fault){ blame, { .transient = blame == BLAME_OUTAGE } };
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(connection->fault.err.text, sizeof connection->fault.err.text, format, arguments);
    va_end(arguments);
    return false;
}

enum sql_blame sql_blame_of_state(const char *sqlstate)
{
    static const struct {
        const char *prefix;
        enum sql_blame blame;
    } states[] = {
        { "2200H", BLAME_OUTAGE }, /* a sequence has run out */
        { "22", BLAME_VALUES },    /* a data exception */
        { "23", BLAME_VALUES },    /* a constraint */
        { "44", BLAME_VALUES },    /* a view's check option */
        { "45", BLAME_VALUES },    /* a trigger's SIGNAL */
        { "P0", BLAME_VALUES },    /* a trigger's RAISE, ASSERT or STRICT */
        { "54", BLAME_VALUES },    /* too large for an index, or nested too deep */
        { "42501", BLAME_OUTAGE }, /* a permission */
        { "42P01", BLAME_NO_TABLE }, { "42S02", BLAME_NO_TABLE }, { "42704", BLAME_NO_TABLE },
        { "42", BLAME_STATEMENT },   { "0A", BLAME_STATEMENT },   { "21", BLAME_STATEMENT },
        { "3D", BLAME_STATEMENT },   { "3F", BLAME_STATEMENT },   { "07", BLAME_STATEMENT },
        { "IM", BLAME_SETUP }, /* ODBC's driver manager */
    };
    for (size_t i = 0; i < COUNT_OF(states); i++)
        if (has_prefix(sqlstate, states[i].prefix))
            return states[i].blame;
    return BLAME_OUTAGE;
}
