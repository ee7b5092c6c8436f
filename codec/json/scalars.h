/* Reading the values that have no parts. */
#pragma once

#include "codec/json/plan.h"

/* For a type that is neither composite nor complex. */
json_read_fn *json_scalar_reader(const struct type *type);

/* Reads such a value from its text with no quotes or escapes. The value points into `text` and `arena`. */
MUST_CHECK bool scalar_from_text(const struct type *type, struct bytes text, struct arena *arena, struct value *out,
                                 struct error *err);

/* Reads true or false, and returns its end; or NULL. Which word comes is often a toss-up, so nothing branches on it. */
static inline const char *boolean_scan(const char *at, const char *end, struct value *out)
{
    static const char endings[2][4] = { "alse", "true" };
    bool truth = at < end && *at == 't';
    ptrdiff_t size = 5 - truth;
    if (end - at < size || *at != "ft"[truth] || memcmp(at + size - 4, endings[truth], 4) != 0)
        return NULL;
    *out = (struct value){ .boolean = truth };
    return at + size;
}
