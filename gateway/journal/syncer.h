/* Makes what the writer has written durable, off the loop, and then moves the journal's mark. */
#pragma once

#include "gateway/journal/segments.h"

typedef void syncer_done_fn(void *context, const struct error *failure);

/* All that `segments` lists must be durable already. */
struct syncer *syncer_new(const struct segments *segments, syncer_done_fn *done, void *context);

/* Syncs what is left, with no further call of `done`. */
void syncer_free(struct syncer *syncer);

/* Takes the descriptor of what is now the newest file, open for reading and writing. It stays open until the next. */
void syncer_add_file(struct syncer *syncer, int fd, const struct segment *segment);

/* The newest file has grown to `size`, and the journal to `end`. */
void syncer_note_growth(struct syncer *syncer, off_t size, struct journal_place end);

/* Does nothing if a sync is under way, or none is needed. */
void syncer_start(struct syncer *syncer);

bool syncer_is_needed(const struct syncer *syncer);

/* Whether the last sync failed. */
bool syncer_is_failing(const struct syncer *syncer);

/* The records before this one are durable. */
uint64_t syncer_durable_end(const struct syncer *syncer);
