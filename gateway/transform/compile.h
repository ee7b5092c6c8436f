/* Checks the types of an expression against a scope, and plans its evaluation. */
#pragma once

#include "gateway/transform/scope.h"

struct compiler {
    const struct scope *scope;
    const struct scope *arriving; /* every column before the job's select: none of them can be a link's name */
    bool *used;                   /* a flag for each column of the input, set when something reads it */
    bool *used_slots;             /* the same for the first slots, which hold converted columns */
    size_t conversion_count;
    struct arena *arena; /* where the result lives */
    struct error *err;
};

MUST_CHECK const struct expression *compile_expression(struct compiler *compiler, const char *source);

/* As compile_expression, for one whose result is a truth value. */
MUST_CHECK const struct expression *compile_condition(struct compiler *compiler, const char *source);

/* Sets the flag of the column that a value from a scope reads, if it reads one. */
void compiler_note_use(struct compiler *compiler, const struct expression *value);
