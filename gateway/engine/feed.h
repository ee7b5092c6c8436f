/* Reads the source, finds where waves end, and holds rows back until their wave is complete and has passed the abort
 * rules. The source's cursor moves as rows are taken, so it stands at the end of a wave whenever none are ready. */
#pragma once

#include "gateway/engine/aborts.h"
#include "gateway/engine/checkpoint.h"
#include "gateway/engine/router.h"

enum feed_mode {
    FEED_STREAMING, /* hold each wave in memory until it is complete */
    FEED_SCOUTING,  /* pass over rows, to find the end of a wave that is too large to hold */
    FEED_REPLAYING, /* the rows are known to be whole waves */
};

enum feed_result {
    FEED_MORE, /* rows may be ready; take them, then read again */
    FEED_WAIT,
    FEED_FULL,     /* as READ_FULL; see `err` */
    FEED_END,      /* this and those below last until the next feed_start */
    FEED_OVERSIZE, /* the open wave is too large to hold */
    FEED_TRIPPED,  /* the last row held reached the limit of `tripped` */
    FEED_FAILED,   /* see `err` */
};

struct feed {
    struct source *source;
    struct router *router;
    struct aborts *aborts;
    enum feed_mode mode;

    struct held_batch *head, *tail, *spare;
    size_t taken; /* rows of `head` */
    size_t held;  /* rows not yet taken */
    size_t ready; /* the first of those, which lie in complete waves */
    size_t memory;
    bool closes_wave; /* the ready rows end a wave that no row of theirs marks */

    uint64_t rows_read, rows_taken; /* since the job began */
    uint64_t wave_rows;             /* in the open wave */
    int64_t wave_opened_at, wave_deadline;
    bool found_wave_end; /* while scouting */
    bool at_final;       /* the last row taken ended the input */

    enum feed_result result;
    const struct tally *tripped;
    int64_t tripped_at; /* the clock that the rule saw */
    struct error err;
};

void feed_init(struct feed *feed, struct source *source, struct router *router, struct aborts *aborts);
void feed_free(struct feed *feed);

/* Frees the batches that wait to be used again. All rows that were taken must be done with. */
void feed_shrink(struct feed *feed);

/* Drops what is held and reads on from `from`, up to `until` if that is not NULL. */
void feed_start(struct feed *feed, enum feed_mode mode, const struct checkpoint *from, const struct checkpoint *until);

/* Reads one batch. No rows may be ready. */
enum feed_result feed_read(struct feed *feed);

/* Takes the next ready rows, if there are any. They stay valid until the next call on the feed. */
bool feed_take(struct feed *feed, struct slice *slice);

/* Passes over all that is held, and scouts from there. */
void feed_pass_over(struct feed *feed);

/* Ends the open wave, if there is one, after the last row read. */
void feed_end_wave(struct feed *feed);
