/* Reading the values that have no parts. */
#pragma once

#include "codec/json/plan.h"

/* For a type that is neither composite nor complex. */
json_read_fn *json_scalar_reader(const struct type *type);

/* Reads such a value from its text with no quotes or escapes. The value points into `text` and `arena`. */
MUST_CHECK bool scalar_from_text(const struct type *type, struct bytes text, struct arena *arena, struct value *out,
                                 struct error *err);
