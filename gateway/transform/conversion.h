/* The conversions that the compiler puts in by itself. Each returns NULL, with the place marked, if there is none. */
#pragma once

#include "gateway/transform/functions.h"
#include "gateway/transform/numbers.h"

/* Makes `value` what a parameter asks for. `taker` names the function in an error. */
MUST_CHECK const struct expression *convert_for(struct compiler *compiler, const struct expression *value,
                                                enum parameter parameter, const char *taker);

/* Wraps `value` in a call that gives it another type. */
const struct expression *convert_by(struct compiler *compiler, const struct expression *value, const struct type *type,
                                    apply_fn *apply);

/* Converts a number exactly: a row whose value does not fit `kind` fails. */
const struct expression *convert_number(struct compiler *compiler, const struct expression *number,
                                        enum type_kind kind);

/* Lets a constant take the type of the other of the pair, so '2024-03-01' can be a date, 0 a float and 0.1 the float
 * that prints as 0.1. A number that would change stays as it is. */
MUST_CHECK bool adapt_constants(struct compiler *compiler, const struct expression *pair[2]);

/* Gives both the same type, but for being optional. */
MUST_CHECK bool unify(struct compiler *compiler, const struct expression *pair[2], struct place place);

/* The type that holds the values of both numbers: int64, uint64, decimal or float64. */
enum type_kind common_number_kind(const struct expression *a, const struct expression *b);
