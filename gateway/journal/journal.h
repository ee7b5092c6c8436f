/* Rows kept on disk for a source that cannot replay. The source appends `bin` records as they arrive, and the job
 * reads them from here, so recovery is the ordinary path. */
#pragma once

#include "gateway/engine/source.h"

/* The first member of a journalled source's own struct. It makes the functions below fit its source_type. */
struct journalled_source {
    struct source source;
    struct journal *journal;
};

typedef void journal_room_fn(struct source *source);

/* For `open`: opens or creates the job's journal unless that is done, then calls source_opened or source_failed.
 * `on_room` is called when a journal that had no room has some again. */
void journalled_open(struct source *source, const json_t *recorded, int64_t max_size, journal_room_fn *on_room);

/* For `retune`. */
void journalled_set_max_size(struct source *source, int64_t max_size);

/* For `report`. Adds "journal", with its size and how long its room would last if nothing were released. */
void journalled_report(struct source *source, json_t *details);

/* For `destroy`. Syncs what was appended. */
void journalled_close(struct source *source);

bool journalled_is_taking_in(struct source *source);
json_t *journalled_edge(struct source *source, enum source_edge edge);
uint64_t journalled_distance(struct source *source, const json_t *from, const json_t *to);
void journalled_name_position(struct source *source, const json_t *position, struct buffer *out);
bool journalled_seek(struct source *source, const json_t *from, const json_t *until, struct error *err);
enum read_result journalled_read(struct source *source, struct batch *batch, struct error *err);
void journalled_advance(struct source *source, const struct batch *batch, size_t first, size_t count);
json_t *journalled_position(struct source *source);
json_t *journalled_locate(struct source *source, const struct row *row);
void journalled_sync(struct source *source);
void journalled_release(struct source *source, const json_t *position);
bool journalled_has_dropped_rows(struct source *source); /* for a source that does not start afresh */

#define JOURNALLED_SOURCE_OPERATIONS                                                                          \
    .edge = journalled_edge, .seek = journalled_seek, .read = journalled_read, .advance = journalled_advance, \
    .position = journalled_position, .locate = journalled_locate, .sync = journalled_sync,                    \
    .release = journalled_release, .distance = journalled_distance, .is_taking_in = journalled_is_taking_in,  \
    .name_position = journalled_name_position

/* Appending cannot fail: what a full disk refuses waits in memory. Take in no more while there is no room. */
bool journal_has_room(const struct journal *journal);

/* One append should hold about this much, or a single larger record. */
#define JOURNAL_APPEND_SIZE (96 * KIB)

/* Says how to read the records that follow. Of the options, `punctuations` and `delay_field` count. */
void journal_set_schema(struct journal *journal, struct schema *schema, const struct format_options *options);

/* Whole records: tuples and punctuations. A final punctuation among them is only a watermark. */
void journal_append(struct journal *journal, struct bytes records, size_t record_count, size_t tuple_count);

/* Bytes that are no record, such as half a tuple. They reach the rejects in their turn. */
void journal_append_bad(struct journal *journal, struct bytes raw, const struct error *err);
void journal_append_fault(struct journal *journal, struct bytes raw, const struct fault *fault);

/* The input has ended: the job finishes when it gets here. */
void journal_append_end(struct journal *journal);

/* For a source that `starts_afresh`: unless the journal has ended, no output will get what it holds, and a new run
 * begins. Loading the journal does this. A source that must begin its input again later calls it from `open`. */
void journal_discard_unfinished(struct journal *journal);

/* Whether the journal closes with an end that the job has yet to get past. A start then finishes that run, and takes
 * in nothing new. */
bool journal_has_ended(const struct journal *journal);

/* The sequence number that the next record will get, which tells the log where a break fell. */
uint64_t journal_next_sequence(const struct journal *journal);
