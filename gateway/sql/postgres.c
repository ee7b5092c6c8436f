/* PostgreSQL through libpq. Only connecting blocks, since it looks names up; the rest runs on the loop. */
#include <libpq-fe.h>
#include <stdio.h>
#include <sys/param.h>

#include "gateway/core/loop.h"
#include "gateway/sql/driver.h"
#include "gateway/sql/postgres_forms.h"

enum { TEXT_FORMAT, BINARY_FORMAT };

static const char copy_header[19] = "PGCOPY\n\377\r\n";
static const char copy_trailer[2] = "\377\377";
static const size_t copy_piece = 128 * KIB; /* libpq would take any amount into its own memory */

enum stage { STAGE_RESULTS, STAGE_COPY_IN, STAGE_COPY_OUT };
enum progress { PROGRESS_MORE, PROGRESS_WAIT, PROGRESS_DONE };

struct postgres {
    struct sql_connection base;
    PGconn *client;
    struct event *ready;
    enum stage stage;
    bool is_pipelined;
    bool awaits_copy_header;
    struct bytes uncopied;
    struct buffer scratch;
};

/* The arrays that libpq takes for one execution. */
struct arguments {
    Oid *types;
    const char **values;
    int *sizes, *formats;
};

static struct postgres *postgres_of(struct sql_connection *base)
{
    return CONTAINER_OF(base, struct postgres, base);
}

static enum progress fail_connection(struct postgres *postgres)
{
    const char *message = PQerrorMessage(postgres->client);
    sql_fail(&postgres->base, BLAME_OUTAGE, "%.*s", (int)strcspn(message, "\n"), message);
    return PROGRESS_DONE;
}

static void ignore_notice(void *context, const PGresult *notice)
{
}

static void connect_postgres(struct sql_connection *base)
{
    const struct sql_options *options = &base->options;
    char seconds[16];
    snprintf(seconds, sizeof seconds, "%d", sql_connect_seconds(base));
    /* The URL overrules what stands before it. */
    const char *keys[] = { "connect_timeout", "keepalives_idle", "dbname",           "dbname", "user",
                           "password",        "client_encoding", "application_name", NULL };
    const char *values[] = { seconds,
                             "60",
                             options->address,
                             options->database,
                             options->user_name,
                             options->password,
                             "UTF8",
                             base->writes ? "wavegate" : SQL_READER_NAME };
    struct postgres *postgres = postgres_of(base);
    postgres->client = allocated(PQconnectdbParams(keys, values, true));
    base->dialect = &sql_postgres_dialect;
    PQsetNoticeReceiver(postgres->client, ignore_notice, NULL);
    if (PQstatus(postgres->client) != CONNECTION_OK || PQsetnonblocking(postgres->client, true) != 0)
        fail_connection(postgres);
}

enum sql_blame sql_blame_in_postgres(const char *sqlstate, const char *function)
{
    /* These report a server that has run out of ids or of room in the class that also has oversized values. */
    static const char *const exhausted[] = { "GetNewTransactionId", "GetNewMultiXactId", "mdextend" };
    static const char own_classes[] = "08 22 25 28 40 42 53 55 57 58 XX";
    for (size_t i = 0; function && i < COUNT_OF(exhausted); i++)
        if (strcmp(function, exhausted[i]) == 0)
            return BLAME_OUTAGE;
    bool is_users_own =
        function && strcmp(function, "exec_stmt_raise") == 0 && !memmem(own_classes, sizeof own_classes, sqlstate, 2);
    return is_users_own ? BLAME_VALUES : sql_blame_of_state(sqlstate);
}

static void note_refusal(struct postgres *postgres, const PGresult *result)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    const char *column = PQresultErrorField(result, PG_DIAG_COLUMN_NAME);
    if (!state) {
        fail_connection(postgres);
    } else if (!postgres->base.has_failed) {
        enum sql_blame blame = sql_blame_in_postgres(state, PQresultErrorField(result, PG_DIAG_SOURCE_FUNCTION));
        sql_fail(&postgres->base, blame, "%.300s (SQLSTATE %s)%s%s",
                 PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY), state, detail ? ": " : "", detail ? detail : "");
        if (column)
            error_in_column(&postgres->base.fault.err, column);
    }
}

