/* Integers, and the scanning of any number. Floats are in float.c. */
#include "codec/scalar/number.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "codec/scalar/utf8.h"
#include "codec/scalar/word.h"

enum { DIGITS_THAT_ALWAYS_FIT = 19 };

/* Beyond any type's range, however many digits stand before it. */
static const int64_t exponent_ceiling = INT64_C(1) << 48;

const uint64_t powers_of_ten[20] = { 1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                     1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19 };

static inline char *print_first_digits(uint32_t number, char *out)
{
    int count = uint64_digit_count(number);
    word_store(out, (word_of_digits(number) | EACH_BYTE('0')) >> 8 * (WORD_SIZE - count));
    return out + count;
}

static inline char *print_eight_digits(uint32_t number, char *out)
{
    word_store(out, word_of_digits(number) | EACH_BYTE('0'));
    return out + WORD_SIZE;
}

char *uint64_print(uint64_t number, char *out)
{
    if (number < EIGHT_DIGITS)
        return print_first_digits((uint32_t)number, out);
    uint64_t upper = number / EIGHT_DIGITS;
    if (upper < EIGHT_DIGITS)
        out = print_first_digits((uint32_t)upper, out);
    else
        out = print_eight_digits(upper % EIGHT_DIGITS, print_first_digits(upper / EIGHT_DIGITS, out));
    return print_eight_digits(number % EIGHT_DIGITS, out);
}

char *int64_print(int64_t number, char *out)
{
    *out = '-';
    return uint64_print(number < 0 ? -(uint64_t)number : (uint64_t)number, out + (number < 0));
}

/* Adds a run of digits to `number`, which may wrap round, and returns the run's end. */
static inline const char *scan_digits(const char *at, const char *end, uint64_t *number)
{
    for (; end - at >= WORD_SIZE; at += WORD_SIZE) {
        uint64_t digits = word_load(at) - EACH_BYTE('0');
        uint64_t others = word_non_digits(digits);
        if (others) {
            unsigned count = word_zeros_before(others);
            *number = *number * powers_of_ten[count] + word_to_number(digits << 8 << (56 - 8 * count));
            return at + count;
        }
        *number = *number * EIGHT_DIGITS + word_to_number(digits);
    }
    for (; at < end && is_digit(*at); at++)
        *number = *number * 10 + (uint64_t)(*at - '0');
    return at;
}

static void keep_digits_that_fit(const char *at, const char *end, struct numeral *numeral)
{
    bool full = false;
    numeral->digits = 0;
    for (; at < end; at++) {
        if (*at == '.')
            continue;
        uint64_t digit = (uint64_t)(*at - '0');
        full = full || numeral->digits > (UINT64_MAX - digit) / 10;
        if (full) {
            numeral->exponent++;
            numeral->truncated |= digit != 0;
        } else {
            numeral->digits = numeral->digits * 10 + digit;
        }
    }
}

/* `letter` is at an e, which is no part of the number unless digits follow. */
static const char *scan_exponent(const char *letter, const char *end, struct numeral *numeral)
{
    const char *at = letter + 1;
    if (at < end && (*at == '-' || *at == '+'))
        at++;
    if (at == end || !is_digit(*at))
        return letter;
    int64_t exponent = 0;
    for (; at < end && is_digit(*at); at++)
        if (exponent < exponent_ceiling)
            exponent = exponent * 10 + (*at - '0');
    numeral->exponent += letter[1] == '-' ? -exponent : exponent;
    return at;
}

bool numeral_scan(struct bytes text, struct numeral *out)
{
    if (!text.size)
        return false;
    const char *end = text.data + text.size;
    bool minus = *text.data == '-', plus = *text.data == '+';
    const char *first = text.data;
    uint64_t digits = 0;
    const char *at = scan_digits(first, end, &digits); /* without waiting to learn whether there is a sign */
    if (minus || plus)
        at = scan_digits(++first, end, &digits);
    ptrdiff_t whole = at - first, fraction = 0;
    bool loose = plus || !whole || (*first == '0' && whole > 1);
    if (at < end && *at == '.') {
        at = scan_digits(at + 1, end, &digits);
        fraction = at - first - whole - 1;
        loose |= !fraction;
    }
    *out = (struct numeral){ .digits = digits, .exponent = -fraction, .negative = minus, .loose = loose };
    if (UNLIKELY(whole + fraction > DIGITS_THAT_ALWAYS_FIT))
        keep_digits_that_fit(first, at, out);
    if (at < end && (*at | 0x20) == 'e')
        at = scan_exponent(at, end, out);
    out->text = (struct bytes){ text.data, (size_t)(at - text.data) };
    return whole + fraction > 0;
}

