#include "gateway/sql/reader.h"

#include <sys/param.h>

#include "codec/scalar/utf8.h"
#include "gateway/core/json.h"
#include "gateway/core/log.h"
#include "gateway/core/loop.h"
#include "gateway/sql/driver.h"

static const size_t max_queue_size = 4 * MIB;
static const int64_t long_wait = 10 * SECOND;

static void start_pass(struct sql_reader *reader);
static void stream(struct sql_reader *reader);

static const char *query_of(const struct sql_reader *reader)
{
    const struct sql_query_options *options = reader->options;
    return reader->goal == GOAL_ONE && options->failed_id_query ? options->failed_id_query : options->query;
}

static bool is_polling(const struct sql_reader *reader)
{
    return reader->goal == GOAL_ALL && reader->options->poll_interval;
}

static void disconnect(struct sql_reader *reader)
{
    sql_close(reader->connection);
    timer_stop(reader->timer);
    json_decref(reader->candidate);
    free(reader->transactions);
    reader->connection = NULL;
    reader->candidate = NULL;
    reader->transactions = NULL;
    reader->when_drained = NULL;
    reader->is_paused = reader->has_warned = false;
}

static void fail(struct sql_reader *reader, const struct error *err)
{
    reader->err = *err;
    reader->has_failed = true;
    disconnect(reader);
    reader->on_news(reader->source);
}

static bool succeeded(struct sql_reader *reader, const struct sql_fault *fault)
{
    if (fault)
        fail(reader, &fault->err);
    else
        reader->heard_at = loop_now();
    return !fault;
}

static void once_drained(struct sql_reader *reader, void (*next)(struct sql_reader *reader))
{
    reader->when_drained = reader->queue.row_count ? next : NULL;
    if (!reader->queue.row_count)
        next(reader);
}

static void after_delay(struct sql_reader *reader, int64_t delay, void (*next)(struct sql_reader *reader))
{
    reader->when_due = next;
    timer_start(reader->timer, MAX(delay, 0));
}

static void on_due(void *context)
{
    struct sql_reader *reader = context;
    once_drained(reader, reader->when_due);
}

/* Runs the rows of a range that lie after the last id, unless it is for nulls. */
static void select_rows(struct sql_reader *reader, enum statement_kind kind, struct sql_range range, sql_done_fn *done)
{
    struct error err;
    json_t *after = reader->last_id.size && !range.only_nulls ? sql_id_parse(buffer_bytes(&reader->last_id)) : NULL;
    range.after = after;
    if (sql_query_select(reader->connection, kind, query_of(reader), reader->plan, &range, &err))
        sql_run(reader->connection, done);
    else
        fail(reader, &err);
    json_decref(after);
}

static bool make_plan(struct sql_reader *reader, const struct sql_result *result)
{
    if (reader->plan && reader->plan->fingerprint == sql_columns_fingerprint(result->columns, result->column_count))
        return true;
    struct error err;
    result_plan_free(reader->plan);
    reader->plan = result_plan_new(reader->options, reader->source->job->source.schema, result, &err);
    if (!reader->plan)
        fail(reader, &err);
    return reader->plan != NULL;
}

static void end_pass(struct sql_reader *reader)
{
    const struct sql_query_options *options = reader->options;
    if (is_polling(reader)) {
        int64_t aged_at = horizon_next_time(&reader->horizon, options->poll_lag);
        after_delay(reader, MIN(reader->pass_started_at + options->poll_interval, aged_at) - loop_now(), start_pass);
        return;
    }
    reader->has_ended = true;
    disconnect(reader);
    reader->on_news(reader->source);
}

/* Streaming */

static void on_stream_closed(void *owner, const struct sql_fault *fault)
{
    if (succeeded(owner, fault))
        end_pass(owner);
}

/* Whole fetches, for the room that the queue has. */
static size_t rows_to_fetch(const struct sql_reader *reader)
{
    size_t limit = (size_t)reader->options->internal_queue_size;
    size_t fetch_size = (size_t)reader->options->fetch_size;
    size_t room = limit - MIN(limit, reader->queue.row_count);
    return MAX(room - room % fetch_size, fetch_size);
}

