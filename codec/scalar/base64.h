/* Base64 with the standard alphabet (RFC 4648). */
#pragma once

#include "codec/base/buffer.h"
#include "codec/base/error.h"

static inline size_t base64_size(size_t byte_count)
{
    return (byte_count + 2) / 3 * 4;
}

/* Writes base64_size bytes, padding included, and returns their end. */
char *base64_print(struct bytes bytes, char *out);

/* Reads the whole of `text`, padded or not. Writes at most `text.size * 3 / 4` bytes and returns their end. */
MUST_CHECK char *base64_parse(struct bytes text, char *out, struct error *err);
