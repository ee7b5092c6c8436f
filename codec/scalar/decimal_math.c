#include "codec/scalar/decimal_math.h"

#include <math.h>
#include <stdio.h>

typedef unsigned __int128 uint128;

static bool is_nan(const struct decimal *decimal)
{
    return decimal->form == DECIMAL_NAN || decimal->form == DECIMAL_SIGNALLING_NAN;
}

/* -1, 0 or 1 for a finite number, and twice that for an infinity. */
static int rank_of(const struct decimal *decimal)
{
    int size = decimal->form == DECIMAL_INFINITE ? 2 : decimal->coefficient != 0;
    return decimal->negative ? -size : size;
}

static enum order order_of_magnitudes(struct decimal a, struct decimal b)
{
    if (a.exponent > b.exponent && !decimal_rescale(&a, b.exponent))
        return ORDER_GREATER;
    if (b.exponent > a.exponent && !decimal_rescale(&b, a.exponent))
        return ORDER_LESS;
    return ORDER_OF(a.coefficient, b.coefficient);
}

enum order decimal_order(const struct decimal *a, const struct decimal *b)
{
    if (is_nan(a) || is_nan(b))
        return ORDER_NONE;
    if (rank_of(a) != rank_of(b) || abs(rank_of(a)) != 1)
        return ORDER_OF(rank_of(a), rank_of(b));
    return a->negative ? order_of_magnitudes(*b, *a) : order_of_magnitudes(*a, *b);
}

double decimal_nearest_double(const struct decimal *decimal)
{
    if (is_nan(decimal))
        return NAN;
    if (decimal->form == DECIMAL_FINITE && decimal->coefficient >> 53 == 0 && abs(decimal->exponent) <= 22) {
        /* Both factors are exact doubles, so there is only one rounding. */
        double coefficient = decimal->negative ? -(double)decimal->coefficient : (double)decimal->coefficient;
        double factor = (double)decimal_power_of_ten((unsigned)abs(decimal->exponent));
        return decimal->exponent < 0 ? coefficient / factor : coefficient * factor;
    }
    char text[DECIMAL_TEXT_MAX + 1];
    *decimal_print(decimal, text) = '\0';
    return strtod(text, NULL);
}

/* The first 38 digits of a finite double. Returns whether there are more. */
static bool leading_digits_of(double number, struct decimal *out)
{
    enum { LONGEST_FRACTION = 770 };
    char text[LONGEST_FRACTION + 16];
    snprintf(text, sizeof text, "%.*e", LONGEST_FRACTION, fabs(number));
    text[1] = text[0]; /* over the point */
    const char *digits = text + 1;
    *out = (struct decimal){ .negative = number < 0 };
    out->exponent = (int32_t)strtol(strchr(digits, 'e') + 1, NULL, 10) - (DECIMAL_MAX_DIGITS - 1);
    for (int i = 0; i < DECIMAL_MAX_DIGITS; i++)
        out->coefficient = out->coefficient * 10 + (unsigned)(*digits++ - '0');
    return digits[strspn(digits, "0")] != 'e';
}

enum order decimal_order_to_double(const struct decimal *a, double b)
{
    if (is_nan(a) || isnan(b))
        return ORDER_NONE;
    if (isinf(b) || b == 0)
        return decimal_order(a, &(struct decimal){ .negative = b < 0, .form = b ? DECIMAL_INFINITE : DECIMAL_FINITE });
    double nearest = decimal_nearest_double(a);
    if (nearest != b) /* rounding never crosses another double */
        return ORDER_OF(nearest, b);

    struct decimal leading;
    bool has_more = leading_digits_of(b, &leading);
    enum order order = decimal_order(a, &leading);
    if (order == ORDER_EQUAL && has_more)
        return b < 0 ? ORDER_GREATER : ORDER_LESS;
    return order;
}

