/* Memory with one lifetime: many allocations, released together. A zeroed arena is empty and ready. */
#pragma once

#include "codec/base/buffer.h"

enum { ARENA_ALIGNMENT = 16 };

struct arena {
    char *next;
    size_t room;
    size_t size; /* bytes in `blocks` */
    struct arena_block *blocks;
    struct arena_block *spare;
};

ALLOCATING void *arena_alloc_block(struct arena *arena, size_t size);

/* Not zeroed. */
static inline void *arena_alloc(struct arena *arena, size_t size)
{
    size_t padded = (size + ARENA_ALIGNMENT - 1) & ~(size_t)(ARENA_ALIGNMENT - 1);
    if (UNLIKELY(padded >= arena->room))
        return arena_alloc_block(arena, size);
    void *memory = arena->next;
    arena->next += padded;
    arena->room -= padded;
    return memory;
}

ALLOCATING void *arena_calloc(struct arena *arena, size_t count, size_t size);

/* A copy with a NUL behind it. */
ALLOCATING char *arena_copy(struct arena *arena, struct bytes bytes);
ALLOCATING char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);

/* Ends every allocation, and keeps the ordinary blocks for the next ones. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);