static void on_fetched(void *owner, const struct sql_fault *fault);

static void fetch_if_room(struct sql_reader *reader)
{
    size_t share = reader->is_paused ? 2 : 1; /* a pause lasts until half the queue is free */
    reader->is_paused = reader->queue.row_count * share >= (size_t)reader->options->internal_queue_size ||
                        reader->queue.size * share >= max_queue_size;
    if (reader->is_paused)
        return;
    reader->connection->fetch_rows = rows_to_fetch(reader);
    sql_fetch(reader->connection, on_fetched);
}

static void end_stream(struct sql_reader *reader)
{
    if (reader->page_rows && reader->rows_in_page == reader->page_rows) {
        size_t fitting = MAX(1, reader->page_rows * max_queue_size / reader->size_of_page);
        reader->page_rows = MIN(MIN(8 * reader->page_rows, fitting), (size_t)reader->options->internal_queue_size);
        once_drained(reader, stream);
    } else if (reader->connection->dialect == &sql_postgres_dialect) {
        sql_add(reader->connection, STATEMENT_COMMIT, NULL);
        sql_run(reader->connection, on_stream_closed);
    } else {
        end_pass(reader);
    }
}

static bool refuse_repeated_id(struct buffer *id, struct error *err)
{
    return error_set(err, "id_field: two rows have the id %s; add a column that tells them apart",
                     excerpt_of(buffer_bytes(id)).text);
}

/* A stream begins after the last id, so it would pass over another row that the database takes to have the same. */
static bool add_search_for_repeat(struct sql_reader *reader)
{
    struct error err;
    json_t *id = sql_id_parse(buffer_bytes(&reader->last_id));
    bool is_added = sql_query_select(reader->connection, STATEMENT_PLAIN, reader->options->query, reader->plan,
                                     &(struct sql_range){ .exactly = id, .limit = 2 }, &err);
    json_decref(id);
    if (!is_added)
        fail(reader, &err);
    return is_added;
}

static bool check_for_repeat(struct sql_reader *reader)
{
    struct error err;
    if (!reader->last_id.size || reader->connection->statements[0].result.row_count < 2)
        return true;
    refuse_repeated_id(&reader->last_id, &err);
    fail(reader, &err);
    return false;
}

/* PostgreSQL's stream says nothing of its columns, so they were described again under the same lock. */
static bool check_columns(struct sql_reader *reader)
{
    bool is_postgres = reader->connection->dialect == &sql_postgres_dialect;
    const struct sql_result *result = sql_result(reader->connection, is_postgres);
    if (!is_postgres)
        return reader->options->id_field.count || (reader->plan && reader->page_rows) || make_plan(reader, result);
    if (reader->plan->fingerprint == sql_columns_fingerprint(result->columns, result->column_count))
        return true;
    struct error err;
    error_transient(&err, "the query's columns have just changed");
    fail(reader, &err);
    return false;
}

static void on_fetched(void *owner, const struct sql_fault *fault)
{
    struct sql_reader *reader = owner;
    if (!succeeded(reader, fault) || (reader->is_first_fetch && !(check_for_repeat(reader) && check_columns(reader))))
        return;
    struct sql_result *result = sql_result(reader->connection, 0);
    reader->is_first_fetch = false;
    reader->rows_in_page += result->row_count;
    reader->size_of_page += result->rows.size;
    row_queue_push(&reader->queue, result);
    if (result->has_more)
        fetch_if_room(reader);
    else
        end_stream(reader);
    reader->on_news(reader->source);
}

