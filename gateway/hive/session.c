/* The numbers of fields are those of Hive's TCLIService.thrift. */
#include "gateway/hive/session.h"

#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "gateway/core/loop.h"
#include "gateway/hive/transport.h"

enum { COLUMNAR_PROTOCOL = 5, INFO_DBMS_NAME = 17, ROWS_PER_FETCH = 1000, MAX_MESSAGE_SIZE = 400 };
enum { STATUS_STILL_EXECUTING = 2, COLUMN_OF_STRINGS = 7 };
enum { STATE_INITIALIZED, STATE_RUNNING, STATE_FINISHED, STATE_ERROR = 5, STATE_PENDING = 7 };

static const int64_t longest_pause = SECOND / 2;
static const size_t max_result_size = 32 * MIB;

struct hive_session {
    const struct hive_options *options;
    struct hive_transport *transport;
    struct buffer own, operation; /* handles: structs that the server gave, to be sent back as they are */
    bool is_open, is_spark, table_was_missing;

    const char *call_name;
    int32_t sequence;
    struct buffer call;
    struct thrift_value response; /* to the last call */
};

struct hive_session *hive_session_new(const struct hive_options *options)
{
    struct hive_session *session = NEW(struct hive_session);
    *session = (struct hive_session){ options, hive_transport_new(options) };
    return session;
}

void hive_session_free(struct hive_session *session)
{
    hive_transport_free(session->transport);
    buffer_free(&session->own);
    buffer_free(&session->operation);
    buffer_free(&session->call);
    free(session);
}

void hive_result_free(struct hive_result *result)
{
    free(result->rows);
    arena_free(&result->texts);
    *result = (struct hive_result){ 0 };
}

/* Returns where the request's further fields go. */
static struct buffer *begin_call(struct hive_session *session, const char *name, const struct buffer *handle)
{
    session->call_name = name;
    session->sequence = session->sequence % INT16_MAX + 1;
    session->call.size = 0;
    thrift_begin_call(&session->call, name, session->sequence);
    thrift_begin_struct(&session->call, 1);
    if (handle)
        thrift_put_value(&session->call, 1, (struct thrift_value){ THRIFT_STRUCT, buffer_bytes(handle) });
    return &session->call;
}

static bool contains(struct bytes text, const char *part)
{
    return memmem(text.data, text.size, part, strlen(part)) != NULL;
}

/* SQL's classes for a bad statement, or one that is not allowed. The metastore's refusals come with none. */
static bool is_mistake(struct bytes state, struct bytes message)
{
    static const char *const classes[] = { "0A", "22", "42" };
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (state.size > 2 && memcmp(state.data, classes[i], 2) == 0)
            return !contains(message, "TTransportException") && !contains(message, "Unable to ");
    return contains(message, "InvalidObjectException") || contains(message, "AccessControlException");
}

/* For a status, or the state of an operation. Returns false. */
static bool explain(struct hive_session *session, struct thrift_value failure, struct error *err)
{
    struct bytes state = thrift_string(thrift_field(failure, 3));
    struct bytes message = thrift_string(thrift_field(failure, 5));
    session->table_was_missing =
        contains(state, "42S02") || contains(state, "42P01") || contains(message, "Table or view not found");
    const char *stack_trace = memmem(message.data, message.size, "\n\t", 2);
    size_t size = stack_trace ? (size_t)(stack_trace - message.data) : message.size;
    error_set(err, "%.*s", (int)MIN(size, MAX_MESSAGE_SIZE), message.data);
    err->transient = !is_mistake(state, message);
    return false;
}

static bool check_reply(const struct hive_session *session, const struct thrift_message *reply, struct error *err)
{
    struct bytes complaint = thrift_string(thrift_field(reply->body, 1));
    if (reply->kind == THRIFT_EXCEPTION)
        return error_transient(err, "%s failed: %.*s", session->call_name, (int)MIN(complaint.size, MAX_MESSAGE_SIZE),
                               complaint.data);
    bool is_due = reply->kind == THRIFT_REPLY && reply->sequence == session->sequence &&
                  thrift_field(thrift_field(reply->body, 0), 1).type == THRIFT_STRUCT;
    return is_due || error_transient(err, "expected the reply to %s, found another message", session->call_name);
}

/* A session that has lost a reply is given up. */
static bool make_call(struct hive_session *session, struct error *err)
{
    struct thrift_message reply;
    thrift_end_struct(&session->call);
    thrift_end_struct(&session->call);
    if (!hive_transport_call(session->transport, buffer_bytes(&session->call), &reply, err) ||
        !check_reply(session, &reply, err)) {
        session->is_open = false;
        hive_transport_hang_up(session->transport);
        return false;
    }
    session->response = thrift_field(reply.body, 0);
    struct thrift_value status = thrift_field(session->response, 1);
    return thrift_integer(thrift_field(status, 1)) <= STATUS_STILL_EXECUTING || explain(session, status, err);
}

/* For cleaning up, which the server also does by itself in time. */
static void tell(struct hive_session *session, const char *name, const struct buffer *handle)
{
    struct error ignored;
    begin_call(session, name, handle);
    if (session->is_open)
        make_call(session, &ignored);
}

