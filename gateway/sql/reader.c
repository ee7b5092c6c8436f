#include "gateway/sql/reader.h"

#include <sys/param.h>

#include "codec/scalar/utf8.h"
#include "gateway/core/json.h"
#include "gateway/core/loop.h"
#include "gateway/sql/driver.h"
#include "gateway/sql/reader_steps.h"

static const size_t max_queue_size = 4 * MIB;

const char *reader_query(const struct sql_reader *reader)
{
    const struct sql_query_options *options = reader->options;
    return reader->goal == GOAL_ONE && options->failed_id_query ? options->failed_id_query : options->query;
}

bool reader_is_polling(const struct sql_reader *reader)
{
    return reader->goal == GOAL_ALL && reader->options->poll_interval;
}

/* A single run would otherwise leave its position past a row that commits late, and the next would miss it. */
bool reader_has_horizon(const struct sql_reader *reader)
{
    return reader_is_polling(reader) || (reader->goal == GOAL_ALL && reader->options->id_field.count &&
                                         reader->connection->dialect == &sql_postgres_dialect);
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

void reader_fail(struct sql_reader *reader, const struct error *err)
{
    reader->err = *err;
    reader->has_failed = true;
    disconnect(reader);
    reader->on_news(reader->source);
}

bool reader_succeeded(struct sql_reader *reader, const struct sql_fault *fault)
{
    if (fault)
        reader_fail(reader, &fault->err);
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

void reader_after_delay(struct sql_reader *reader, int64_t delay, void (*next)(struct sql_reader *reader))
{
    reader->when_due = next;
    timer_start(reader->timer, MAX(delay, 0));
}

static void on_due(void *context)
{
    struct sql_reader *reader = context;
    once_drained(reader, reader->when_due);
}

void reader_select(struct sql_reader *reader, enum statement_kind kind, struct sql_range range, sql_done_fn *done)
{
    struct error err;
    json_t *after = reader->last_id.size && !range.only_nulls ? sql_id_parse(buffer_bytes(&reader->last_id)) : NULL;
    range.after = after;
    if (sql_query_select(reader->connection, kind, reader_query(reader), reader->plan, &range, &err))
        sql_run(reader->connection, done);
    else
        reader_fail(reader, &err);
    json_decref(after);
}

bool reader_make_plan(struct sql_reader *reader, const struct sql_result *result)
{
    if (reader->plan && reader->plan->fingerprint == sql_columns_fingerprint(result->columns, result->column_count))
        return true;
    struct error err;
    result_plan_free(reader->plan);
    reader->plan = result_plan_new(reader->options, reader->source->job->source.schema, result, &err);
    if (!reader->plan)
        reader_fail(reader, &err);
    return reader->plan != NULL;
}

void reader_end_pass(struct sql_reader *reader)
{
    const struct sql_query_options *options = reader->options;
    if (reader_is_polling(reader)) {
        int64_t aged_at = horizon_next_time(&reader->horizon, options->poll_lag);
        reader_after_delay(reader, MIN(reader->pass_started_at + options->poll_interval, aged_at) - loop_now(),
                           reader_start_pass);
        return;
    }
    reader->has_ended = true;
    disconnect(reader);
    reader->on_news(reader->source);
}

/* Streaming */

static void on_stream_closed(void *owner, const struct sql_fault *fault)
{
    if (reader_succeeded(owner, fault))
        reader_end_pass(owner);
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
        once_drained(reader, reader_stream);
    } else if (reader->connection->dialect == &sql_postgres_dialect) {
        sql_add(reader->connection, STATEMENT_COMMIT, NULL);
        sql_run(reader->connection, on_stream_closed);
    } else {
        reader_end_pass(reader);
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
        reader_fail(reader, &err);
    return is_added;
}

static bool check_for_repeat(struct sql_reader *reader)
{
    struct error err;
    if (!reader->last_id.size || reader->connection->statements[0].result.row_count < 2)
        return true;
    refuse_repeated_id(&reader->last_id, &err);
    reader_fail(reader, &err);
    return false;
}

/* PostgreSQL's stream says nothing of its columns, so they were described again under the same lock. */
static bool check_columns(struct sql_reader *reader)
{
    bool is_postgres = reader->connection->dialect == &sql_postgres_dialect;
    const struct sql_result *result = sql_result(reader->connection, is_postgres);
    if (!is_postgres)
        return reader->options->id_field.count || (reader->plan && reader->page_rows) ||
               reader_make_plan(reader, result);
    if (reader->plan->fingerprint == sql_columns_fingerprint(result->columns, result->column_count))
        return true;
    struct error err;
    error_transient(&err, "the query's columns have just changed");
    reader_fail(reader, &err);
    return false;
}

static void on_fetched(void *owner, const struct sql_fault *fault)
{
    struct sql_reader *reader = owner;
    if (!reader_succeeded(reader, fault) ||
        (reader->is_first_fetch && !(check_for_repeat(reader) && check_columns(reader))))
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

void reader_stream(struct sql_reader *reader)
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
    struct sql_range range = { .through = reader_has_horizon(reader) ? reader->horizon.safe : reader->through,
                               .limit = reader->page_rows };
    reader_select(reader, STATEMENT_STREAM, range, on_fetched);
}

/* Starting, stopping and giving rows */

static void on_connected(void *owner, const struct sql_fault *fault)
{
    struct sql_reader *reader = owner;
    if (!reader_succeeded(reader, fault))
        return;
    reader->page_rows = reader->connection->dialect->buffers_results ? (size_t)reader->options->fetch_size : 0;
    reader_start_pass(reader);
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
    if (!result_plan_read(reader->plan, row_queue_next(&reader->queue), batch, err))
        return false;
    size_t size = reader->plan->row_size;
    row_queue_pop(&reader->queue, size);
    if (UNLIKELY(id->size && bytes_equal(buffer_bytes(id), buffer_bytes(&reader->last_id)))) {
        batch->count--;
        return refuse_repeated_id(id, err);
    }
    reader->last_id.size = 0;
    buffer_append(&reader->last_id, id->data, id->size);
    if (UNLIKELY(size > (size_t)reader->source->job->source.max_tuple_size)) {
        error_set(err, "the row has %zu bytes, which is past max_tuple_size", size);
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
            reader_fail(reader, err);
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
