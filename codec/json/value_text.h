/* One value on its own as JSON or as plain text, outside any row. */
#pragma once

#include "codec/batch.h"

/* Appends the value as it would stand in a JSON row. */
MUST_CHECK bool value_to_json(const struct type *type, const struct value *value, struct buffer *out,
                              struct error *err);

/* Appends the text of a value that is not null: a string's own bytes, else its JSON without quotes around a scalar. */
MUST_CHECK bool value_to_text(const struct type *type, const struct value *value, struct buffer *out,
                              struct error *err);

/* The reverse of value_to_text. The value points into `text` and `arena`. A composite type is planned anew at each
 * call: to read many values of one, keep a plan from reader.h. */
MUST_CHECK bool value_from_text(const struct type *type, struct bytes text, struct arena *arena, struct value *out,
                                struct error *err);
