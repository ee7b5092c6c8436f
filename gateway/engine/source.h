/* What the engine asks of a source. Each kind is one constant struct in sources/, named in sources/list.c.
 *
 * A position is a JSON object that only the source understands. It lies between two rows, and the rows between two
 * positions are the same whenever they are read, though lanes may interleave differently. The engine never compares
 * positions: to bring an output up to another, it reads from the one's position to the other's.
 */
#pragma once

#include <jansson.h>

#include "gateway/config/config.h"
#include "gateway/engine/probe.h"

/* The first member of each kind's own struct. */
struct source {
    const struct source_type *type;
    const struct job_config *job;
    const void *options;
    const char *subject; /* for the log */
    struct job *owner;
    /* In a shared job: the one share that this source reads, and the source that it was assigned to. Else NULL. */
    const char *share;
    struct source *whole;
    /* Set by `create` if the input has no positions of its own, so that each run reads it all anew as one wave. */
    bool starts_afresh;
    struct type added; /* a tuple of the columns that it puts after each record's own; zeroed if there are none */
};

static inline enum wave_mark source_wave_mark(const struct source *source)
{
    return source->starts_afresh ? MARK_END_OF_INPUT : source->job->mark_end_of_wave;
}

enum read_result {
    READ_ROWS,   /* the batch has at least one */
    READ_WAIT,   /* none yet: the source will call source_readable */
    READ_FULL,   /* none, and no room for more until some are released; `err` is the failure if none can be */
    READ_END,    /* the input has ended, or `until` is reached */
    READ_FAILED, /* see `err` */
};

enum source_edge { EDGE_START, EDGE_EARLIEST, EDGE_LATEST };

/* For a source that several instances can divide into shares, each of which is read in one order. shares.h says how. */
struct source_sharing {
    /* These are for the whole. From `join` until `leave` it calls source_assigned at each change, and again after each
     * `confirm`, as soon as it is sure that no other instance has been given its shares. */
    void (*join)(struct source *whole);
    void (*confirm)(struct source *whole);
    void (*leave)(struct source *whole);

    /* How far into its share a position lies, as a count from 0. The position may be the whole's. */
    int64_t (*rank)(struct source *share, const json_t *position);
};

struct source_type {
    /* 1. The configuration. There is no source yet, and none of the functions is required. */

    const char *name;
    const char *help;
    const struct option_spec *options;
    size_t options_size;

    /* Checks what the table cannot, such as a wave that could never end, and fills in the defaults that depend on other
     * options. The job's own options are set; its outputs are not yet. */
    bool (*check)(void *options, const struct job_config *job, const struct section *section, struct error *err);

    /* Another kind that takes over under these options, such as standard input's from files; or NULL. */
    const struct source_type *(*variant)(const void *options);

    /* What follows from the options. `arena` lasts as long as they do. */
    struct source_traits (*traits)(const void *options, struct arena *arena);

    /* A new reference to the schema of its rows, if it adds columns to the one that the user has written. */
    struct schema *(*row_schema)(const void *options, struct schema *written, struct error *err);

    /* Tries the endpoint, as probe.h describes. */
    void (*probe)(const struct job_config *job, struct probe *probe);

    /* 2. Reading. Every source has all of these. */

    /* The source arrives zeroed but for its first member. `create` does no I/O. After `destroy` the engine frees the
     * struct and hears nothing more; cleaning up that takes time carries on under loop_hold. */
    size_t size;
    void (*create)(struct source *source);
    void (*destroy)(struct source *source);

    /* Gets ready to say where its edges are, then calls source_opened or source_failed. It is called again after every
     * failure, and keeps whatever is still sound. `recorded` is where the job last noted that it stood, or NULL. */
    void (*open)(struct source *source, const json_t *recorded);

    /* A new position, as of `open`. EDGE_START is where a job with nothing stored begins. */
    json_t *(*edge)(struct source *source, enum source_edge edge);

    /* Reads on from `from`, and sets the cursor there. With `until`, reading ends at that position and not before.
     * A position that the source no longer has is a failure, here or at a later `read`. */
    bool (*seek)(struct source *source, const json_t *from, const json_t *until, struct error *err);

