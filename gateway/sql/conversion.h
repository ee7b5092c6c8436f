/* Converts between a row's values and a column's: as cast.h does, and in the ways that a database needs besides. Any
 * value goes to text and back, a collection as JSON; a boolean to a number and back; and text to a date or time. */
#pragma once

#include "codec/cast.h"

enum conversion_way { WAY_NONE, WAY_CAST, WAY_TO_TEXT, WAY_FROM_TEXT, WAY_FROM_JSON, WAY_FROM_BOOLEAN, WAY_TO_BOOLEAN };

struct sql_conversion {
    enum conversion_way way;
    const struct type *from, *to;
    const struct cast *cast;
    const struct json_plan *json;
};

/* Fails if no value could ever convert. The plan lives in `arena` and points to both types. */
MUST_CHECK bool sql_conversion_plan(struct sql_conversion *conversion, const struct type *from, const struct type *to,
                                    struct arena *arena, struct error *err);

MUST_CHECK bool sql_convert_slowly(const struct sql_conversion *conversion, struct value *value, struct arena *arena,
                                   struct buffer *scratch, struct error *err);

/* In place; a null stays. The result may point into `arena`. */
MUST_CHECK static inline bool sql_convert(const struct sql_conversion *conversion, struct value *value,
                                          struct arena *arena, struct buffer *scratch, struct error *err)
{
    return conversion->way == WAY_NONE || value_is_null(value) ||
           sql_convert_slowly(conversion, value, arena, scratch, err);
}
