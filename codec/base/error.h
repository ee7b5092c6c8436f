/* One convention for failure: return false (or NULL) and say why in the caller's struct error. */
#pragma once

#include <stdbool.h>

#include "codec/base/memory.h"

struct error {
    bool transient;   /* an outage: the same work may succeed later */
    char column[128]; /* the column at fault, as "a.b" when nested; empty if none */
    char text[768];
};

/* All of these return false, so that a failing function can end with `return error_set(...)`. */
bool error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2);
bool error_transient(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* As error_set, followed by ": " and the text for errno. */
bool error_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Puts a place in front of the cause: "place: cause". */
bool error_wrap(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Names the column at fault. Each enclosing tuple calls it again on the way out. */
bool error_in_column(struct error *err, const char *name);

/* clang-tidy sees one file at a time, and would follow paths on which these return true. */
#if defined(__clang_analyzer__) && !defined(DEFINING_ERRORS)
#define error_set(...) (error_set(__VA_ARGS__), false)
#define error_transient(...) (error_transient(__VA_ARGS__), false)
#define error_errno(...) (error_errno(__VA_ARGS__), false)
#define error_wrap(...) (error_wrap(__VA_ARGS__), false)
#define error_in_column(...) (error_in_column(__VA_ARGS__), false)
#endif
