/* JSON text to values, led by a plan that is made once for a type. */
#pragma once

#include "codec/type.h"

struct json_plan;

/* The plan lives in `arena`. It learns the order in which fields arrive, so it serves one thread. */
MUST_CHECK struct json_plan *json_plan_new(const struct type *type, struct arena *arena, struct error *err);

/* Reads the whole of `text`. The value points into `text` and `arena`. For a tuple, `wanted` may have a flag for each
 * field: the others are only checked to be JSON. */
MUST_CHECK bool json_read(const struct json_plan *plan, struct bytes text, const bool *wanted, struct arena *arena,
                          struct value *out, struct error *err);
