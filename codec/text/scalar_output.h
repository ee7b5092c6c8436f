/* Scalars in the spelling that JSON has within its quotes, for the formats that need no quotes around them. */
#pragma once

#include "codec/scalar/base64.h"
#include "codec/scalar/calendar.h"
#include "codec/scalar/number.h"
#include "codec/text/output.h"

/* For a boolean, a number, a date or time, or a blob. */
static ALWAYS_INLINE char *put_scalar(const struct type *type, const struct value *value, char *at,
                                      const struct text_output *output)
{
    switch (type->kind) {
    case TYPE_BOOLEAN:
        return put_boolean(value->boolean, at);
    case TYPE_INT8 ... TYPE_INT64:
        return int64_print(value->integer, at);
    case TYPE_UINT8 ... TYPE_UINT64:
        return uint64_print(value->natural, at);
    case TYPE_FLOAT32:
        return float32_print(value->float32, at);
    case TYPE_FLOAT64:
        return float64_print(value->float64, at);
    case TYPE_DECIMAL32 ... TYPE_DECIMAL:
        return decimal_print(value->decimal, at);
    case TYPE_BLOB:
        return base64_print(value_bytes(value), make_room(output, at, base64_size(value->size) + VALUE_ROOM));
    default:
        return calendar_print(type->kind, value, at, output->err);
    }
}
