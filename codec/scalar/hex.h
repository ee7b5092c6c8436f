/* Bytes as pairs of hexadecimal digits. */
#pragma once

#include "codec/base/buffer.h"
#include "codec/base/error.h"

#define HEX_LOWER "0123456789abcdef"
#define HEX_UPPER "0123456789ABCDEF"

/* The value of a digit in either letter case, or -1. */
static inline int hex_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    int letter = digit | 0x20;
    return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : -1;
}

/* Writes twice `bytes.size` digits from `alphabet`, which is HEX_LOWER or HEX_UPPER, and returns their end. */
char *hex_print(struct bytes bytes, const char *alphabet, char *out);

/* Reads the whole of `text`. Writes half as many bytes and returns their end. */
MUST_CHECK char *hex_parse(struct bytes text, char *out, struct error *err);