static void take_rows(struct sql_connection *base, const PGresult *rows, struct sql_result *result)
{
    int count = PQnfields(rows);
    result->column_count = (size_t)count;
    result->columns = arena_calloc(&base->arena, result->column_count, sizeof *result->columns);
    for (int i = 0; i < count; i++) {
        result->columns[i] = postgres_column(PQftype(rows, i), PQfmod(rows, i), &base->arena);
        result->columns[i].name = arena_copy(&base->arena, bytes_of(PQfname(rows, i)));
    }
    for (int row = 0; row < PQntuples(rows); row++, result->row_count++) {
        put_be16(&result->rows, (int16_t)count);
        for (int i = 0; i < count; i++) {
            struct bytes field = { PQgetvalue(rows, row, i), (size_t)PQgetlength(rows, row, i) };
            sql_add_field(&result->rows, PQgetisnull(rows, row, i) ? (struct bytes){ 0 } : field);
        }
    }
}

static enum progress take_result(struct postgres *postgres, PGresult *result)
{
    struct sql_statement *statement = sql_current(&postgres->base);
    switch (PQresultStatus(result)) {
    case PGRES_COMMAND_OK:
        statement->result.changed = strtoll(PQcmdTuples(result), NULL, 10);
        if (statement->kind == STATEMENT_COMMIT && strcmp(PQcmdStatus(result), "COMMIT") != 0)
            sql_fail(&postgres->base, BLAME_OUTAGE, "the transaction was rolled back");
        return PROGRESS_MORE;
    case PGRES_TUPLES_OK:
        take_rows(&postgres->base, result, &statement->result);
        return PROGRESS_MORE;
    case PGRES_COPY_IN:
        postgres->stage = STAGE_COPY_IN;
        postgres->uncopied = statement->parameters;
        return PQputCopyData(postgres->client, copy_header, sizeof copy_header) == 1 ? PROGRESS_MORE
                                                                                     : fail_connection(postgres);
    case PGRES_COPY_OUT:
        postgres->stage = STAGE_COPY_OUT;
        postgres->awaits_copy_header = statement->result.has_more = true;
        return PROGRESS_MORE;
    case PGRES_PIPELINE_SYNC:
        return PQexitPipelineMode(postgres->client) ? PROGRESS_DONE : fail_connection(postgres);
    case PGRES_PIPELINE_ABORTED:
        return PROGRESS_MORE;
    default:
        note_refusal(postgres, result);
        return postgres->base.fault.blame == BLAME_OUTAGE ? PROGRESS_DONE : PROGRESS_MORE;
    }
}

static enum progress read_result(struct postgres *postgres)
{
    if (PQisBusy(postgres->client))
        return PROGRESS_WAIT;
    PGresult *result = PQgetResult(postgres->client);
    if (!result && PQstatus(postgres->client) != CONNECTION_OK)
        return fail_connection(postgres);
    if (!result)
        return postgres->is_pipelined ? PROGRESS_MORE : PROGRESS_DONE;
    enum progress progress = take_result(postgres, result);
    PQclear(result);
    return progress;
}

static enum progress copy_in(struct postgres *postgres)
{
    PGconn *client = postgres->client;
    if (PQflush(client) != 0)
        return PROGRESS_WAIT;
    size_t size = MIN(postgres->uncopied.size, copy_piece);
    if (!size && sql_current(&postgres->base)->stays_open)
        return PROGRESS_DONE;
    bool is_queued =
        size ? PQputCopyData(client, postgres->uncopied.data, (int)size) == 1
             : PQputCopyData(client, copy_trailer, sizeof copy_trailer) == 1 && PQputCopyEnd(client, NULL) == 1;
    postgres->uncopied = bytes_after(postgres->uncopied, size);
    if (!size || !is_queued) /* the result says why the server has ended the COPY */
        postgres->stage = STAGE_RESULTS;
    return PROGRESS_MORE;
}

