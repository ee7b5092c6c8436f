/* Every function, operator and system variable of the expression language. Each family's rows stand beside its code. */
#pragma once

#include "gateway/transform/compile.h"

/* What an argument is converted to before a function sees it. */
enum parameter {
    NO_MORE,
    ANY_VALUE,
    A_TRUTH,     /* boolean */
    AN_INTEGER,  /* int64 */
    A_NUMBER,    /* any integer, float or decimal */
    A_TEXT,      /* rstring */
    A_SETTING,   /* rstring: a constant that is not null, which `plan` can read */
    A_DATE,      /* date */
    A_TIMESTAMP, /* timestamp */
};

struct function {
    const char *name;
    enum parameter parameters[EXPRESSION_MAX_ARGUMENTS];
    enum type_kind result; /* optional if any argument is */
    apply_fn *apply;
    evaluate_fn *evaluate; /* instead of `apply`, for one that sees nulls or may skip an argument */

    /* Optional. Completes a call whose type or code depends on its arguments; it may change any member. */
    bool (*plan)(struct compiler *compiler, struct expression *call);

    int variant;
    unsigned optional_parameters;
    bool repeats; /* takes any number of arguments like its first */
};

/* Each ends with { 0 }. */
extern const struct function arithmetic_functions[], comparison_functions[], decimal_functions[], logic_functions[],
    search_functions[], text_functions[], time_functions[], validity_functions[];

/* By name in any letter case; or NULL. */
const struct function *function_find(const char *name);

/* Says that there is none of this name, and suggests one. Returns false. */
bool function_unknown(const char *name, struct error *err);

MUST_CHECK bool function_accepts(const struct function *function, size_t argument_count, struct error *err);

/* The index of an A_SETTING argument among `choices`, which end with NULL, in any letter case. */
MUST_CHECK bool setting_choice(const struct expression *setting, const char *const *choices, int *out,
                               struct error *err);

static inline bool return_boolean(struct value *out, bool boolean)
{
    *out = (struct value){ .boolean = boolean };
    return true;
}

static inline bool return_integer(struct value *out, int64_t integer)
{
    *out = (struct value){ .integer = integer };
    return true;
}

/* The text must outlive the row: a part of an argument does. */
static inline bool return_text(struct value *out, struct bytes text)
{
    *out = value_of_bytes(text);
    return true;
}
