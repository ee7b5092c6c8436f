/* UTF-8, and WTF-8: the same, but a surrogate that has no partner may stand as its own three bytes. */
#pragma once

#include "codec/base/buffer.h"

enum { UTF8_MAX = 4, REPLACEMENT_CHARACTER = 0xfffd };

static inline bool is_surrogate(uint32_t code)
{
    return code >> 11 == 0xd800 >> 11;
}

static inline bool is_surrogate_pair(uint32_t first, uint32_t second)
{
    return first >> 10 == 0xd800 >> 10 && second >> 10 == 0xdc00 >> 10;
}

static inline uint32_t surrogates_join(uint32_t first, uint32_t second)
{
    return 0x10000 + ((first & 0x3ff) << 10 | (second & 0x3ff));
}

static inline bool utf8_is_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Reads the code point at `at`, which is before `end`, and returns its size; or 0 if it is malformed or cut short. */
static inline size_t wtf8_read(const char *at, const char *end, uint32_t *code)
{
    uint32_t lead = (uint8_t)at[0];
    *code = lead;
    if (lead < 0x80)
        return 1;
    if (lead < 0xc2 || end - at < 2 || !utf8_is_continuation(at[1]))
        return 0;
    *code = (lead & 0x1f) << 6 | (at[1] & 0x3f);
    if (lead < 0xe0)
        return 2;
    if (end - at < 3 || !utf8_is_continuation(at[2]))
        return 0;
    *code = *code << 6 | (at[2] & 0x3f);
    if (lead < 0xf0)
        return *code >= 0x800 ? 3 : 0;
    if (end - at < 4 || !utf8_is_continuation(at[3]))
        return 0;
    *code = (*code & 0xffff) << 6 | (at[3] & 0x3f);
    return *code >= 0x10000 && *code <= 0x10ffff ? 4 : 0;
}

/* As wtf8_read, but a surrogate is malformed. */
static inline size_t utf8_read(const char *at, const char *end, uint32_t *code)
{
    size_t size = wtf8_read(at, end, code);
    return is_surrogate(*code) ? 0 : size;
}

/* Steps over well-formed characters that are not ASCII, as long as they start before `stop`. */
static inline const char *utf8_skip_multibyte(const char *at, const char *stop, const char *end)
{
    uint32_t code;
    for (size_t size; at < stop && *at & 0x80 && (size = utf8_read(at, end, &code));)
        at += size;
    return at;
}

/* Writes a code point, which may be a surrogate, in at most UTF8_MAX bytes and returns their end. */
char *utf8_write(uint32_t code, char *out);

/* The size of the longest start of `text` that is UTF-8. */
size_t utf8_valid_size(struct bytes text);

static inline bool utf8_is_valid(struct bytes text)
{
    return utf8_valid_size(text) == text.size;
}

/* The number of code points in well-formed text. */
size_t utf8_count(struct bytes text);

/* The number of UTF-16 code units that wtf8_to_utf16be writes. */
size_t wtf8_utf16_units(struct bytes text);

/* Writes at most twice `text.size` bytes and returns their end. A malformed byte becomes REPLACEMENT_CHARACTER. */
char *wtf8_to_utf16be(struct bytes text, char *out);

/* Writes at most three bytes for each of `count` code units and returns their end. */
char *wtf8_from_utf16be(const char *units, size_t count, char *out);

struct excerpt {
    char text[64];
};

/* The start of any bytes in double quotes, fit for a message: error_set(err, "found %s", excerpt_of(bytes).text). */
struct excerpt excerpt_of(struct bytes bytes);
