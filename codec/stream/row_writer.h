/* Writes rows to one stream: encodes them, then packs them. Each call appends what is ready to `out`. */
#pragma once

#include "codec/stream/packing.h"

MUST_CHECK struct row_writer *row_writer_new(const struct format *format, struct schema *schema,
                                             const struct format_options *options, const struct packing *packing,
                                             struct error *err);
void row_writer_free(struct row_writer *writer); /* accepts NULL */

/* Comes first. Writes the header, if the format and its options have one, and fails if the encoding lacks a character
 * of it. */
MUST_CHECK bool row_writer_begin(struct row_writer *writer, struct buffer *out, struct error *err);

/* A row that the format or the encoding cannot hold leaves no trace in the stream. */
MUST_CHECK bool row_writer_write(struct row_writer *writer, const struct value *values, struct buffer *out,
                                 struct error *err);

/* As encode_punctuation. */
void row_writer_punctuate(struct row_writer *writer, enum row_kind kind, struct buffer *out);

/* As packer_flush and packer_end_member. A compressed stream must end with the second. */
void row_writer_flush(struct row_writer *writer, struct buffer *out);
void row_writer_end_member(struct row_writer *writer, struct buffer *out);
