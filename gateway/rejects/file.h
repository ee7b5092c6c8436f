/* Appending to a reject file and reading its keys back. All of this blocks. */
#pragma once

#include "gateway/rejects/withheld.h"

/* A place in a file that may since have been rotated, edited or removed. */
struct file_mark {
    int64_t inode;
    int64_t offset;
    int64_t hash; /* of the bytes just before it, which an edit in place moves */
};

/* Appends whole lines durably, or nothing. A file that has reached `rotate_at` bytes, unless that is 0, is first
 * renamed to PATH.<time>. Sets `end`. */
MUST_CHECK bool reject_file_append(const char *path, struct bytes lines, int64_t rotate_at, struct file_mark *end,
                                   struct error *err);

/* Adds the keys of the lines after `mark` that have one of the scopes, and moves `mark` to the end. */
MUST_CHECK bool reject_file_recall(const char *path, const uint64_t *scopes, size_t scope_count, struct file_mark *mark,
                                   struct withheld *keys, struct error *err);

typedef bool reject_file_fn(const char *path, void *context, struct error *err);

/* Visits the files that were rotated from `path`, oldest first, and then `path`, which need not exist. */
MUST_CHECK bool reject_file_visit_all(const char *path, reject_file_fn *visit, void *context, struct error *err);

/* What rotation adds to a name, as an extended glob. */
#define ROTATED_SUFFIX ".+([0-9])T+([0-9]).+([0-9])Z"