static void stream(struct sql_reader *reader)
{
    struct sql_connection *connection = reader->connection;
    bool is_postgres = connection->dialect == &sql_postgres_dialect;
    reader->is_first_fetch = true;
    reader->rows_in_page = reader->size_of_page = 0;
    connection->fetch_rows = rows_to_fetch(reader);
    if (reader->last_id.size && !add_search_for_repeat(reader))
        return;
    if (is_postgres) {
        sql_add(connection, STATEMENT_BEGIN, NULL);
        sql_query_describe(connection, reader->options->query, NULL);
    } else if (!reader->options->id_field.count) {
        sql_query_whole(connection, reader->options->query, reader->page_rows, !reader->plan);
        sql_run(connection, on_fetched);
        return;
    }
    struct sql_range range = { .through = is_polling(reader) ? reader->horizon.safe : reader->through,
                               .limit = reader->page_rows };
    select_rows(reader, STATEMENT_STREAM, range, on_fetched);
}

/* Moving the horizon */

static void on_described_again(void *owner, const struct sql_fault *fault)
{
    struct sql_reader *reader = owner;
    if (succeeded(reader, fault) && make_plan(reader, sql_result(reader->connection, 0)))
        stream(reader);
}

/* The rows up to it may have columns that were added since the pass began. */
static void accept_candidate(struct sql_reader *reader)
{
    json_decref(reader->horizon.safe);
    reader->horizon.safe = reader->candidate;
    reader->candidate = NULL;
    reader->has_warned = false;
    sql_query_describe(reader->connection, reader->options->query, NULL);
    sql_run(reader->connection, on_described_again);
}

static void ask_for_transactions(struct sql_reader *reader);

static void on_transactions(void *owner, const struct sql_fault *fault)
{
    struct sql_reader *reader = owner;
    if (!succeeded(reader, fault))
        return;
    const struct sql_result *result = sql_result(reader->connection, 0);
    if (!reader->options->poll_lag && sql_first_text(reader->connection, result, 2)) {
        struct error err;
        error_set(&err, "a standby cannot see its primary's open transactions, so polling could skip a row that commits"
                        " late; poll the primary, or set poll_lag to the longest that a transaction takes");
        fail(reader, &err);
        return;
    }
    const char *open = sql_first_text(reader->connection, result, 0);
    const char *process = sql_first_text(reader->connection, result, 1);
    int64_t waited = loop_now() - reader->waiting_since;
    free(reader->transactions);
    reader->transactions = open ? xstrdup(open) : NULL;
    if (!open) {
        accept_candidate(reader);
        return;
    }
    if (waited >= long_wait && !reader->has_warned)
        log_warning(reader->source->subject, "new rows wait for an older transaction to end: that of process %s",
                    process ? process : "none, as it is prepared");
    reader->has_warned = waited >= long_wait;
    after_delay(reader, MIN(10 + waited / 4, SECOND), ask_for_transactions);
}

static void ask_for_transactions(struct sql_reader *reader)
{
    horizon_ask_for_transactions(reader->connection, reader->transactions);
    sql_run(reader->connection, on_transactions);
}

static void on_sighted(void *owner, const struct sql_fault *fault)
{
    struct sql_reader *reader = owner;
    if (!succeeded(reader, fault))
        return;
    struct sql_result *result = sql_result(reader->connection, 0);
    struct error err;
    if (result->row_count && !result_plan_identify(reader->plan, buffer_bytes(&result->rows), &err)) {
        fail(reader, &err);
        return;
    }
    if (reader->goal == GOAL_LATEST) {
        buffer_append(&reader->last_id, reader->plan->id.data, result->row_count ? reader->plan->id.size : 0);
        end_pass(reader);
        return;
    }
    if (result->row_count)
        horizon_sight(&reader->horizon, sql_id_parse(buffer_bytes(&reader->plan->id)), reader->options->poll_lag);
    reader->candidate = horizon_take_aged(&reader->horizon, reader->options->poll_lag);
    reader->waiting_since = loop_now();
    if (!reader->candidate)
        end_pass(reader);
    else if (reader->connection->dialect == &sql_postgres_dialect)
        ask_for_transactions(reader);
    else
        accept_candidate(reader);
}

/* Fetching one row */

