#include "codec/scalar/decimal.h"

#include <stdio.h>
#include <strings.h>

#include "codec/scalar/number.h"
#include "codec/scalar/utf8.h"
#include "codec/scalar/word.h"

typedef unsigned __int128 uint128;

enum { DIGITS_IN_WORD = 19 };

unsigned __int128 decimal_power_of_ten(unsigned power)
{
    if (power <= DIGITS_IN_WORD)
        return powers_of_ten[power];
    return (uint128)powers_of_ten[DIGITS_IN_WORD] * powers_of_ten[power - DIGITS_IN_WORD];
}

struct decimal_limits decimal_limits_of(enum type_kind kind)
{
    switch (kind) {
    case TYPE_DECIMAL32:
        return (struct decimal_limits){ 7, -101, 90 };
    case TYPE_DECIMAL64:
        return (struct decimal_limits){ 16, -398, 369 };
    case TYPE_DECIMAL128:
        return (struct decimal_limits){ 34, -6176, 6111 };
    default:
        return (struct decimal_limits){ DECIMAL_MAX_DIGITS, -DECIMAL_MAX_EXPONENT, DECIMAL_MAX_EXPONENT };
    }
}

static bool take_word(struct bytes *text, const char *word)
{
    size_t size = strlen(word);
    if (text->size < size || strncasecmp(text->data, word, size) != 0)
        return false;
    *text = bytes_after(*text, size);
    return true;
}

static bool take_symbol(struct bytes *text, char symbol)
{
    if (!text->size || text->data[0] != symbol)
        return false;
    *text = bytes_after(*text, 1);
    return true;
}

static bool take_minus_or_plus(struct bytes *text)
{
    return !take_symbol(text, '+') && take_symbol(text, '-');
}

/* A run of digits, which may go on after a point. */
struct digits {
    uint128 coefficient;
    int64_t count;
    int64_t surplus; /* those that found no room */
    bool rounded;    /* and were not all zeros */
};

static int64_t take_digits(struct bytes *text, struct digits *digits)
{
    uint128 full = decimal_power_of_ten(DECIMAL_MAX_DIGITS - 1);
    size_t count = 0;
    for (; count < text->size && is_digit(text->data[count]); count++) {
        unsigned digit = (unsigned)(text->data[count] - '0');
        if (digits->coefficient < full) {
            digits->coefficient = digits->coefficient * 10 + digit;
        } else {
            digits->surplus++;
            digits->rounded |= digit != 0;
        }
    }
    *text = bytes_after(*text, count);
    digits->count += (int64_t)count;
    return (int64_t)count;
}

static const char not_a_number[] = "is not a decimal number";

/* Both return what is wrong with the text, or NULL. */
static const char *parse_special(struct bytes text, struct decimal *out)
{
    if (take_word(&text, "infinity") || take_word(&text, "inf")) {
        out->form = DECIMAL_INFINITE;
        return text.size ? not_a_number : NULL;
    }
    out->form = take_word(&text, "s") ? DECIMAL_SIGNALLING_NAN : DECIMAL_NAN;
    if (!take_word(&text, "nan"))
        return not_a_number;
    struct digits payload = { 0 };
    take_digits(&text, &payload);
    out->coefficient = payload.coefficient;
    return text.size || payload.surplus ? not_a_number : NULL;
}

static const char *parse_finite(struct bytes text, struct decimal *out)
{
    struct digits digits = { 0 };
    struct digits power = { 0 };
    take_digits(&text, &digits);
    __int128 exponent = take_symbol(&text, '.') ? -take_digits(&text, &digits) : 0;
    if (take_symbol(&text, 'e') || take_symbol(&text, 'E')) {
        bool negative = take_minus_or_plus(&text);
        if (!take_digits(&text, &power))
            return not_a_number;
        exponent += negative ? -(__int128)power.coefficient : (__int128)power.coefficient;
    }
    exponent += digits.surplus;
    if (text.size || !digits.count)
        return not_a_number;
    if (digits.rounded)
        return "has more than the 38 digits that a decimal holds";
    if (exponent < -DECIMAL_MAX_EXPONENT || exponent > DECIMAL_MAX_EXPONENT)
        return "has an exponent beyond the range of a decimal";
    out->coefficient = digits.coefficient;
    out->exponent = (int32_t)exponent;
    return NULL;
}

bool decimal_parse(struct bytes text, struct decimal *out, struct error *err)
{
    struct bytes number = text;
    *out = (struct decimal){ .negative = take_minus_or_plus(&number) };
    bool is_special = number.size && number.data[0] > '9';
    const char *fault = is_special ? parse_special(number, out) : parse_finite(number, out);
    return !fault || error_set(err, "%s %s", excerpt_of(text).text, fault);
}