static bool keep_handle(const struct hive_session *session, int id, struct buffer *handle, struct error *err)
{
    struct thrift_value value = thrift_field(session->response, id);
    handle->size = 0;
    buffer_append(handle, value.bytes.data, value.bytes.size);
    return value.type == THRIFT_STRUCT || error_transient(err, "the reply to %s has no handle", session->call_name);
}

static bool log_in(struct hive_session *session, struct error *err)
{
    const struct hive_options *options = session->options;
    struct buffer *request = begin_call(session, "OpenSession", NULL);
    thrift_put_integer(request, 1, THRIFT_I32, COLUMNAR_PROTOCOL);
    thrift_put_string(request, 2, bytes_of(options->user_name));
    thrift_put_string_map(request, 4, options->server.settings, options->server.setting_count);
    session->is_open = make_call(session, err) && keep_handle(session, 3, &session->own, err);
    return session->is_open;
}

static bool identify_server(struct hive_session *session, struct error *err)
{
    thrift_put_integer(begin_call(session, "GetInfo", &session->own), 2, THRIFT_I32, INFO_DBMS_NAME);
    bool ok = make_call(session, err);
    session->is_spark = ok && contains(thrift_string(thrift_field(thrift_field(session->response, 2), 1)), "Spark");
    return ok;
}

static bool blame_server(const struct hive_session *session, struct error *err)
{
    return error_wrap(err, "Hive at %s", session->options->server.address);
}

static bool open_if_closed(struct hive_session *session, struct error *err)
{
    if (session->is_open || (log_in(session, err) && identify_server(session, err)))
        return true;
    hive_session_close(session);
    return blame_server(session, err);
}

void hive_session_close(struct hive_session *session)
{
    tell(session, "CloseSession", &session->own);
    session->is_open = false;
    hive_transport_hang_up(session->transport);
}

bool hive_session_is_spark(const struct hive_session *session)
{
    return session->is_spark;
}

bool hive_table_was_missing(const struct hive_session *session)
{
    return session->table_was_missing;
}

/* A server holds each poll for up to five seconds, unless it is set not to. */
static bool await_end(struct hive_session *session, int64_t deadline, struct error *err)
{
    for (int64_t pause = 1; loop_now() < deadline; pause = MIN(2 * pause, longest_pause)) {
        begin_call(session, "GetOperationStatus", &session->operation);
        if (!make_call(session, err))
            return false;
        int64_t state = thrift_integer(thrift_field(session->response, 2));
        if (state == STATE_FINISHED)
            return true;
        if (state == STATE_ERROR)
            return explain(session, session->response, err);
        if (state != STATE_INITIALIZED && state != STATE_RUNNING && state != STATE_PENDING)
            return error_transient(err, "the statement was ended there, in state %" PRId64, state);
        usleep((useconds_t)pause * 1000);
    }
    tell(session, "CancelOperation", &session->operation);
    return error_transient(err, "the statement ran for longer than hive.statement_timeout, and was cancelled");
}

/* A null stands among the values as an empty string. Returns how many rows there were. */
static size_t take_rows(struct thrift_value row_set, struct hive_result *result)
{
    struct thrift_items columns = thrift_items_of(thrift_field(row_set, 3));
    struct thrift_items cells[HIVE_RESULT_COLUMNS];
    for (size_t i = 0; i < HIVE_RESULT_COLUMNS; i++)
        cells[i] = thrift_items_of(thrift_field(thrift_field(thrift_take_item(&columns), COLUMN_OF_STRINGS), 1));
    size_t count = cells[0].count;
    result->rows = xrealloc(result->rows, result->count + count + 1, sizeof *result->rows);
    for (size_t end = result->count + count; result->count < end; result->count++)
        for (size_t i = 0; i < HIVE_RESULT_COLUMNS; i++)
            result->rows[result->count].cells[i] =
                arena_copy(&result->texts, thrift_string(thrift_take_item(&cells[i])));
    return count;
}

/* The server never says that rows remain, so only an empty reply is the end. */
static bool fetch(struct hive_session *session, struct hive_result *result, struct error *err)
{
    for (;;) {
        struct buffer *request = begin_call(session, "FetchResults", &session->operation);
        thrift_put_integer(request, 2, THRIFT_I32, 0);
        thrift_put_integer(request, 3, THRIFT_I64, ROWS_PER_FETCH);
        if (!make_call(session, err))
            return false;
        if (!take_rows(thrift_field(session->response, 3), result))
            return true;
        if (result->texts.size > max_result_size)
            return error_set(err, "the result is longer than %zu MiB", max_result_size / MIB);
    }
}

bool hive_execute(struct hive_session *session, const char *statement, struct hive_result *result, struct error *err)
{
    session->table_was_missing = false;
    if (!open_if_closed(session, err))
        return false;
    int64_t deadline = loop_now() + session->options->statement_timeout;
    struct buffer *request = begin_call(session, "ExecuteStatement", &session->own);
    thrift_put_string(request, 2, bytes_of(statement));
    thrift_put_integer(request, 4, THRIFT_BOOL, true);
    if (!make_call(session, err) || !keep_handle(session, 2, &session->operation, err))
        return blame_server(session, err);
    bool ok = await_end(session, deadline, err) && (!result || fetch(session, result, err));
    tell(session, "CloseOperation", &session->operation);
    return ok || blame_server(session, err);
}
