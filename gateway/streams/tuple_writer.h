/* Turns a job's rows into the tuples that a Streams operator expects: reconciles, fills in for nulls, and encodes. */
#pragma once

#include "gateway/config/unmatched.h"
#include "gateway/streams/layout.h"
#include "gateway/streams/null_values.h"

struct tuple_rules {
    enum unmatched_action unmatched_attribute;
    enum unmatched_action unmatched_column;
    struct null_values null_values;
};

/* Whether rows of one schema can ever be sent as tuples of the other. Logs nothing. */
MUST_CHECK bool tuple_rules_allow(const struct tuple_rules *rules, struct schema *rows, struct schema *tuples,
                                  struct error *err);

struct tuple_writer *tuple_writer_new(const struct tuple_rules *rules, const char *subject);
void tuple_writer_free(struct tuple_writer *writer);

/* Gets ready for the three functions below. It costs nothing if neither side has changed. The layout may change only
 * after tuple_writer_end_stream. */
MUST_CHECK bool tuple_writer_plan(struct tuple_writer *writer, struct schema *rows, const struct link_layout *layout,
                                  struct error *err);

/* Appends one tuple. If a value does not fit, `out` is left as it was and `err` has the column. */
MUST_CHECK bool tuple_writer_write(struct tuple_writer *writer, const struct value *values, struct buffer *out,
                                   struct error *err);
void tuple_writer_punctuate(struct tuple_writer *writer, enum row_kind kind, struct buffer *out);

/* Appends what compression holds back. */
void tuple_writer_flush(struct tuple_writer *writer, struct buffer *out);

/* Appends what a compressed stream ends with. The next tuple begins a new stream, for a new connection. */
void tuple_writer_end_stream(struct tuple_writer *writer, struct buffer *out);

uint64_t tuple_writer_stand_in_count(const struct tuple_writer *writer);
