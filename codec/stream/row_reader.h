/* Reads rows from one stream that arrives in chunks of any size: unpacks it, and carries an unfinished record over.
 *
 *     while ((result = row_reader_fill(reader, batch, err)) == STREAM_HUNGRY)
 *         append the next chunk to row_reader_inbox(reader), or call row_reader_end_input(reader);
 *
 * A record's offset counts plain bytes, and is its row's `origin.offset`. The reason of a ROW_BAD starts with its line,
 * or its byte if the format has no lines; so does the text of a failure. */
#pragma once

#include "codec/stream/packing.h"

/* Retains the decoder, which must be new: it keeps the state of this stream. */
MUST_CHECK struct row_reader *row_reader_new(struct decoder *decoder, const struct packing *packing, struct error *err);
void row_reader_free(struct row_reader *reader); /* accepts NULL */

/* The buffer to which the caller appends the next chunk. Ask again for each, and only when the reader is hungry. */
struct buffer *row_reader_inbox(struct row_reader *reader);

/* No more follows: an unfinished record becomes a ROW_BAD, and unfinished compression a failure. */
void row_reader_end_input(struct row_reader *reader);

/* STREAM_MORE comes with a row, which points into `arena` and, until the next call of any kind, into the reader. */
MUST_CHECK enum stream_result row_reader_next(struct row_reader *reader, struct arena *arena, struct row *row,
                                              struct error *err);

/* Adds rows that live wholly in the batch, and gives it the decoder. STREAM_MORE says that the batch is full. Rows may
 * have been added whatever the result. */
MUST_CHECK enum stream_result row_reader_fill(struct row_reader *reader, struct batch *batch, struct error *err);

/* A large record that comes in pieces is not decoded again for each. On a live link it may be the last for a while, so
 * while the hungry reader is putting that off, the caller insists after a pause, and reads again. */
bool row_reader_is_putting_off(const struct row_reader *reader);
void row_reader_insist(struct row_reader *reader);

/* Where the next record starts. */
uint64_t row_reader_offset(const struct row_reader *reader);

/* Counts lines as the reader does. */
uint64_t line_ends_in(struct bytes text);

/* Puts the place of the row last read by row_reader_next in front of the error's text. Returns false. */
bool row_reader_blame(struct row_reader *reader, const struct row *row, struct error *err);

/* The plain bytes that have made no row, as after a failure. */
struct bytes row_reader_unread(const struct row_reader *reader);

/* Forgets all that the reader holds, and goes on with plain bytes from the record at `offset`. Lines count from 1; 0 is
 * unknown. To resume a stream, first read with row_reader_next from its start while the decoder `awaits_header`. */
void row_reader_jump_to(struct row_reader *reader, uint64_t offset, uint64_t line);