static void on_one_fetched(void *owner, const struct sql_fault *fault)
{
    struct sql_reader *reader = owner;
    if (!succeeded(reader, fault))
        return;
    struct sql_result *result = sql_result(reader->connection, 0);
    if (result->row_count == 1)
        row_queue_push(&reader->queue, result);
    reader->has_ended = true;
    reader->on_news(reader->source);
}

static void fetch_one(struct sql_reader *reader)
{
    struct sql_range range = { .limit = 2 };
    *(reader->options->failed_id_query ? &range.doc_id : &range.exactly) = reader->through;
    select_rows(reader, STATEMENT_PLAIN, range, on_one_fetched);
}

void sql_reader_fetch(struct sql_reader *reader, json_t *id)
{
    if (!reader->connection) {
        sql_reader_start(reader, GOAL_ONE, NULL, id);
        return;
    }
    json_decref(reader->through);
    reader->through = json_incref(id);
    reader->last_id.size = 0;
    reader->has_ended = false;
    fetch_one(reader);
}

/* Starting a pass */

/* After a restart, what was safe before still is. */
static void choose_rows(struct sql_reader *reader, bool is_first_pass)
{
    if (reader->goal == GOAL_ONE)
        fetch_one(reader);
    else if (reader->goal == GOAL_LATEST || (is_polling(reader) && !(is_first_pass && reader->horizon.safe)))
        select_rows(reader, STATEMENT_PLAIN, (struct sql_range){ .is_backwards = true, .limit = 1 }, on_sighted);
    else
        stream(reader);
}

static void on_nulls_sought(void *owner, const struct sql_fault *fault)
{
    struct sql_reader *reader = owner;
    struct error err;
    if (!succeeded(reader, fault))
        return;
    const struct sql_result *result = sql_result(reader->connection, 0);
    reader->nulls_are_excluded =
        !result->row_count || result_plan_identify(reader->plan, buffer_bytes(&result->rows), &err);
    if (reader->nulls_are_excluded)
        choose_rows(reader, true);
    else
        fail(reader, &err);
}

/* A condition on the id would pass over a row that has none, without a word. */
static void seek_nulls(struct sql_reader *reader)
{
    if (!reader->nulls_are_excluded && (is_polling(reader) || (reader->goal == GOAL_ALL && reader->last_id.size)))
        select_rows(reader, STATEMENT_PLAIN, (struct sql_range){ .only_nulls = true, .limit = 1 }, on_nulls_sought);
    else
        choose_rows(reader, false);
}

static void on_enum_sought(void *owner, const struct sql_fault *fault)
{
    struct sql_reader *reader = owner;
    struct error err;
    error_set(&err, "id_field: an ENUM or SET is sorted by number but compared as text; select it with + 0 for the id");
    if (fault && fault->blame != BLAME_STATEMENT)
        fail(reader, &fault->err);
    else if (!fault && sql_result(reader->connection, 0)->row_count)
        fail(reader, &err);
    else
        seek_nulls(reader);
}

static bool id_may_be_enum(const struct sql_reader *reader)
{
    bool has_text = false;
    for (size_t part = 0; part < reader->plan->id_count; part++)
        has_text |= reader->plan->columns[reader->plan->ids[part]].max_characters > 0;
    return has_text && reader->connection->dialect == &sql_mysql_dialect && reader->goal != GOAL_ONE;
}

static void on_described(void *owner, const struct sql_fault *fault)
{
    struct sql_reader *reader = owner;
    if (!succeeded(reader, fault) || !make_plan(reader, sql_result(reader->connection, 0)))
        return;
    if (id_may_be_enum(reader)) {
        sql_query_seek_enum(reader->connection, reader->options->query, reader->plan);
        sql_run(reader->connection, on_enum_sought);
    } else {
        seek_nulls(reader);
    }
}

