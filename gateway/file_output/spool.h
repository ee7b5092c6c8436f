/* Encoded rows wait in a spool in the state folder until they are published. It is one row of frames, however many
 * files the rows are for, so a commit costs the same few syncs. A bundle is the rows that are published together: a
 * SPOOL_BEGIN, any number of SPOOL_ROWS, and a SPOOL_END. A place in the spool is an offset that only grows.
 *
 * All but the making of frames blocks. One writer and one reader may work at the same time. */
#pragma once

#include "codec/base/buffer.h"
#include "codec/base/error.h"

enum spool_frame_type {
    SPOOL_BEGIN = 1, /* the layout */
    SPOOL_ROWS,
    SPOOL_END, /* the checkpoint, if the bundle ends with a commit */
};

struct spool_frame {
    enum spool_frame_type type;
    uint32_t part;
    struct bytes folder;
    struct bytes payload;
};

/* Appends a frame, whose payload goes on with whatever is appended to `out` until spool_frame_end. */
size_t spool_frame_begin(const struct spool_frame *frame, struct buffer *out);
void spool_frame_end(size_t start, struct buffer *out);

static inline void spool_frame_append(const struct spool_frame *frame, struct buffer *out)
{
    spool_frame_end(spool_frame_begin(frame, out), out);
}

/* The writer's or the reader's hold on the spool. Set `folder` and `offset`, and leave the rest zero. */
struct spool_cursor {
    const char *folder;
    int64_t offset;
    bool reads_once; /* so what it has read need not fill the page cache until its bundle ends */
    char *path;      /* of the open segment, or NULL */
    int fd;
    int64_t segment_start;
    struct buffer window; /* what the reader has read ahead */
    int64_t window_start;
};

void spool_cursor_close(struct spool_cursor *cursor);

MUST_CHECK bool spool_write(struct spool_cursor *cursor, struct bytes frames, struct error *err);
MUST_CHECK bool spool_sync(struct spool_cursor *cursor, struct error *err);

/* Reads the frame at the cursor, and nothing from `limit` on. It is valid until the next call. */
MUST_CHECK bool spool_read(struct spool_cursor *cursor, int64_t limit, struct spool_frame *frame, struct error *err);

/* Removes all from `offset` on. No cursor may be open. */
MUST_CHECK bool spool_cut(const char *folder, int64_t offset, struct error *err);

/* Removes the segments that start before `offset`. */
MUST_CHECK bool spool_trim(const char *folder, int64_t offset, struct error *err);
