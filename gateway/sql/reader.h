/* Runs a source's query and queues its rows, pausing while the queue is full.
 *
 * It reads in passes. A pass looks at the query's columns; if it polls, moves the horizon; then streams the rows after
 * the last that it gave. The next pass, or the next page of this one, starts when the queue is empty. */
#pragma once

#include "gateway/engine/source.h"
#include "gateway/sql/horizon.h"
#include "gateway/sql/result_plan.h"
#include "gateway/sql/row_queue.h"

enum reader_goal {
    GOAL_ALL,    /* the rows after an id, or all; with poll_interval, for ever */
    GOAL_RANGE,  /* only up to another id */
    GOAL_LATEST, /* only the row with the highest id */
    GOAL_ONE,    /* see sql_reader_fetch */
};

struct sql_reader {
    struct source *source;
    const struct sql_query_options *options;
    void (*on_news)(struct source *source); /* there are rows, or reading has ended or failed */
    struct sql_connection *connection;
    struct result_plan *plan;
    struct row_queue queue;
    struct horizon horizon;
    struct timer *timer;

    enum reader_goal goal;
    json_t *through;
    struct buffer last_id; /* as JSON: of the last row given, or where reading began; empty at the beginning */
    void (*when_drained)(struct sql_reader *reader);
    void (*when_due)(struct sql_reader *reader);
    bool is_paused, has_ended, has_failed;
    bool nulls_are_excluded;
    struct error err;

    size_t page_rows; /* 0 if the result comes in one piece */
    size_t rows_in_page, size_of_page;
    bool is_first_fetch;
    json_t *candidate; /* for the horizon, once these transactions have ended */
    char *transactions;
    int64_t waiting_since;
    bool has_warned;
    int64_t pass_started_at, heard_at;
};

void sql_reader_init(struct sql_reader *reader, struct source *source, const struct sql_query_options *options,
                     void (*on_news)(struct source *source));
void sql_reader_free(struct sql_reader *reader);

/* Drops what is queued and connects anew. `after` may be NULL; `through` is for GOAL_RANGE. */
void sql_reader_start(struct sql_reader *reader, enum reader_goal goal, const json_t *after, json_t *through);
void sql_reader_stop(struct sql_reader *reader);

/* Instead, or after the last such has ended: reads the row with that id, or none unless there is exactly one. */
void sql_reader_fetch(struct sql_reader *reader, json_t *id);

/* Adds at most `max_rows` to the batch, or fewer if it fills. The rows that came before a failure come first. */
enum read_result sql_reader_read(struct sql_reader *reader, struct batch *batch, size_t max_rows, struct error *err);

/* For a source's `report`. */
void sql_reader_report(const struct sql_reader *reader, json_t *counters);