/* Writes backwards from `end`, and returns the first digit. */
static char *spell_digits(uint128 number, char *end)
{
    while (number > UINT64_MAX) {
        uint64_t low = (uint64_t)(number % decimal_power_of_ten(DIGITS_IN_WORD));
        number /= decimal_power_of_ten(DIGITS_IN_WORD);
        for (int i = 0; i < DIGITS_IN_WORD; i++, low /= 10)
            *--end = (char)('0' + low % 10);
    }
    uint64_t word = (uint64_t)number;
    do
        *--end = (char)('0' + word % 10);
    while (word /= 10);
    return end;
}

/* The digits with a point after the first `whole` of them, which may be none or fewer. */
static char *print_with_point(const char *digits, int64_t count, int64_t whole, char *out)
{
    if (whole <= 0) {
        out = mempcpy(out, "0.00000", (size_t)(2 - whole));
        return mempcpy(out, digits, (size_t)count);
    }
    out = mempcpy(out, digits, (size_t)whole);
    if (whole < count)
        *out++ = '.';
    return mempcpy(out, digits + whole, (size_t)(count - whole));
}

char *decimal_print(const struct decimal *decimal, char *out)
{
    char room[DECIMAL_MAX_DIGITS + 2];
    const char *digits = spell_digits(decimal->coefficient, room + sizeof room);
    int64_t count = room + sizeof room - digits;
    if (decimal->negative)
        *out++ = '-';
    if (decimal->form == DECIMAL_INFINITE)
        return stpcpy(out, "Infinity");
    if (decimal->form != DECIMAL_FINITE) {
        out = stpcpy(out, decimal->form == DECIMAL_NAN ? "NaN" : "sNaN");
        return mempcpy(out, digits, decimal->coefficient ? (size_t)count : 0);
    }
    int64_t whole = count + decimal->exponent;
    if (decimal->exponent <= 0 && whole > -6)
        return print_with_point(digits, count, whole, out);
    out = print_with_point(digits, count, 1, out);
    return out + snprintf(out, sizeof "E-2147483648", "E%+lld", (long long)whole - 1);
}

bool decimal_rescale(struct decimal *decimal, int32_t exponent)
{
    int64_t shift = (int64_t)decimal->exponent - exponent;
    if (decimal->coefficient && shift) {
        if (llabs(shift) >= DECIMAL_MAX_DIGITS)
            return false;
        uint128 factor = decimal_power_of_ten((unsigned)llabs(shift));
        if (shift > 0 ? decimal->coefficient >= decimal_power_of_ten((unsigned)(DECIMAL_MAX_DIGITS - shift))
                      : decimal->coefficient % factor != 0)
            return false;
        decimal->coefficient = shift > 0 ? decimal->coefficient * factor : decimal->coefficient / factor;
    }
    decimal->exponent = exponent;
    return true;
}

struct decimal decimal_reduced(const struct decimal *decimal)
{
    if (!decimal->coefficient)
        return (struct decimal){ 0 };
    struct decimal reduced = *decimal;
    for (; reduced.coefficient % 10 == 0; reduced.exponent++)
        reduced.coefficient /= 10;
    return reduced;
}

/* Each returns why the number does not fit, or NULL. */
static const char *fit_fixed_point(struct decimal *decimal, const struct type *type)
{
    if (decimal->form != DECIMAL_FINITE)
        return "it is not a finite number";
    if (!decimal_rescale(decimal, -type->scale))
        return decimal->exponent < -type->scale ? "it would be rounded" : "it is too large";
    return decimal->coefficient < decimal_power_of_ten(type->precision) ? NULL : "it is too large";
}

static const char *fit_floating_point(struct decimal *decimal, struct decimal_limits limits)
{
    if (decimal->form != DECIMAL_FINITE)
        return decimal->coefficient < decimal_power_of_ten(limits.digits - 1) ? NULL : "its payload is too long";
    uint128 too_many_digits = decimal_power_of_ten(limits.digits);
    while (decimal->coefficient >= too_many_digits)
        if (!decimal_rescale(decimal, decimal->exponent + 1))
            return "it would be rounded";
    if (decimal->exponent < limits.least_exponent && !decimal_rescale(decimal, limits.least_exponent))
        return "it would be rounded";
    if (decimal->exponent > limits.greatest_exponent && !decimal_rescale(decimal, limits.greatest_exponent))
        return "it is too large";
    return decimal->coefficient < too_many_digits ? NULL : "it is too large";
}

bool decimal_fit(struct decimal *decimal, const struct type *type, struct error *err)
{
    struct decimal fitted = *decimal;
    const char *fault =
        type->precision ? fit_fixed_point(&fitted, type) : fit_floating_point(&fitted, decimal_limits_of(type->kind));
    if (!fault) {
        *decimal = fitted;
        return true;
    }
    char text[DECIMAL_TEXT_MAX];
    int size = (int)(decimal_print(decimal, text) - text);
    if (type->precision)
        return error_set(err, "%.*s does not fit decimal(%u,%u): %s", size, text, type->precision, type->scale, fault);
    return error_set(err, "%.*s does not fit %s: %s", size, text, type_kind_name(type->kind), fault);
}