static enum progress copy_out(struct postgres *postgres)
{
    struct sql_result *result = &sql_current(&postgres->base)->result;
    while (sql_wants_row(&postgres->base)) {
        char *data;
        int size = PQgetCopyData(postgres->client, &data, true);
        if (size == 0)
            return result->row_count ? PROGRESS_DONE : PROGRESS_WAIT;
        if (size < 0) {
            postgres->stage = STAGE_RESULTS;
            result->has_more = false;
            return size == -1 ? PROGRESS_MORE : fail_connection(postgres);
        }
        struct bytes row =
            bytes_after((struct bytes){ data, (size_t)size }, postgres->awaits_copy_header ? sizeof copy_header : 0);
        postgres->awaits_copy_header = false;
        if (!bytes_equal(row, (struct bytes){ copy_trailer, sizeof copy_trailer })) {
            buffer_append(&result->rows, row.data, row.size);
            result->row_count++;
        }
        PQfreemem(data);
    }
    return PROGRESS_DONE;
}

static enum progress make_progress(struct postgres *postgres)
{
    enum progress progress = PROGRESS_MORE;
    while (progress == PROGRESS_MORE)
        progress = postgres->stage == STAGE_RESULTS   ? read_result(postgres)
                   : postgres->stage == STAGE_COPY_IN ? copy_in(postgres)
                                                      : copy_out(postgres);
    return progress;
}

static void on_ready(evutil_socket_t unused, short events, void *context)
{
    struct postgres *postgres = context;
    PGconn *client = postgres->client;
    /* What has arrived comes first: a paused stream must not draw ever more into libpq's memory. */
    enum progress progress = postgres->base.has_failed && postgres->base.fault.blame == BLAME_OUTAGE
                                 ? PROGRESS_DONE
                                 : make_progress(postgres);
    if (progress == PROGRESS_WAIT)
        progress = PQconsumeInput(client) ? make_progress(postgres) : fail_connection(postgres);
    int unsent = progress == PROGRESS_WAIT ? PQflush(client) : 0;
    if (unsent < 0)
        progress = fail_connection(postgres);
    if (progress == PROGRESS_DONE) {
        sql_step_done(&postgres->base);
        return;
    }
    sql_note_progress(&postgres->base);
    short awaited = unsent || postgres->stage == STAGE_COPY_IN ? EV_READ | EV_WRITE : EV_READ;
    event_assign(postgres->ready, loop_base(), PQsocket(client), awaited, on_ready, postgres);
    event_add(postgres->ready, NULL);
}

static void carry_on(struct sql_connection *base)
{
    struct postgres *postgres = postgres_of(base);
    if (!postgres->ready)
        postgres->ready = allocated(event_new(loop_base(), -1, 0, on_ready, postgres));
    event_active(postgres->ready, 0, 0);
}

static struct arguments new_arguments(struct arena *arena, size_t count)
{
    return (struct arguments){ arena_calloc(arena, count, sizeof(Oid)),
                               (const char **)arena_calloc(arena, count, sizeof(char *)),
                               arena_calloc(arena, count, sizeof(int)), arena_calloc(arena, count, sizeof(int)) };
}

