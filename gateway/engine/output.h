/* The engine's side of one output: it takes the sink through its steps and keeps its checkpoint and counts. */
#pragma once

#include "gateway/engine/checkpoint.h"
#include "gateway/engine/history.h"
#include "gateway/engine/retry.h"
#include "gateway/engine/sink.h"

enum output_state {
    OUTPUT_CLOSED, /* awaits `open`: it is new, or has failed */
    OUTPUT_OPENING,
    OUTPUT_READY,
    OUTPUT_WRITING,
    OUTPUT_COMMITTING,
    OUTPUT_FINISHING,
};

struct row_counts {
    uint64_t delivered, filtered, rejected;
};

static inline void row_counts_add(struct row_counts *to, const struct row_counts *more)
{
    to->delivered += more->delivered;
    to->filtered += more->filtered;
    to->rejected += more->rejected;
}

struct output {
    struct job *job;
    const struct output_config *config;
    char *subject;
    struct sink *sink;          /* NULL while the job is not running */
    struct config *sink_origin; /* the configuration that its options are in */
    char *key;
    uint64_t reject_scope;

    enum output_state state;
    int64_t busy_since; /* when its latest step began */
    struct retry retry;
    struct last_error last_error;
    bool has_failed; /* for good */
    bool has_finished;
    bool fails_to_replay; /* so its next failure is no outage */
    bool in_commit;       /* it is meant to get the open commit */
    bool has_uncommitted; /* rows, so it must be opened again if the commit is given up */
    struct schema *reviewed;
    json_t *losses_logged; /* as keys, since schemas may alternate */
    struct schema *schema; /* of the latest rows, or NULL */

    json_t *stored;          /* in the target, at the last `open` */
    struct checkpoint found; /* in that */
    struct checkpoint checkpoint;
    struct buffer checkpoint_text;

    struct row *rows; /* for the next write, each with its index in the source's batch */
    uint32_t *source_indexes;
    size_t capacity;
    struct rows write;
    struct row_counts slice_counts; /* of the rows that the write was sorted from */

    struct row_counts counts;      /* committed since the process began */
    struct row_counts open_counts; /* in the commit of order `open_order` */
    int64_t open_order;
    struct meter rows_delivered;
    uint64_t rows_passed; /* how far the checkpoint has moved meanwhile */
    json_t *counters;     /* the sink's own, from before it was last destroyed */
};

void output_init(struct output *output, struct job *job, const struct output_config *config);
void output_free(struct output *output);

/* Gives up what is not committed, and closes the sink's connections. */
void output_shut(struct output *output);

/* Derives the key. An output whose key changes must be opened again. */
void output_set_source(struct output *output, const char *identity);

static inline bool output_is_busy(const struct output *output)
{
    return output->state != OUTPUT_CLOSED && output->state != OUTPUT_READY;
}

/* Each step that has anything to do wakes the job when it is over, with the output ready or closed. */
void output_open(struct output *output);
void output_write(struct output *output);
void output_commit(struct output *output, const struct checkpoint *checkpoint);
void output_finish(struct output *output);

/* Between writes: gives up the room for rows. */
void output_free_rows(struct output *output);

/* Starts the next write, with room for `count` rows. */
void output_clear_rows(struct output *output, size_t count);

static inline struct row *output_add_row(struct output *output, const struct row *row, size_t source_index)
{
    output->source_indexes[output->write.count] = (uint32_t)source_index;
    output->rows[output->write.count] = *row;
    return &output->rows[output->write.count++];
}

/* Takes note of where the output stands. If that is the commit that it last tried, the commit's rows are counted. */
void output_move_to(struct output *output, const struct checkpoint *checkpoint);

/* Adds the integers of `more` to those of `counters`, and takes the reference to `more`. */
void add_counters(json_t *counters, json_t *more);

/* The sink's own counters, as a new object. */
json_t *output_counters(const struct output *output);
