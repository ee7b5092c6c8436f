/* The places at which files were left for others, kept in the state folder. Each names the one before it, so a
 * position stands for any number of files by naming the last. */
#pragma once

#include <sys/types.h>

#include "gateway/input/place.h"

/* This blocks. */
MUST_CHECK struct trail *trail_load(const char *folder, struct error *err);
void trail_free(struct trail *trail); /* accepts NULL */

/* Returns what a later place has as its `after`. */
uint64_t trail_add(struct trail *trail, const struct place *place);

/* The place with that id, or NULL. */
const struct place *trail_find(const struct trail *trail, uint64_t id);

/* A part of the trail's file. */
struct trail_part {
    char *path;
    off_t from, to;
};

/* Writes what is left to write. If there is then anything to sync, sets `unsynced`, whose path the caller frees. */
MUST_CHECK bool trail_flush(struct trail *trail, struct trail_part *unsynced, struct error *err);
void trail_note_synced(struct trail *trail, const struct trail_part *part);
