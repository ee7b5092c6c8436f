/* What the two files of the reader share. A step that returns false has failed the reader. */
#pragma once

#include "gateway/sql/reader.h"

const char *reader_query(const struct sql_reader *reader);
bool reader_is_polling(const struct sql_reader *reader);
bool reader_has_horizon(const struct sql_reader *reader); /* it must be connected */

void reader_fail(struct sql_reader *reader, const struct error *err);
bool reader_succeeded(struct sql_reader *reader, const struct sql_fault *fault);
bool reader_make_plan(struct sql_reader *reader, const struct sql_result *result);

/* `next` also waits for the queue to be empty. */
void reader_after_delay(struct sql_reader *reader, int64_t delay, void (*next)(struct sql_reader *reader));

/* Runs the rows of a range that lie after the last id, unless it is for nulls. */
void reader_select(struct sql_reader *reader, enum statement_kind kind, struct sql_range range, sql_done_fn *done);

void reader_start_pass(struct sql_reader *reader);
void reader_stream(struct sql_reader *reader);
void reader_end_pass(struct sql_reader *reader);
