/* Values to JSON text, with no white space. */
#pragma once

#include "codec/type.h"

/* What stands before a field's value: {"name": for the first, and ,"name": for the others. A block of zeros
 * follows it. Fails if the name is not UTF-8. */
MUST_CHECK bool json_render_key(const struct type *tuple, size_t index, struct arena *arena, struct bytes *key,
                                struct error *err);

/* Each of these appends, and on failure may leave a part behind. */
MUST_CHECK bool json_write_value(const struct type *type, const struct value *value, struct buffer *out,
                                 struct error *err);
MUST_CHECK bool json_write_row(const struct type *tuple, const struct bytes *keys, const struct value *values,
                               struct buffer *out, struct error *err);

/* Any other map is an array of [key, value]. */
static inline bool json_is_object_map(const struct type *map)
{
    return type_is_string(map->key) && !map->key->optional;
}