/* The statement is prepared again wherever deletes and other rows take turns. */
static bool send_each_row(struct postgres *postgres, const struct sql_statement *statement)
{
    struct arena *arena = &postgres->base.arena;
    struct arguments arguments = new_arguments(arena, statement->column_count);
    const char *prepared = NULL;
    bool is_sent = true;
    for (const char *at = statement->parameters.data;
         is_sent && at < statement->parameters.data + statement->parameters.size;) {
        int count = sql_next_count(&at);
        const struct sql_column *columns = sql_parameter_columns(statement, count);
        for (int i = 0; i < abs(count); i++) {
            struct bytes field = sql_next_field(&at);
            arguments.types[i] = columns[i].binary ? (Oid)columns[i].native_type : 0;
            arguments.formats[i] = columns[i].binary ? BINARY_FORMAT : TEXT_FORMAT;
            arguments.values[i] = columns[i].binary || !field.data ? field.data : arena_copy(arena, field);
            arguments.sizes[i] = (int)field.size;
        }
        if (prepared != sql_text_for_row(statement, count)) {
            prepared = sql_text_for_row(statement, count);
            is_sent = PQsendPrepare(postgres->client, "", prepared, abs(count), arguments.types);
        }
        is_sent = is_sent && PQsendQueryPrepared(postgres->client, "", abs(count), arguments.values, arguments.sizes,
                                                 arguments.formats, BINARY_FORMAT);
    }
    return is_sent;
}

static bool send_arrays(struct postgres *postgres, const struct sql_statement *statement)
{
    struct arena *arena = &postgres->base.arena;
    struct arguments arguments = new_arguments(arena, statement->column_count);
    struct buffer *arrays = &postgres->scratch;
    const char *end = statement->parameters.data + statement->parameters.size;
    size_t row_count = 0;
    for (const char *at = statement->parameters.data; at < end; row_count++)
        sql_next_row(&at);
    const char **cursors = (const char **)arena_calloc(arena, row_count, sizeof *cursors);
    const char *at = statement->parameters.data;
    for (size_t row = 0; row < row_count; row++)
        cursors[row] = sql_next_row(&at).data + sizeof(int16_t);

    for (size_t i = 0; i < statement->column_count; i++) {
        arrays->size = 0;
        postgres_begin_array(statement->columns[i].binary, row_count, arrays);
        for (size_t row = 0; row < row_count; row++)
            sql_add_field(arrays, sql_next_field(&cursors[row]));
        arguments.types[i] = statement->columns[i].binary->array_oid;
        arguments.formats[i] = BINARY_FORMAT;
        arguments.values[i] = arena_copy(arena, buffer_bytes(arrays));
        arguments.sizes[i] = (int)arrays->size;
    }
    return PQsendQueryParams(postgres->client, statement->text, (int)statement->column_count, arguments.types,
                             arguments.values, arguments.sizes, arguments.formats, BINARY_FORMAT);
}

static bool send_statement(struct postgres *postgres, const struct sql_statement *statement)
{
    PGconn *client = postgres->client;
    postgres->is_pipelined = statement->kind == STATEMENT_PLAIN && statement->parameters.size;
    if (postgres->is_pipelined)
        return PQenterPipelineMode(client) && send_each_row(postgres, statement) && PQpipelineSync(client);
    if (statement->kind == STATEMENT_ARRAYS)
        return send_arrays(postgres, statement);
    const char *text = sql_text_of(statement, "BEGIN");
    if (statement->kind == STATEMENT_STREAM)
        text = arena_format(&postgres->base.arena, "COPY (%s) TO STDOUT (FORMAT binary)", text);
    return PQsendQueryParams(client, text, 0, NULL, NULL, NULL, NULL, BINARY_FORMAT);
}

static void execute(struct sql_connection *base)
{
    struct postgres *postgres = postgres_of(base);
    if (postgres->stage == STAGE_COPY_IN) {
        postgres->uncopied = sql_current(base)->parameters;
    } else {
        postgres->stage = STAGE_RESULTS;
        if (!send_statement(postgres, sql_current(base)))
            fail_connection(postgres);
    }
    carry_on(base);
}

static void close_postgres(struct sql_connection *base)
{
    struct postgres *postgres = postgres_of(base);
    if (postgres->ready)
        event_free(postgres->ready);
    PQfinish(postgres->client);
    buffer_free(&postgres->scratch);
}

const struct sql_driver sql_postgres_driver = {
    .size = sizeof(struct postgres),
    .connect = connect_postgres,
    .execute = execute,
    .fetch = carry_on,
    .close = close_postgres,
};
