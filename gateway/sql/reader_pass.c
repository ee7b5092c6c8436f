/* The start of a reader's pass: it makes sure that the ids can serve as positions, and chooses the rows to read. */
#include <sys/param.h>

#include "gateway/core/log.h"
#include "gateway/core/loop.h"
#include "gateway/sql/reader_steps.h"

static const int64_t long_wait = 10 * SECOND;

/* Moving the horizon */

static void on_described_again(void *owner, const struct sql_fault *fault)
{
    struct sql_reader *reader = owner;
    if (reader_succeeded(reader, fault) && reader_make_plan(reader, sql_result(reader->connection, 0)))
        reader_stream(reader);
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
    if (!reader_succeeded(reader, fault))
        return;
    const struct sql_result *result = sql_result(reader->connection, 0);
    if (reader_is_polling(reader) && !reader->options->poll_lag && sql_first_text(reader->connection, result, 2)) {
        struct error err;
        error_set(&err, "a standby cannot see its primary's open transactions, so polling could skip a row that commits"
                        " late; poll the primary, or set poll_lag to the longest that a transaction takes");
        reader_fail(reader, &err);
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
    reader_after_delay(reader, MIN(10 + waited / 4, SECOND), ask_for_transactions);
}

static void ask_for_transactions(struct sql_reader *reader)
{
    horizon_ask_for_transactions(reader->connection, reader->transactions, !reader_is_polling(reader));
    sql_run(reader->connection, on_transactions);
}

static void on_sighted(void *owner, const struct sql_fault *fault)
{
    struct sql_reader *reader = owner;
    if (!reader_succeeded(reader, fault))
        return;
    struct sql_result *result = sql_result(reader->connection, 0);
    struct error err;
    if (result->row_count && !result_plan_identify(reader->plan, result->rows.data, &err)) {
        reader_fail(reader, &err);
        return;
    }
    if (reader->goal == GOAL_LATEST) {
        buffer_append(&reader->last_id, reader->plan->id.data, result->row_count ? reader->plan->id.size : 0);
        reader_end_pass(reader);
        return;
    }
    int64_t lag = reader_is_polling(reader) ? reader->options->poll_lag : 0;
    if (result->row_count)
        horizon_sight(&reader->horizon, sql_id_parse(buffer_bytes(&reader->plan->id)), lag);
    reader->candidate = horizon_take_aged(&reader->horizon, lag);
    reader->waiting_since = loop_now();
    if (!reader->candidate)
        reader_end_pass(reader);
    else if (reader->connection->dialect == &sql_postgres_dialect)
        ask_for_transactions(reader);
    else
        accept_candidate(reader);
}

/* Fetching one row */

static void on_one_fetched(void *owner, const struct sql_fault *fault)
{
    struct sql_reader *reader = owner;
    if (!reader_succeeded(reader, fault))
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
    reader_select(reader, STATEMENT_PLAIN, range, on_one_fetched);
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
    bool keeps_horizon = reader->horizon.safe && (is_first_pass || !reader_is_polling(reader));
    if (reader->goal == GOAL_ONE)
        fetch_one(reader);
    else if (reader->goal == GOAL_LATEST || (reader_has_horizon(reader) && !keeps_horizon))
        reader_select(reader, STATEMENT_PLAIN, (struct sql_range){ .is_backwards = true, .limit = 1 }, on_sighted);
    else
        reader_stream(reader);
}

static void on_nulls_sought(void *owner, const struct sql_fault *fault)
{
    struct sql_reader *reader = owner;
    struct error err;
    if (!reader_succeeded(reader, fault))
        return;
    const struct sql_result *result = sql_result(reader->connection, 0);
    reader->nulls_are_excluded = !result->row_count || result_plan_identify(reader->plan, result->rows.data, &err);
    if (reader->nulls_are_excluded)
        choose_rows(reader, true);
    else
        reader_fail(reader, &err);
}

/* A condition on the id would pass over a row that has none, without a word. */
static void seek_nulls(struct sql_reader *reader)
{
    if (!reader->nulls_are_excluded &&
        (reader_has_horizon(reader) || (reader->goal == GOAL_ALL && reader->last_id.size)))
        reader_select(reader, STATEMENT_PLAIN, (struct sql_range){ .only_nulls = true, .limit = 1 }, on_nulls_sought);
    else
        choose_rows(reader, false);
}

static void on_enum_sought(void *owner, const struct sql_fault *fault)
{
    struct sql_reader *reader = owner;
    struct error err;
    error_set(&err, "id_field: an ENUM or SET is sorted by number but compared as text; select it with + 0 for the id");
    if (fault && fault->blame != BLAME_STATEMENT)
        reader_fail(reader, &fault->err);
    else if (!fault && sql_result(reader->connection, 0)->row_count)
        reader_fail(reader, &err);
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
    if (!reader_succeeded(reader, fault) || !reader_make_plan(reader, sql_result(reader->connection, 0)))
        return;
    if (id_may_be_enum(reader)) {
        sql_query_seek_enum(reader->connection, reader->options->query, reader->plan);
        sql_run(reader->connection, on_enum_sought);
    } else {
        seek_nulls(reader);
    }
}

void reader_start_pass(struct sql_reader *reader)
{
    struct sql_connection *connection = reader->connection;
    reader->pass_started_at = loop_now();
    if (!reader->options->id_field.count && connection->dialect != &sql_postgres_dialect) {
        reader_stream(reader);
        return;
    }
    sql_query_describe(connection, reader_query(reader), reader->goal == GOAL_ONE ? reader->through : NULL);
    sql_run(connection, on_described);
}
