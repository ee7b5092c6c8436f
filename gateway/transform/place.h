/* A place in the text of an expression, and the errors that point at it. */
#pragma once

#include "codec/base/buffer.h"
#include "codec/base/error.h"

struct place {
    const char *source; /* the whole expression */
    size_t offset;
};

/* Adds the position and the expression to the cause in `err`, on one line. Returns false. */
bool place_name(struct place place, struct error *err);

/* Adds the position to the cause in `err`, then a line with the expression and a line with a mark. Returns false. */
bool place_mark(struct place place, struct error *err);

/* Sets a cause and marks the place. Returns false. */
#define place_error(place, err, ...) (error_set(err, __VA_ARGS__), place_mark(place, err))
