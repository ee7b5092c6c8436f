/* What the writers of text share. The place to write travels in a register: each function takes it and returns the
 * next, or NULL on failure. */
#pragma once

#include "codec/scalar/block.h"
#include "codec/scalar/decimal.h"

/* Writing a value starts with VALUE_ROOM bytes, which hold any scalar of fixed size, and leaves room for punctuation.
 */
enum { PUNCTUATION_ROOM = 4, VALUE_ROOM = DECIMAL_TEXT_MAX + 2 + PUNCTUATION_ROOM };

struct text_output {
    struct buffer *buffer;
    struct error *err;
};

static inline char *make_room(const struct text_output *output, char *at, size_t size)
{
    struct buffer *buffer = output->buffer;
    if (LIKELY((size_t)(buffer->data + buffer->capacity - at) > size))
        return at;
    buffer->size = (size_t)(at - buffer->data);
    return buffer_reserve(buffer, size);
}

/* Passes a failure on. */
static inline char *put(char byte, char *at)
{
    if (!at)
        return NULL;
    *at = byte;
    return at + 1;
}

static inline char *put_closer(char closer, char *at, const struct text_output *output)
{
    return at ? put(closer, make_room(output, at, 1 + PUNCTUATION_ROOM)) : NULL;
}

/* For text from block_padded. Leaves room for a value. */
static inline char *put_key(struct bytes key, char *at, const struct text_output *output)
{
    at = make_room(output, at, key.size + VALUE_ROOM);
    memcpy(at, key.data, BLOCK_SIZE);
    if (key.size > BLOCK_SIZE)
        block_copy(at, key.data, key.size, key.data + key.size + BLOCK_SIZE);
    return at + key.size;
}

static inline char *put_boolean(bool truth, char *at)
{
    static const char words[2][WORD_SIZE] = { "false", "true" };
    memcpy(at, words[truth], WORD_SIZE);
    return at + strlen("false") - truth;
}

/* Makes the text up to `at` part of the buffer. */
static inline bool finish_output(const char *at, struct buffer *out)
{
    if (at)
        out->size = (size_t)(at - out->data);
    return at != NULL;
}

typedef block special_bytes_fn(block bytes, char special);

/* Copies `text` up to its first special byte, which a NUL must be, and moves it on. The room must hold the text and a
 * block. */
static ALWAYS_INLINE char *put_until(struct bytes *text, special_bytes_fn *is_special, char special, char *at)
{
    const char *end = text->data + text->size;
    for (size_t plain = BLOCK_SIZE; plain == BLOCK_SIZE; at += plain, *text = bytes_after(*text, plain)) {
        block bytes = block_load(text->data, end);
        block_store(at, bytes);
        plain = block_first(is_special(bytes, special));
    }
    return at;
}

/* Evaluates to NULL, with the reason in the output's error. */
#define REFUSE(output, ...) (error_set((output)->err, __VA_ARGS__), (char *)NULL)
