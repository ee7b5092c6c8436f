/* How far the journal is known to have been durable. That tells damage at its end from a write that a crash left
 * unfinished. The mark is written after each sync and never synced itself, so it can lag but never lead. */
#pragma once

#include "gateway/journal/frame.h"

struct journal_mark {
    uint64_t journal_id;
    struct journal_place end;
    uint64_t file; /* the first sequence number of the newest file then */
    off_t size;    /* of that file */
};

/* Whether the folder has a sound one. Both block. */
MUST_CHECK bool mark_read(const char *folder, struct journal_mark *mark);
void mark_write(const char *folder, const struct journal_mark *mark);
