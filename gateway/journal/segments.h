/* The journal's files: each is named after the journal's id and its first sequence number. */
#pragma once

#include "gateway/journal/mark.h"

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
    uint64_t lost_records;          /* that had been synced, so that it is no unfinished write */
};

/* The payload of a FRAME_END, little-endian. */
struct stored_place {
    uint64_t sequence, rows;
};

/* Lists the files of `segments->folder`, creating it if need be, finds where they end, and makes them durable. For an
 * empty folder it chooses a new id. This blocks. */
MUST_CHECK bool segments_load(struct segments *segments, struct journal_tail *tail, struct error *err);

struct segment_name {
    uint64_t journal_id, first_sequence;
    bool is_set_aside; /* it ends in DAMAGED_SUFFIX, and is no longer part of the journal */
};

#define DAMAGED_SUFFIX ".damaged"

typedef bool segment_name_fn(void *context, const char *text, struct segment_name name, struct error *err);

/* Visits the journal files in a folder, in order. Fails at one of a later version. This blocks. */
MUST_CHECK bool segments_list(const char *folder, segment_name_fn *visit, void *context, struct error *err);

/* The caller frees them. */
char *segments_folder(const char *job_state_dir);
char *segment_path(const struct segments *segments, uint64_t first_sequence);

/* Lists an empty file that starts at the end. */
void segments_add(struct segments *segments);

/* The newest file that starts at or before `sequence`, or NULL. */
const struct segment *segments_find(const struct segments *segments, uint64_t sequence);

void segments_free(struct segments *segments);