static bool check_finite(const struct decimal *a, const struct decimal *b, struct error *err)
{
    return (a->form == DECIMAL_FINITE && b->form == DECIMAL_FINITE) ||
           error_set(err, "a decimal that is infinite or NaN cannot be computed with");
}

static bool check_divisor(const struct decimal *a, const struct decimal *b, struct error *err)
{
    return check_finite(a, b, err) && (b->coefficient || error_set(err, "division by zero"));
}

static bool too_many_digits(struct error *err)
{
    return error_set(err, "overflow: the exact result has more than the %d digits of a decimal", DECIMAL_MAX_DIGITS);
}

/* The coefficient may have a 39th digit. */
static bool make_result(uint128 coefficient, int64_t exponent, bool negative, struct decimal *out, struct error *err)
{
    if (coefficient >= decimal_power_of_ten(DECIMAL_MAX_DIGITS)) {
        if (coefficient % 10)
            return too_many_digits(err);
        coefficient /= 10;
        exponent++;
    }
    if (llabs(exponent) > DECIMAL_MAX_EXPONENT)
        return error_set(err, "overflow: the result has an exponent beyond the range of a decimal");
    *out = (struct decimal){ coefficient, (int32_t)exponent, negative && coefficient };
    return true;
}

/* Adds at the smaller of the exponents. False if the sum is beyond 128 bits there. */
static bool add_aligned(struct decimal a, struct decimal b, struct decimal *sum)
{
    struct decimal *coarse = a.exponent > b.exponent ? &a : &b;
    int32_t exponent = a.exponent > b.exponent ? b.exponent : a.exponent;
    int64_t shift = coarse->coefficient ? (int64_t)coarse->exponent - exponent : 0;
    if (shift > DECIMAL_MAX_DIGITS ||
        __builtin_mul_overflow(coarse->coefficient, decimal_power_of_ten((unsigned)shift), &coarse->coefficient))
        return false;

    const struct decimal *larger = a.coefficient > b.coefficient ? &a : &b;
    const struct decimal *smaller = larger == &a ? &b : &a;
    *sum = (struct decimal){ larger->coefficient - smaller->coefficient, exponent, larger->negative };
    return a.negative != b.negative || !__builtin_add_overflow(a.coefficient, b.coefficient, &sum->coefficient);
}

bool decimal_add(const struct decimal *a, const struct decimal *b, struct decimal *out, struct error *err)
{
    if (!check_finite(a, b, err))
        return false;
    struct decimal sum;
    if (!add_aligned(*a, *b, &sum)) {
        if (!a->coefficient || !b->coefficient)
            sum = a->coefficient ? *a : *b;
        else if (!add_aligned(decimal_reduced(a), decimal_reduced(b), &sum))
            return too_many_digits(err);
    }
    return make_result(sum.coefficient, sum.exponent, sum.negative, out, err);
}

bool decimal_subtract(const struct decimal *a, const struct decimal *b, struct decimal *out, struct error *err)
{
    struct decimal negated = *b;
    negated.negative = !b->negative;
    return decimal_add(a, &negated, out, err);
}

/* Takes one factor `prime` out of whichever has it. */
static bool take_factor(uint128 *a, uint128 *b, unsigned prime)
{
    uint128 *multiple = *a % prime == 0 ? a : b;
    if (*multiple % prime)
        return false;
    *multiple /= prime;
    return true;
}

bool decimal_multiply(const struct decimal *a, const struct decimal *b, struct decimal *out, struct error *err)
{
    if (!check_finite(a, b, err))
        return false;
    uint128 left = a->coefficient, right = b->coefficient, product;
    int64_t exponent = (int64_t)a->exponent + b->exponent;
    for (; __builtin_mul_overflow(left, right, &product); exponent++)
        if (!take_factor(&left, &right, 2) || !take_factor(&left, &right, 5))
            return too_many_digits(err);
    return make_result(product, exponent, a->negative != b->negative, out, err);
}

