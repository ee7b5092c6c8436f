#include "codec/scalar/utf8.h"

#include <stdio.h>

#include "codec/scalar/word.h"

char *utf8_write(uint32_t code, char *out)
{
    static const uint8_t lead_bits[UTF8_MAX] = { 0x00, 0xc0, 0xe0, 0xf0 };
    unsigned following = (unsigned)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(lead_bits[following] | code >> 6 * following);
    while (following--)
        *out++ = (char)(0x80 | (code >> 6 * following & 0x3f));
    return out;
}

static bool starts_with_ascii_word(const char *at, const char *end)
{
    return end - at >= WORD_SIZE && !(word_load(at) & EACH_BYTE(0x80));
}

size_t utf8_valid_size(struct bytes text)
{
    size_t valid = 0;
    while (valid < text.size) {
        const char *at = text.data + valid, *end = text.data + text.size;
        uint32_t code;
        size_t size = starts_with_ascii_word(at, end) ? WORD_SIZE : utf8_read(at, end, &code);
        if (!size)
            break;
        valid += size;
    }
    return valid;
}

size_t utf8_count(struct bytes text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += !utf8_is_continuation(text.data[i]);
    return count;
}

static inline uint32_t take_code_point(struct bytes *text)
{
    uint32_t code;
    size_t size = wtf8_read(text->data, text->data + text->size, &code);
    *text = bytes_after(*text, size ? size : 1);
    return size ? code : REPLACEMENT_CHARACTER;
}

size_t wtf8_utf16_units(struct bytes text)
{
    size_t units = 0;
    while (text.size) {
        if (starts_with_ascii_word(text.data, text.data + text.size)) {
            text = bytes_after(text, WORD_SIZE);
            units += WORD_SIZE;
        } else {
            units += take_code_point(&text) < 0x10000 ? 1 : 2;
        }
    }
    return units;
}

static char *write_unit(uint32_t unit, char *out)
{
    out[0] = (char)(unit >> 8);
    out[1] = (char)unit;
    return out + 2;
}

char *wtf8_to_utf16be(struct bytes text, char *out)
{
    while (text.size) {
        uint32_t code = take_code_point(&text);
        if (code >= 0x10000) {
            out = write_unit(0xd800 | (code - 0x10000) >> 10, out);
            code = 0xdc00 | (code & 0x3ff);
        }
        out = write_unit(code, out);
    }
    return out;
}

static uint32_t unit_at(const char *units, size_t index)
{
    return (uint32_t)(uint8_t)units[2 * index] << 8 | (uint8_t)units[2 * index + 1];
}

char *wtf8_from_utf16be(const char *units, size_t count, char *out)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t unit = unit_at(units, i);
        if (unit < 0x80)
            *out++ = (char)unit;
        else if (i + 1 < count && is_surrogate_pair(unit, unit_at(units, i + 1)))
            out = utf8_write(surrogates_join(unit, unit_at(units, ++i)), out);
        else
            out = utf8_write(unit, out);
    }
    return out;
}

struct excerpt excerpt_of(struct bytes bytes)
{
    struct excerpt excerpt = { "\"" };
    char *out = excerpt.text + 1;
    const char *last = excerpt.text + sizeof excerpt.text - sizeof "\\xff\"...";
    while (bytes.size && out <= last) {
        uint32_t code;
        size_t size = utf8_read(bytes.data, bytes.data + bytes.size, &code);
        if (size && code >= ' ' && (code < 0x7f || code >= 0xa0)) {
            out = mempcpy(out, bytes.data, size);
        } else {
            out += snprintf(out, sizeof "\\xff", "\\x%02x", (uint8_t)bytes.data[0]);
            size = 1;
        }
        bytes = bytes_after(bytes, size);
    }
    snprintf(out, sizeof "\"...", "\"%s", bytes.size ? "..." : "");
    return excerpt;
}
