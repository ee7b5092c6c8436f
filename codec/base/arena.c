#include "codec/base/arena.h"

#include <stdarg.h>
#include <stdio.h>

/* Under ASan each allocation is a block of its own, so that the arena cannot hide an overrun. */
#ifdef __SANITIZE_ADDRESS__
static const size_t block_size = 0;
#else
static const size_t block_size = 32 * KIB;
#endif

struct arena_block {
    struct arena_block *next;
    size_t size;
    char data[] __attribute__((aligned(ARENA_ALIGNMENT)));
};

static struct arena_block *take_block(struct arena *arena, size_t size)
{
    struct arena_block *block = arena->spare;
    if (block && size == block_size)
        arena->spare = block->next;
    else
        block = xrealloc(NULL, sizeof *block + size, 1);
    block->size = size;
    block->next = arena->blocks;
    arena->blocks = block;
    arena->size += size;
    return block;
}

void *arena_alloc_block(struct arena *arena, size_t size)
{
    if (size >= block_size / 4)
        return take_block(arena, size)->data;
    char *memory = take_block(arena, block_size)->data;
    size_t padded = (size + ARENA_ALIGNMENT - 1) & ~(size_t)(ARENA_ALIGNMENT - 1);
    arena->next = memory + padded;
    arena->room = block_size - padded;
    return memory;
}

void *arena_calloc(struct arena *arena, size_t count, size_t size)
{
    return memset(arena_alloc(arena, count * size), 0, count * size);
}

char *arena_copy(struct arena *arena, struct bytes bytes)
{
    char *copy = arena_alloc(arena, bytes.size + 1);
    if (bytes.size)
        memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return copy;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);

    char *text = arena_alloc(arena, size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void arena_reset(struct arena *arena)
{
    struct arena_block *spare = arena->spare;
    for (struct arena_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        if (block_size && block->size == block_size) {
            block->next = spare;
            spare = block;
        } else {
            free(block);
        }
    }
    *arena = (struct arena){ .spare = spare };
}

void arena_free(struct arena *arena)
{
    arena_reset(arena);
    for (struct arena_block *block = arena->spare, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    arena->spare = NULL;
}
