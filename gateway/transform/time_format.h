/* Dates and times as text, under a format such as "%yyyy-%mm-%dd %hh:%nn:%ss". No time zone is ever consulted. */
#pragma once

#include "codec/type.h"

enum time_direction { TIME_READING, TIME_WRITING };

/* `kind` is TYPE_DATE, TYPE_TIME or TYPE_TIMESTAMP, and with `text` NULL the format is that kind's default. Fails on a
 * tag that the kind does not have, and on a format for reading that does not name one day. It points into `text`. */
MUST_CHECK const struct time_format *time_format_new(const struct value *text, enum type_kind kind,
                                                     enum time_direction direction, struct arena *arena,
                                                     struct error *err);

/* Reads the whole of `text`. */
MUST_CHECK bool time_format_read(const struct time_format *format, struct bytes text, struct value *out,
                                 struct error *err);

/* Fails outside the years 1 to 9999. */
MUST_CHECK bool time_format_write(const struct time_format *format, const struct value *value, struct buffer *out,
                                  struct error *err);
