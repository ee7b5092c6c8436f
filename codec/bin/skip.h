/* Steps over `bin` values. All bounds checking is here: the reader sees only tuples that are known to be whole. */
#pragma once

#include "codec/bin/layout.h"

/* One step that starts inside the input, without its fixed bytes. */
size_t bin_skip_step(const struct bin_step *step, struct bytes input, size_t at);

/* Where the value that starts at `at` ends. A result past the end of the input is the least that it could be. */
static inline size_t bin_skip(const struct bin_step *step, struct bytes input, size_t at)
{
    for (;; step++) {
        at += step->fixed;
        if (step->kind == STEP_END)
            return at;
        if (UNLIKELY(at >= input.size))
            return at + 1;
        size_t first = (uint8_t)input.data[at];
        if (LIKELY(step->kind == STEP_STRING && first < BIN_LONG_SIZE_MARK))
            at += 1 + first;
        else
            at = bin_skip_step(step, input, at);
    }
}
