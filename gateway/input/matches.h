/* The files that a source's path stands for. */
#pragma once

#include "gateway/config/config.h"
#include "gateway/core/own_files.h"

struct match {
    const char *path;
    uint64_t id;    /* a hash of the path */
    uint64_t stamp; /* changes whenever its plain bytes may have */
    uint64_t size;
    uint64_t trusted; /* this process has read or checked the bytes before this offset */
};

struct matches {
    struct match *items; /* by name, byte by byte */
    struct match **by_id;
    size_t count;
    uint64_t size; /* of them all */

    const char *pattern;
    uint64_t packing_hash;
    struct own_files own;
    struct arena arena;
};

/* Copies what it needs of the configuration, and does no I/O. */
struct matches *matches_new(const struct job_config *job);
void matches_free(struct matches *matches); /* accepts NULL */

/* Lists the files, but not those that the job writes. Fails if there are none. This blocks. */
MUST_CHECK bool matches_list(struct matches *matches, struct error *err);

/* Or NULL. */
struct match *matches_find(const struct matches *matches, uint64_t id);
