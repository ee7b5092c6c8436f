/* The journal's unit of writing: a checksummed header and payload. docs/stored-formats.md has the layout. */
#pragma once

#include <sys/types.h>

#include "codec/base/arena.h"
#include "codec/base/error.h"

enum { FRAME_HEADER_SIZE = 48 };

enum frame_kind {
    FRAME_LAYOUT = 1, /* JSON: how to read the records that follow */
    FRAME_RECORDS,    /* `bin` records */
    FRAME_BAD,        /* a column, a NUL, a reason, a NUL, and bytes that are no record */
    FRAME_END,        /* the input ended; for a source that starts afresh, where this run began */
    FRAME_GAP,        /* sequence numbers that a torn tail may have used, so that no position is ever reused */
    FRAME_FOREIGN,    /* as FRAME_BAD, but after the reason comes how to read the bytes, and a NUL */
    FRAME_MARK,       /* only in the file of mark.h */
};

/* A place between two records. */
struct journal_place {
    uint64_t sequence;
    uint64_t rows; /* before it */
};

struct frame {
    enum frame_kind kind;
    uint64_t sequence;    /* of its first record */
    uint32_t records;     /* the sequence numbers that it takes up */
    uint64_t rows_before; /* tuples and bad records since the journal began */
    uint32_t rows;
    uint32_t layout; /* a hash of the layout that its records need */
    struct bytes payload;
    uint64_t checksum; /* set by parsing */
};

static inline struct journal_place frame_start(const struct frame *frame)
{
    return (struct journal_place){ frame->sequence, frame->rows_before };
}

static inline struct journal_place frame_end(const struct frame *frame)
{
    return (struct journal_place){ frame->sequence + frame->records, frame->rows_before + frame->rows };
}

static inline size_t frame_size(const struct frame *frame)
{
    return FRAME_HEADER_SIZE + frame->payload.size;
}

/* Of the payload of a FRAME_LAYOUT. */
uint32_t layout_hash(struct bytes text);

/* The journal's id seeds each checksum, so that no payload can pass for a frame. */
void frame_write_header(const struct frame *frame, uint64_t journal_id, char header[FRAME_HEADER_SIZE]);

/* Whether `input` starts with a whole, sound frame. */
MUST_CHECK bool frame_parse(struct bytes input, uint64_t journal_id, struct frame *frame);

/* How far into damaged bytes, which must not be empty, the next frame can start at the earliest. */
size_t frame_next_candidate(struct bytes damaged);

/* For damaged bytes that start where a frame did, and are longer than a header. The payload ends at the next header. */
enum frame_kind frame_guess_kind(struct bytes damaged);
struct bytes frame_guess_payload(struct bytes damaged);

/* A place in one journal file, which has `size` bytes. */
struct frame_cursor {
    uint64_t journal_id;
    int fd;
    off_t offset;
    off_t size;
};

/* Empties `arena` and reads into it a stretch of frames, the first of which is sound and parsed. Damage is stepped
 * over, which moves `offset`; at the end of the file `stretch` is empty. Fails only if the file cannot be read. */
MUST_CHECK bool frame_cursor_read(struct frame_cursor *cursor, struct arena *arena, struct bytes *stretch,
                                  struct frame *first, struct error *err);
