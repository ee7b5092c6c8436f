/* Allocation that cannot fail: running out of memory ends the process, and a restart recovers as from any crash. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

#define ALLOCATING __attribute__((returns_nonnull, warn_unused_result))

ALLOCATING void *xcalloc(size_t count, size_t size);
ALLOCATING void *xrealloc(void *memory, size_t count, size_t size);
ALLOCATING char *xstrdup(const char *text);
ALLOCATING char *xformat(const char *format, ...) PRINTF_LIKE(1);

/* For a library's constructor that fails only for want of memory. */
ALLOCATING void *allocated(void *memory);

/* Hands the memory that this thread has freed back to the system. */
void memory_give_back(void);

#define NEW(type) ((type *)xcalloc(1, sizeof(type)))
