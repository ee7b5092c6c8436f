/* Sixteen bytes of a string at a time, to find the next one that needs attention. */
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "codec/base/arena.h"
#include "codec/scalar/word.h"

enum { BLOCK_SIZE = 16 };

typedef int8_t block __attribute__((vector_size(BLOCK_SIZE)));
typedef uint8_t unsigned_block __attribute__((vector_size(BLOCK_SIZE)));
typedef uint64_t block_words __attribute__((vector_size(BLOCK_SIZE)));

static inline uint64_t half_word_load(const char *at)
{
    uint32_t half;
    memcpy(&half, at, sizeof half);
    return le32toh(half);
}

/* Reads nothing at or past `end`: zeros stand for those bytes. Overlapping loads spare a loop. */
static inline block block_load(const char *at, const char *end)
{
    size_t size = (size_t)(end - at);
    if (size >= BLOCK_SIZE) {
        block whole;
        memcpy(&whole, at, sizeof whole);
        return whole;
    }
    uint64_t first = 0, second = 0;
    if (size >= WORD_SIZE) {
        first = word_load(at);
        second = word_load(end - WORD_SIZE) >> 8 >> 8 * (BLOCK_SIZE - 1 - size);
    } else if (size >= 4) {
        first = half_word_load(at) | half_word_load(end - 4) << 8 * (size - 4);
    } else if (size) {
        first = (uint8_t)at[0] | (uint64_t)(uint8_t)at[size / 2] << 8 * (size / 2) |
                (uint64_t)(uint8_t)end[-1] << 8 * (size - 1);
    }
    return (block)(block_words){ htole64(first), htole64(second) };
}

static inline void block_store(char *out, block bytes)
{
    memcpy(out, &bytes, sizeof bytes);
}

/* Copies `size` bytes, and up to a block more that mean nothing. Reads nothing at or past `end`. */
static inline void block_copy(char *out, const char *from, size_t size, const char *end)
{
    for (size_t done = 0; done < size; done += BLOCK_SIZE)
        block_store(out + done, block_load(from + done, end));
}

/* The place of the first byte for which a comparison held, or BLOCK_SIZE. */
static inline size_t block_first(block comparison)
{
#ifdef __SSE2__
    return (size_t)__builtin_ctz((unsigned)_mm_movemask_epi8((__m128i)comparison) | 1U << BLOCK_SIZE);
#else
    uint64_t first = le64toh(((block_words)comparison)[0]), second = le64toh(((block_words)comparison)[1]);
    return first ? word_zeros_before(first) : second ? WORD_SIZE + word_zeros_before(second) : BLOCK_SIZE;
#endif
}

/* Unlike `<`, this takes no byte outside ASCII for a small one. */
static inline block block_below(block bytes, uint8_t limit)
{
    return (unsigned_block)bytes < limit;
}

/* A copy that is followed by a block of zeros. */
static inline struct bytes block_padded(struct bytes text, struct arena *arena)
{
    return (struct bytes){ memcpy(arena_calloc(arena, text.size + BLOCK_SIZE, 1), text.data, text.size), text.size };
}

/* Whether the text at `at` goes on with `expected`, which is from block_padded. */
static inline bool block_starts_with(const char *at, const char *end, struct bytes expected)
{
    for (;; at += BLOCK_SIZE, expected = bytes_after(expected, BLOCK_SIZE)) {
        size_t same = block_first(block_load(at, end) != block_load(expected.data, expected.data + BLOCK_SIZE));
        if (LIKELY(same >= expected.size))
            return true;
        if (same < BLOCK_SIZE)
            return false;
    }
}

/* How many bytes come before the first quote, backslash, control character or byte that is not ASCII. */
static inline size_t block_plain_size(block bytes)
{
    return block_first((bytes < ' ') | (bytes == '"') | (bytes == '\\'));
}
