/* One row in Avro's binary encoding. */
#pragma once

#include "codec/avro/plan.h"

/* Reads the whole of `datum`, making at most `max_values` values. They point into it and `arena`. */
MUST_CHECK const struct value *avro_read_datum(const struct avro_node *root, struct bytes datum, const bool *wanted,
                                               size_t max_values, struct arena *arena, struct error *err);

/* A time that is finer than its field is refused, unless `cuts_times`. */
MUST_CHECK bool avro_write_datum(const struct avro_node *root, const struct value *values, bool cuts_times,
                                 struct buffer *out, struct error *err);
