/* What the tests of text conversions share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "codec/base/arena.h"
#include "codec/base/error.h"

/* A copy with nothing behind it, so that ASan sees a read past its end. */
static inline struct bytes exact_copy(struct bytes text, struct arena *arena)
{
    return (struct bytes){ memcpy(arena_alloc(arena, text.size), text.data, text.size), text.size };
}

static inline struct bytes bytes_between(const char *start, const char *end)
{
    assert_non_null(end);
    return (struct bytes){ start, (size_t)(end - start) };
}

static inline void assert_text(struct bytes text, const char *expected)
{
    if (!bytes_equal(text, bytes_of(expected)))
        fail_msg("expected %s, found %.*s", expected, (int)text.size, text.data);
}

static inline void assert_mentions(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("expected \"%s\" in \"%s\"", part, text);
}
