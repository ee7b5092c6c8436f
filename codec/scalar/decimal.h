/* Exact decimal numbers of up to 38 digits. The scale is part of the value: 1.5 and 1.50 differ. */
#pragma once

#include "codec/type.h"

enum { DECIMAL_MAX_DIGITS = 38, DECIMAL_MAX_EXPONENT = 999999999, DECIMAL_TEXT_MAX = 64 };

enum decimal_form { DECIMAL_FINITE, DECIMAL_INFINITE, DECIMAL_NAN, DECIMAL_SIGNALLING_NAN };

/* coefficient * 10^exponent. A NaN's coefficient is its payload. */
struct decimal {
    unsigned __int128 coefficient;
    int32_t exponent;
    bool negative;
    enum decimal_form form;
};

/* Reads the whole of `text`: a plain or scientific number, or a special in any letter case. */
MUST_CHECK bool decimal_parse(struct bytes text, struct decimal *out, struct error *err);

/* Writes at most DECIMAL_TEXT_MAX bytes, spelt as Python's str(Decimal), and returns their end. */
char *decimal_print(const struct decimal *decimal, char *out);

/* Makes the number one that `type` holds, moving zeros between coefficient and exponent only if it has to. Fails if
 * that would round or overflow. A decimal(p,s) is always finite, and its exponent is -s. */
MUST_CHECK bool decimal_fit(struct decimal *decimal, const struct type *type, struct error *err);

/* Gives a finite number that exponent. False, with nothing changed, if that would round or take over 38 digits. */
MUST_CHECK bool decimal_rescale(struct decimal *decimal, int32_t exponent);

/* Takes the trailing zeros off a finite number, so that equal numbers have equal members. */
struct decimal decimal_reduced(const struct decimal *decimal);

/* 10^power, up to 10^38. */
unsigned __int128 decimal_power_of_ten(unsigned power);

/* What decimal32, decimal64 or decimal128 holds. */
struct decimal_limits {
    unsigned digits;
    int32_t least_exponent, greatest_exponent;
};

struct decimal_limits decimal_limits_of(enum type_kind kind);
