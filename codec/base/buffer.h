/* A view of bytes that belong to someone else, and a growing buffer that owns its own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "codec/base/memory.h"

struct bytes {
    const char *data;
    size_t size;
};

static inline struct bytes bytes_of(const char *text)
{
    return (struct bytes){ text, strlen(text) };
}

/* All of them, if there are no more than `most`. */
static inline struct bytes bytes_first(struct bytes bytes, size_t most)
{
    return (struct bytes){ bytes.data, bytes.size < most ? bytes.size : most };
}

static inline struct bytes bytes_after(struct bytes bytes, size_t count)
{
    return (struct bytes){ bytes.data + count, bytes.size - count };
}

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* A zeroed buffer is empty and ready. */
struct buffer {
    char *data;
    size_t size;
    size_t capacity;
};

void buffer_grow(struct buffer *buffer, size_t more);

/* Makes room for `more` bytes and returns where they go. The caller adds what it wrote to `size`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t more)
{
    if (UNLIKELY(buffer->capacity - buffer->size <= more))
        buffer_grow(buffer, more);
    return buffer->data + buffer->size;
}

static inline void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    if (size)
        memcpy(buffer_reserve(buffer, size), data, size);
    buffer->size += size;
}

static inline void buffer_append_byte(struct buffer *buffer, char byte)
{
    *buffer_reserve(buffer, 1) = byte;
    buffer->size++;
}

static inline void buffer_append_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return (struct bytes){ buffer->data ? buffer->data : "", buffer->size };
}

void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

/* The contents with a NUL behind them, which `size` does not count. */
const char *buffer_text(struct buffer *buffer);

void buffer_drop_front(struct buffer *buffer, size_t count);

/* Leaves the buffer empty and ready. */
void buffer_free(struct buffer *buffer);
