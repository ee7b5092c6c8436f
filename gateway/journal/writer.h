/* Appends frames to the journal's files, syncs them each second and on demand, and deletes those that are done with. */
#pragma once

#include "gateway/journal/segments.h"

struct writer_events {
    void (*changed)(void *context); /* there is more to read, or more room */
    void (*synced)(void *context);  /* a sync has ended. One that failed is tried again each second */
};

/* Borrows `segments`, and goes on at the end of the newest. */
struct journal_writer *writer_new(struct segments *segments, int64_t max_size, const char *subject,
                                  const struct writer_events *events, void *context);

/* Syncs what was written. */
void writer_free(struct journal_writer *writer);

/* Numbers the frame and writes it. If the disk refuses, it waits in memory and is tried again each second. */
void writer_append(struct journal_writer *writer, struct frame frame);

/* Where the next frame will start, counting those that wait. */
struct journal_place writer_next_place(const struct journal_writer *writer);

void writer_set_max_size(struct journal_writer *writer, int64_t max_size);

/* The bytes in the files. */
int64_t writer_size(const struct journal_writer *writer);
bool writer_is_at_max_size(const struct journal_writer *writer);

/* Whether the disk refuses to write or to sync. */
bool writer_is_stalled(const struct journal_writer *writer);

/* Whether the records before `sequence` are durable. If not, `synced` is called when that may have changed. */
bool writer_sync(struct journal_writer *writer, uint64_t sequence);

/* Deletes the files that hold nothing from `sequence` on. */
void writer_trim(struct journal_writer *writer, uint64_t sequence);
