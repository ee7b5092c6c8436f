/* Avro's variable-length integers, and the sizes and counts that are made of them. A function that reads takes the
 * place to read, and returns the next or NULL. */
#pragma once

#include "codec/avro/plan.h"

enum { AVRO_LONG_MAX_SIZE = 10 };

/* So many values that take no bytes may be in one row, and so many such rows in one block. */
enum { AVRO_MAX_HOLLOW = 65536 };

struct avro_input {
    const char *end;
    struct error *err;
    size_t hollow_count;
};

static inline char *avro_put_long(int64_t number, char *at)
{
    uint64_t rest = (uint64_t)number << 1 ^ (uint64_t)(number >> 63);
    for (; rest >= 0x80; rest >>= 7)
        *at++ = (char)(rest | 0x80);
    *at = (char)rest;
    return at + 1;
}

void avro_append_long(int64_t number, struct buffer *out);
void avro_append_bytes(struct bytes bytes, struct buffer *out);

/* Both return NULL. */
const char *avro_refuse_long(const struct avro_input *input, const char *start);
const char *avro_refuse_size(const struct avro_input *input, const char *at, int64_t size);

static ALWAYS_INLINE const char *avro_take_long(const struct avro_input *input, const char *start, int64_t *number)
{
    uint64_t bits = 0;
    *number = 0;
    const char *at = start;
    for (unsigned shift = 0; LIKELY(at < input->end); shift += 7) {
        uint64_t byte = (uint8_t)*at++;
        if (UNLIKELY(shift == 63 && byte > 1))
            break;
        bits |= (byte & 0x7f) << shift;
        if (byte < 0x80) {
            *number = (int64_t)(bits >> 1 ^ -(bits & 1));
            return at;
        }
    }
    avro_refuse_long(input, start);
    return NULL;
}

static inline const char *avro_step(const struct avro_input *input, const char *at, int64_t size)
{
    return LIKELY((uint64_t)size <= (uint64_t)(input->end - at)) ? at + size : avro_refuse_size(input, at, size);
}

static ALWAYS_INLINE const char *avro_take_bytes(const struct avro_input *input, const char *at, struct bytes *bytes)
{
    int64_t size;
    at = avro_take_long(input, at, &size);
    *bytes = (struct bytes){ at, (size_t)size };
    return at ? avro_step(input, at, size) : NULL;
}

/* The number of members in a collection's next block, which the bytes that are left could hold; 0 at its end. */
const char *avro_take_count(struct avro_input *input, const struct avro_node *collection, const char *at,
                            size_t *count);

const char *avro_take_branch(const struct avro_input *input, const struct avro_node *node, const char *at,
                             uint32_t *branch);

/* Steps over a value, and checks only what it takes to find its end. */
const char *avro_skip(struct avro_input *input, const struct avro_node *node, const char *at);
