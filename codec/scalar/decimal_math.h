/* Arithmetic on decimals. A result is exact or an error, except where a function says how it rounds. An operand that
 * is not finite is an error. `out` may be one of the operands. */
#pragma once

#include "codec/scalar/decimal.h"

enum { DECIMAL_QUOTIENT_PLACES = 18 };

enum rounding { ROUND_CEILING, ROUND_FLOOR, ROUND_TOWARDS_ZERO, ROUND_HALF_AWAY_FROM_ZERO };

/* One bit each, so that a comparison operator is the set of orders that satisfy it. A NaN has no order. */
enum order { ORDER_LESS = 1, ORDER_EQUAL = 2, ORDER_GREATER = 4, ORDER_NONE = 8 };

#define ORDER_OF(a, b) ((enum order)(1 << (((a) >= (b)) + ((a) > (b)))))

/* For up to 38 digits. */
static inline struct decimal decimal_of_integer(__int128 integer)
{
    return (struct decimal){ .coefficient = (unsigned __int128)(integer < 0 ? -integer : integer),
                             .negative = integer < 0 };
}

enum order decimal_order(const struct decimal *a, const struct decimal *b);

/* Against the double's exact binary value: 0.1 is less than the double nearest to it. */
enum order decimal_order_to_double(const struct decimal *a, double b);

double decimal_nearest_double(const struct decimal *decimal);

typedef bool decimal_operation_fn(const struct decimal *a, const struct decimal *b, struct decimal *out,
                                  struct error *err);

MUST_CHECK decimal_operation_fn decimal_add, decimal_subtract, decimal_multiply;

/* Exact if the quotient ends within 38 digits. Any other is rounded, half away from zero, to DECIMAL_QUOTIENT_PLACES
 * decimal places; it keeps at least that many significant digits, and at most 38. */
MUST_CHECK decimal_operation_fn decimal_divide;

/* With the sign of `a`. Fails if `a` needs more than 38 digits at the scale of `b`. */
MUST_CHECK decimal_operation_fn decimal_remainder;

/* Gives the number exactly `scale` decimal places. */
MUST_CHECK bool decimal_round(const struct decimal *decimal, int32_t scale, enum rounding rounding, struct decimal *out,
                              struct error *err);
