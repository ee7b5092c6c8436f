/* Gives a round's rejects back to the engine as rows. Its options are the struct round. It reads on the loop, where
 * nothing else runs during a replay. */
#pragma once

#include <stdio.h>

#include "gateway/engine/source.h"
#include "gateway/rejects/stored.h"

/* A refetcher starts with this, and takes over the operations that it does not change. */
struct replay_source {
    struct source base;
    FILE *file;
    char *line;
    size_t capacity;
    uint64_t next, until, cursor;

    json_t *plan;            /* all that the rows of a batch share: their reading, schema and output */
    struct decoder *decoder; /* NULL if there can be none, for the reason in `plan_error` */
    struct decoder *added;   /* for the columns that the source put after the record's own; or NULL */
    struct schema *schema;   /* of the two together */
    struct error plan_error;
};

extern const struct source_type replay_source_type;

void replay_open(struct source *source, const json_t *recorded);
void replay_close(struct source *source);
json_t *replay_edge(struct source *source, enum source_edge which);
bool replay_seek(struct source *source, const json_t *from, const json_t *until, struct error *err);
void replay_advance(struct source *source, const struct batch *batch, size_t first, size_t count);
json_t *replay_position(struct source *source);
json_t *replay_locate(struct source *source, const struct row *row);

#define REPLAY_SOURCE_OPERATIONS                                                            \
    .name = "rejects", .open = replay_open, .edge = replay_edge, .advance = replay_advance, \
    .position = replay_position, .locate = replay_locate

/* Reads the line at that offset. Sets `size` to that of the line, or 0 at the end. */
MUST_CHECK bool replay_read_reject(struct replay_source *self, uint64_t offset, struct stored_reject *reject,
                                   size_t *size, struct error *err);
