/* Text counted in characters. A byte that belongs to no UTF-8 sequence is a character of its own, so nothing fails. */
#pragma once

#include "codec/scalar/utf8.h"

/* Removes the first character from `text`, which is not empty, and returns it. */
static inline struct bytes character_take(struct bytes *text)
{
    uint32_t code;
    size_t size = wtf8_read(text->data, text->data + text->size, &code);
    struct bytes character = { text->data, size ? size : 1 };
    *text = bytes_after(*text, character.size);
    return character;
}

/* REPLACEMENT_CHARACTER for a stray byte. */
static inline uint32_t character_code(struct bytes character)
{
    uint32_t code;
    return wtf8_read(character.data, character.data + character.size, &code) ? code : REPLACEMENT_CHARACTER;
}

static inline int64_t characters_count(struct bytes text)
{
    int64_t count = 0;
    for (; text.size; count++)
        character_take(&text);
    return count;
}

/* What follows the first `count` characters. */
static inline struct bytes characters_after(struct bytes text, int64_t count)
{
    for (; text.size && count > 0; count--)
        character_take(&text);
    return text;
}

static inline struct bytes characters_first(struct bytes text, int64_t count)
{
    return (struct bytes){ text.data, text.size - characters_after(text, count).size };
}
