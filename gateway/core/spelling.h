/* Finds the known name that a mistyped one was meant to be. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Set `word`, and leave the rest zero. */
struct spelling {
    const char *word;
    const char *nearest; /* of the names considered so far */
    size_t distance;
    bool exact; /* `nearest` is the word */
    bool close; /* `nearest` is near enough to suggest */
};

void spelling_consider(struct spelling *spelling, const char *name);