/* False unless the numeral is a whole number below 2^64. */
static bool whole_magnitude(const struct numeral *numeral, uint64_t *magnitude)
{
    *magnitude = numeral->digits;
    if (LIKELY(!numeral->exponent) || !numeral->digits)
        return !numeral->truncated;
    if (numeral->truncated || imaxabs(numeral->exponent) >= (intmax_t)COUNT_OF(powers_of_ten))
        return false;
    if (numeral->exponent > 0)
        return !__builtin_mul_overflow(numeral->digits, powers_of_ten[numeral->exponent], magnitude);
    *magnitude /= powers_of_ten[-numeral->exponent];
    return numeral->digits % powers_of_ten[-numeral->exponent] == 0;
}

static const struct integer_range {
    int64_t lowest;
    uint64_t highest;
} integer_ranges[] = {
    [TYPE_INT8] = { INT8_MIN, INT8_MAX },    [TYPE_UINT8] = { 0, UINT8_MAX },
    [TYPE_INT16] = { INT16_MIN, INT16_MAX }, [TYPE_UINT16] = { 0, UINT16_MAX },
    [TYPE_INT32] = { INT32_MIN, INT32_MAX }, [TYPE_UINT32] = { 0, UINT32_MAX },
    [TYPE_INT64] = { INT64_MIN, INT64_MAX }, [TYPE_UINT64] = { 0, UINT64_MAX },
};

__attribute__((cold)) static bool refuse_integer(struct bytes text, enum type_kind kind, struct error *err)
{
    return error_set(err, "expected a whole number from %" PRId64 " to %" PRIu64 " (%s), found %s",
                     integer_ranges[kind].lowest, integer_ranges[kind].highest, type_kind_name(kind),
                     excerpt_of(text).text);
}

bool numeral_to_integer(const struct numeral *numeral, enum type_kind kind, struct value *out, struct error *err)
{
    const struct integer_range *range = &integer_ranges[kind];
    uint64_t magnitude, limit = numeral->negative ? -(uint64_t)range->lowest : range->highest;
    if (!whole_magnitude(numeral, &magnitude) || magnitude > limit)
        return refuse_integer(numeral->text, kind, err);
    *out = (struct value){ .natural = numeral->negative ? -magnitude : magnitude };
    return true;
}

static bool spells(struct bytes text, const char *word)
{
    return text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}

static bool parse_non_finite(struct bytes text, enum type_kind kind, struct value *out, struct error *err)
{
    bool minus = text.size && *text.data == '-', plus = text.size && *text.data == '+';
    struct bytes word = minus || plus ? bytes_after(text, 1) : text;
    bool infinite = spells(word, "inf") || spells(word, "infinity");
    if (!infinite && !spells(word, "nan"))
        return error_set(err, "expected a number (%s), found %s", type_kind_name(kind), excerpt_of(text).text);
    float number = copysignf(infinite ? INFINITY : NAN, minus ? -1.0F : 1.0F);
    *out = kind == TYPE_FLOAT32 ? (struct value){ .float32 = number } : (struct value){ .float64 = number };
    return true;
}

bool number_parse(struct bytes text, enum type_kind kind, struct value *out, struct error *err)
{
    struct numeral numeral;
    bool scanned = numeral_scan(text, &numeral) && numeral.text.size == text.size;
    if (kind == TYPE_FLOAT32 || kind == TYPE_FLOAT64)
        return scanned ? numeral_to_float(&numeral, kind, out, err) : parse_non_finite(text, kind, out, err);
    return scanned ? numeral_to_integer(&numeral, kind, out, err) : refuse_integer(text, kind, err);
}