    /* Fills an empty batch with rows of one schema, up to batch_is_full. The engine may hold it for a while. */
    enum read_result (*read)(struct source *source, struct batch *batch, struct error *err);

    /* Moves the cursor past `count` rows of a batch, from `first`. Every row read is passed once, in order. */
    void (*advance)(struct source *source, const struct batch *batch, size_t first, size_t count);

    /* The cursor, as a new position. */
    json_t *(*position)(struct source *source);

    /* Where a row came from, as a new object for people to read in the reject file. */
    json_t *(*locate)(struct source *source, const struct row *row);

    /* 3. Optional steps, in the order of a job's life. */

    /* Starts taking in rows that would otherwise be lost. Follows each `open`, except for `wavegate reset`. A source
     * that does so also says whether more may still come, and has an exact `distance`. */
    void (*start_intake)(struct source *source);
    bool (*is_taking_in)(struct source *source);

    struct source_sharing sharing; /* if its traits can say `is_shared` */

    /* Makes the rows before the cursor safe from a power cut, then calls source_synced. */
    void (*sync)(struct source *source);

    /* Every output has the rows before `position`, so they will not be asked for again. */
    void (*release)(struct source *source, const json_t *position);

    /* Whether it has given up rows that were released, so that the outputs have the only copy. */
    bool (*has_dropped_rows)(struct source *source);

    /* A reload has kept the source, and may have changed `job` and the options that are marked `live`. */
    void (*retune)(struct source *source);

    /* Every output has all the rows. Fails if the run must count as failed nevertheless. */
    bool (*check_finished)(struct source *source, struct error *err);

    /* 4. Optional details for people, in the status and for `wavegate reset`. No row depends on them. */

    /* How many rows lie after `from` and before `to`; or at most, if it `counts_gaps` between rows too. */
    uint64_t (*distance)(struct source *source, const json_t *from, const json_t *to);
    bool counts_gaps;

    /* Appends a position as a phrase, if its JSON is not one. */
    void (*name_position)(struct source *source, const json_t *position, struct buffer *out);

    /* The share of the input that has been read, from 0 to 1; negative if that is not known. */
    double (*progress)(struct source *source);

    /* Adds its own details to the job's status. An integer is a count that only grows, but for "lag". A source that
     * polls gives "poll_age_seconds", a real: the time since it last heard from its system. "problem" is a phrase for
     * what keeps rows from coming now, and makes the job unhealthy. */
    void (*report)(struct source *source, json_t *counters);
};

/* Every kind, then NULL. */
extern const struct source_type *const source_types[MAX_TYPES + 1];

/* A source calls these on the loop at any time, also from within a call by the engine, which acts on a later turn. */

/* Positions are kept under `identity`, which tells this source from any other that the job may have read. */
void source_opened(struct source *source, const char *identity);
void source_readable(struct source *source);

/* `failure` is NULL, or why the rows are not safe. The job then ends without a commit of them. */
void source_synced(struct source *source, const struct error *failure);

/* Borrows an array of the instance's shares, by names that suit a file. */
void source_assigned(struct source *whole, json_t *names);

/* After a transient error the engine opens the source again, with back-off. Any other fails the job, once the rows
 * that `read` still gives have been delivered. */
void source_failed(struct source *source, const struct error *err);

bool source_is_stopping(const struct source *source);

/* Whether it was opened for `wavegate reset`, to that edge. */
bool source_is_reset_to(const struct source *source, enum source_edge edge);

/* Whether the job's rules fit rows of this schema. Rows that they do not fit would fail the job. */
MUST_CHECK bool source_can_route(struct source *source, struct schema *schema, struct error *err);

/* Makes `decoder` the batch's, and has it step over the columns that the job does not use. Call it before decoding. */
void source_use_decoder(struct source *source, struct batch *batch, struct decoder *decoder);

/* The same for rows of `schema`, which has the decoder's columns and then some that the source fills itself. */
void source_use_decoder_within(struct source *source, struct batch *batch, struct decoder *decoder,
                               struct schema *schema);
