/* The syntax of an expression, which needs no schema. From the loosest binding to the tightest:
 *
 *   And Or    Not    = <> != # < <= > >=    :    + -    * /    a sign    s[start, length]
 *
 * `If c Then a Else b` stands wherever a value can, and its Else reaches as far as it can.
 */
#pragma once

#include "codec/base/arena.h"
#include "gateway/transform/place.h"

enum { SYNTAX_MAX_DEPTH = 256 };

enum syntax_kind {
    SYNTAX_NUMBER,
    SYNTAX_STRING,
    SYNTAX_NAME,
    SYNTAX_CALL, /* of a function, an operator or a system variable */
};

struct syntax {
    enum syntax_kind kind;
    const char *text; /* without quotes */
    struct place place;
    const struct function *function;
    struct syntax *first_argument, *last_argument, *next;
    size_t argument_count;
    unsigned depth;
};

/* The tree lives in `arena`. Every function in it exists, and has a number of arguments that it accepts. */
MUST_CHECK const struct syntax *syntax_parse(const char *source, struct arena *arena, struct error *err);
