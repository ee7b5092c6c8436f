/* The values that Avro keeps inside bytes, a fixed or a string: decimals, UUIDs and durations. */
#pragma once

#include "codec/avro/plan.h"

enum { AVRO_LOGICAL_MAX_SIZE = 128 };

MUST_CHECK bool avro_logical_read(const struct avro_node *node, struct bytes bytes, struct arena *arena,
                                  struct value *out, struct error *err);

/* Writes at most AVRO_LOGICAL_MAX_SIZE bytes, with no size before them, and returns their end. */
MUST_CHECK char *avro_logical_write(const struct avro_node *node, const struct value *value, char *out,
                                    struct error *err);