/* One step of long division. */
static unsigned next_digit(uint128 *remainder, uint128 divisor)
{
    uint128 tenfold;
    if (!__builtin_mul_overflow(*remainder, 10U, &tenfold)) {
        *remainder = tenfold % divisor;
        return (unsigned)(tenfold / divisor);
    }
    unsigned digit = 0;
    uint128 sum = 0;
    for (int i = 0; i < 10; i++) {
        sum += *remainder;
        if (sum >= divisor) {
            sum -= divisor;
            digit++;
        }
    }
    *remainder = sum;
    return digit;
}

static bool rounds_away(enum rounding rounding, bool negative, bool dropped_any, bool dropped_half)
{
    if (rounding == ROUND_HALF_AWAY_FROM_ZERO)
        return dropped_half;
    return dropped_any && rounding == (negative ? ROUND_FLOOR : ROUND_CEILING);
}

static uint128 drop_digits(uint128 coefficient, int64_t count, bool negative, enum rounding rounding)
{
    if (count > DECIMAL_MAX_DIGITS)
        return rounds_away(rounding, negative, coefficient != 0, false);
    uint128 unit = decimal_power_of_ten((unsigned)count);
    uint128 dropped = coefficient % unit;
    return coefficient / unit + rounds_away(rounding, negative, dropped != 0, dropped >= unit / 2);
}

bool decimal_divide(const struct decimal *a, const struct decimal *b, struct decimal *out, struct error *err)
{
    if (!check_divisor(a, b, err))
        return false;
    bool negative = a->negative != b->negative;
    int64_t exponent = (int64_t)a->exponent - b->exponent;
    uint128 quotient = a->coefficient / b->coefficient, remainder = a->coefficient % b->coefficient;
    uint128 full = decimal_power_of_ten(DECIMAL_MAX_DIGITS - 1);
    for (; quotient < full && (remainder || (exponent > 0 && exponent < DECIMAL_MAX_DIGITS)); exponent--)
        quotient = quotient * 10 + next_digit(&remainder, b->coefficient);
    if (!remainder)
        return make_result(quotient, exponent, negative, out, err);

    int64_t surplus = -exponent - DECIMAL_QUOTIENT_PLACES;
    if (surplus <= 0)
        return make_result(quotient + (remainder * 2 >= b->coefficient), exponent, negative, out, err);
    if (surplus > DECIMAL_MAX_DIGITS - DECIMAL_QUOTIENT_PLACES)
        surplus = DECIMAL_MAX_DIGITS - DECIMAL_QUOTIENT_PLACES;
    quotient = drop_digits(quotient, surplus, negative, ROUND_HALF_AWAY_FROM_ZERO);
    return make_result(quotient, exponent + surplus, negative, out, err);
}

bool decimal_remainder(const struct decimal *a, const struct decimal *b, struct decimal *out, struct error *err)
{
    if (!check_divisor(a, b, err))
        return false;
    struct decimal dividend = *a, divisor = *b;
    if (a->exponent > b->exponent && !decimal_rescale(&dividend, b->exponent))
        return too_many_digits(err);
    if (decimal_rescale(&divisor, dividend.exponent)) /* or else it is the larger */
        dividend.coefficient %= divisor.coefficient;
    return make_result(dividend.coefficient, dividend.exponent, dividend.negative, out, err);
}

bool decimal_round(const struct decimal *decimal, int32_t scale, enum rounding rounding, struct decimal *out,
                   struct error *err)
{
    if (!check_finite(decimal, decimal, err))
        return false;
    struct decimal rounded = *decimal;
    int64_t surplus = -(int64_t)decimal->exponent - scale;
    if (surplus > 0)
        rounded.coefficient = drop_digits(decimal->coefficient, surplus, decimal->negative, rounding);
    else if (!decimal_rescale(&rounded, -scale))
        return too_many_digits(err);
    return make_result(rounded.coefficient, -(int64_t)scale, rounded.negative, out, err);
}
