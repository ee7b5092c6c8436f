/* A value of any type in 16 bytes. Only its type says which members hold; what it points to lives in a batch.
 *
 *   boolean                  boolean
 *   int8 to int64            integer
 *   uint8 to uint64, enum    natural
 *   float32, float64         float32, float64
 *   every decimal            decimal
 *   complex32, complex64     items: the real and the imaginary float
 *   timestamp                seconds since 1970 UTC, nanos (below 10^9, counting forward), machine
 *   datetime, time           seconds since 1970 in no zone, or since midnight; nanos
 *   date                     integer: days since 1970
 *   rstring, xml, blob       data, size: any bytes
 *   ustring                  data, size: UTF-8, with a lone surrogate as its own three bytes (WTF-8)
 *   list, set, tuple         items, size
 *   map                      items: key, value, key, value...; size counts the pairs
 *
 * Null is a `size` that nothing else has, so always assign a whole value: (struct value){ .integer = 7 }.
 */
#pragma once

#include "codec/base/buffer.h"

struct value {
    union {
        bool boolean;
        int64_t integer;
        uint64_t natural;
        float float32;
        double float64;
        int64_t seconds;
        const struct decimal *decimal;
        const char *data;
        const struct value *items;
    };
    union {
        uint32_t size;
        uint32_t nanos;
    };
    int32_t machine;
};

#define VALUE_NULL ((struct value){ .size = UINT32_MAX })

static inline bool value_is_null(const struct value *value)
{
    return value->size == UINT32_MAX;
}

static inline struct bytes value_bytes(const struct value *value)
{
    return (struct bytes){ value->data, value->size };
}

static inline struct value value_of_bytes(struct bytes bytes)
{
    return (struct value){ .data = bytes.data, .size = (uint32_t)bytes.size };
}
