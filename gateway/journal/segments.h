/* The journal's files: each is named after the journal's id and its first sequence number. */
#pragma once

#include "gateway/journal/frame.h"

/* A place between two records. */
struct journal_place {
    uint64_t sequence;
    uint64_t rows; /* before it */
};

struct segment {
    struct journal_place start;
    off_t size;
};

struct segments {
    char *folder;
    uint64_t id;
    struct segment *items; /* oldest first */
    size_t count;
    struct journal_place end;
};

/* What was found at the end of the newest file. */
struct journal_tail {
    bool ended;                     /* its last record is a FRAME_END */
    struct journal_place run_start; /* what that says, or zero */
    off_t torn_size;                /* of what followed its last sound frame */
};

/* The payload of a FRAME_END, little-endian. */
struct stored_place {
    uint64_t sequence, rows;
};

/* Lists the files of `segments->folder`, creating it if need be, and finds where they end. With no files it chooses a
 * new id. This blocks. */
MUST_CHECK bool segments_load(struct segments *segments, struct journal_tail *tail, struct error *err);

/* The caller frees it. */
char *segment_path(const struct segments *segments, uint64_t first_sequence);

/* Lists an empty file that starts at the end. */
void segments_add(struct segments *segments);

/* The newest file that starts at or before `sequence`, or NULL. */
const struct segment *segments_find(const struct segments *segments, uint64_t sequence);

void segments_free(struct segments *segments);