static void start_pass(struct sql_reader *reader)
{
    struct sql_connection *connection = reader->connection;
    reader->pass_started_at = loop_now();
    if (!reader->options->id_field.count && connection->dialect != &sql_postgres_dialect) {
        stream(reader);
        return;
    }
    sql_query_describe(connection, query_of(reader), reader->goal == GOAL_ONE ? reader->through : NULL);
    sql_run(connection, on_described);
}

static void on_connected(void *owner, const struct sql_fault *fault)
{
    struct sql_reader *reader = owner;
    if (!succeeded(reader, fault))
        return;
    reader->page_rows = reader->connection->dialect->buffers_results ? (size_t)reader->options->fetch_size : 0;
    start_pass(reader);
}

void sql_reader_stop(struct sql_reader *reader)
{
    disconnect(reader);
    row_queue_free(&reader->queue);
    result_plan_free(reader->plan);
    json_decref(reader->through);
    reader->plan = NULL;
    reader->through = NULL;
    reader->last_id.size = 0;
    reader->has_ended = reader->has_failed = reader->nulls_are_excluded = false;
}

void sql_reader_start(struct sql_reader *reader, enum reader_goal goal, const json_t *after, json_t *through)
{
    sql_reader_stop(reader);
    reader->goal = goal;
    reader->through = json_incref(through);
    if (after)
        json_append(after, &reader->last_id);
    reader->has_ended = goal == GOAL_RANGE && !through;
    if (!reader->has_ended)
        reader->connection = sql_connect(&reader->options->sql, false, on_connected, reader);
}

static bool read_row(struct sql_reader *reader, struct batch *batch, struct error *err)
{
    struct buffer *id = &reader->plan->id;
    struct bytes row = row_queue_pop(&reader->queue);
    if (!result_plan_read(reader->plan, row, batch, err))
        return false;
    if (UNLIKELY(id->size && bytes_equal(buffer_bytes(id), buffer_bytes(&reader->last_id)))) {
        batch->count--;
        return refuse_repeated_id(id, err);
    }
    reader->last_id.size = 0;
    buffer_append(&reader->last_id, id->data, id->size);
    if (UNLIKELY(row.size > (size_t)reader->source->job->source.max_tuple_size)) {
        error_set(err, "the row has %zu bytes, which is past max_tuple_size", row.size);
        result_plan_spoil(reader->plan, batch, err);
    }
    return true;
}

enum read_result sql_reader_read(struct sql_reader *reader, struct batch *batch, size_t max_rows, struct error *err)
{
    size_t before = batch->count;
    if (reader->queue.row_count)
        batch_set_schema(batch, reader->plan->schema);
    while (reader->queue.row_count && batch->count - before < max_rows && !batch_is_full(batch)) {
        if (!read_row(reader, batch, err)) {
            row_queue_free(&reader->queue);
            fail(reader, err);
        }
    }
    if (!reader->queue.row_count)
        row_queue_clear(&reader->queue);
    if (reader->is_paused)
        fetch_if_room(reader);
    else if (reader->when_drained)
        once_drained(reader, reader->when_drained);

    if (batch->count > before)
        return READ_ROWS;
    *err = reader->err;
    return reader->has_failed ? READ_FAILED : reader->has_ended ? READ_END : READ_WAIT;
}

void sql_reader_report(const struct sql_reader *reader, json_t *counters)
{
    if (reader->options->poll_interval && reader->heard_at)
        json_object_set_new(counters, "poll_age_seconds", json_real((double)(loop_now() - reader->heard_at) / SECOND));
    if (reader->has_warned)
        json_object_set_new(counters, "problem", json_string("new rows wait for an older transaction to end"));
}

void sql_reader_init(struct sql_reader *reader, struct source *source, const struct sql_query_options *options,
                     void (*on_news)(struct source *source))
{
    *reader = (struct sql_reader){ source, options, on_news, .timer = timer_new(on_due, reader) };
}

void sql_reader_free(struct sql_reader *reader)
{
    sql_reader_stop(reader);
    horizon_free(&reader->horizon);
    timer_free(reader->timer);
    buffer_free(&reader->last_id);
}
