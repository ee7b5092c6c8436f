/* Floats to decimal by Schubfach (Giulietti, 2020), and back by the method of Eisel and Lemire (2021). */
#include <locale.h>
#include <math.h>

#include "codec/scalar/number.h"
#include "codec/scalar/utf8.h"
#include "codec/scalar/word.h"

#define FOR_EACH_WIDTH static inline __attribute__((always_inline))

typedef unsigned __int128 uint128;

struct width {
    int fraction_bits;
    int exponent_bits;
};

static const struct width width32 = { 23, 8 }, width64 = { 52, 11 };

static inline int exponent_bias(struct width width)
{
    return (1 << (width.exponent_bits - 1)) - 1;
}

enum { LOWEST_POWER = -326, HIGHEST_POWER = 324, LIMBS = 16, MOST_DIGITS = 17 };

/* The first 128 bits of each power of ten, rounded down. They are those of the same power of five. */
static uint128 power_bits[HIGHEST_POWER - LOWEST_POWER + 1];
static locale_t c_locale;

/* Of a number of at least three limbs, the lowest first. */
static uint128 leading_bits(const uint64_t limbs[LIMBS])
{
    int top = LIMBS - 1;
    while (!limbs[top])
        top--;
    int shift = __builtin_clzll(limbs[top]);
    return ((uint128)limbs[top] << 64 | limbs[top - 1]) << shift | (uint128)limbs[top - 2] << shift >> 64;
}

static void multiply_by_five(uint64_t limbs[LIMBS])
{
    uint128 carry = 0;
    for (int i = 0; i < LIMBS; i++) {
        carry = (uint128)limbs[i] * 5 + (carry >> 64);
        limbs[i] = (uint64_t)carry;
    }
}

static void divide_by_five(uint64_t limbs[LIMBS])
{
    uint128 rest = 0;
    for (int i = LIMBS - 1; i >= 0; i--) {
        rest = rest << 64 | limbs[i];
        limbs[i] = (uint64_t)(rest / 5);
        rest %= 5;
    }
}

__attribute__((constructor)) static void prepare(void)
{
    uint64_t rising[LIMBS] = { [2] = 1 }, falling[LIMBS] = { [LIMBS - 1] = 1 };
    for (int power = 0; power <= HIGHEST_POWER; power++) {
        power_bits[power - LOWEST_POWER] = leading_bits(rising);
        multiply_by_five(rising);
    }
    for (int power = -1; power >= LOWEST_POWER; power--) {
        divide_by_five(falling);
        power_bits[power - LOWEST_POWER] = leading_bits(falling);
    }
    c_locale = allocated(newlocale(LC_ALL_MASK, "C", NULL));
}

static inline int floor_log2_of_power_of_ten(int power)
{
    return power * 1741647 >> 19;
}

/* The top 128 bits of the 192-bit product. */
static inline uint128 multiply_high(uint128 wide, uint64_t narrow)
{
    return (wide >> 64) * narrow + ((uint128)(uint64_t)wide * narrow >> 64);
}

/* The top 64 bits of the product, made odd if a fraction was dropped, so that comparing it stays exact. */
static inline uint64_t multiply_to_odd(uint128 power, uint64_t factor)
{
    uint128 product = multiply_high(power, factor);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/* digits * 10^exponent */
struct scaled {
    uint64_t digits;
    int exponent;
};

/* The shortest decimal, and of those the nearest, that rounds to significand * 2^exponent. Scaled so that the interval
 * which rounds to the float is 1 to 10 wide, it holds at most one multiple of ten and at least one whole number. */
FOR_EACH_WIDTH struct scaled shortest_decimal(uint64_t significand, int exponent, bool narrow_below)
{
    int power = (exponent * 1262611 - (narrow_below ? 524031 : 0)) >> 22; /* floor(log10(the interval's width)) */
    int shift = exponent + floor_log2_of_power_of_ten(-power) + 1;
    uint128 scale = power_bits[-power - LOWEST_POWER] + 1;
    uint64_t ends_excluded = significand & 1;

    /* All three count quarters. */
    uint64_t lowest = multiply_to_odd(scale, (4 * significand - 2 + narrow_below) << shift) + ends_excluded;
    uint64_t exact = multiply_to_odd(scale, 4 * significand << shift);
    uint64_t highest = multiply_to_odd(scale, (4 * significand + 2) << shift) - ends_excluded;

    uint64_t units = exact / 4, tens = units / 10 * 10;
    bool ten_below = lowest <= 4 * tens, ten_above = 4 * (tens + 10) <= highest;
    bool unit_below = lowest <= 4 * units, unit_above = 4 * (units + 1) <= highest;
    bool nearer_above = exact % 4 + units % 2 > 2;
    uint64_t by_ten = tens + 10 * (uint64_t)ten_above, by_unit = units + (unit_above & (nearer_above | !unit_below));
    uint64_t takes_ten = -(uint64_t)((units >= 10) & (ten_below != ten_above)); /* a branch would be a coin toss */
    return (struct scaled){ by_unit ^ ((by_unit ^ by_ten) & takes_ten), power };
}

/* The same number with exactly MOST_DIGITS digits. A normal float64 lacks at most one. */
FOR_EACH_WIDTH struct scaled padded(struct scaled number)
{
    if (number.digits >= powers_of_ten[MOST_DIGITS - 2]) {
        bool lacks_one = number.digits < powers_of_ten[MOST_DIGITS - 1];
        return (struct scaled){ number.digits + (9 * number.digits & -(uint64_t)lacks_one),
                                number.exponent - lacks_one };
    }
    int lacking = MOST_DIGITS - uint64_digit_count(number.digits);
    return (struct scaled){ number.digits * powers_of_ten[lacking], number.exponent - lacking };
}

/* Of the padded digits, without their trailing zeros. All that is written next waits for this, so the common cases
 * do not wait for the digits' words. */
static inline int significant_length(uint64_t digits, uint64_t middle, uint64_t last)
{
    if (digits % 1000)
        return MOST_DIGITS - (digits % 10 == 0) - (digits % 100 == 0);
    if (last)
        return MOST_DIGITS - (int)word_zeros_after(last);
    return middle ? MOST_DIGITS - WORD_SIZE - (int)word_zeros_after(middle) : 1;
}

static inline void store_sixteen_digits(char *out, uint128 digits)
{
    word_store(out, (uint64_t)digits | EACH_BYTE('0'));
    word_store(out + WORD_SIZE, (uint64_t)(digits >> 64) | EACH_BYTE('0'));
}

static char *print_exponent(int exponent, char *out)
{
    *out++ = 'e';
    *out++ = exponent < 0 ? '-' : '+';
    if (abs(exponent) < 10)
        *out++ = '0';
    return uint64_print((uint64_t)abs(exponent), out);
}

FOR_EACH_WIDTH char *print_padded(struct scaled number, char *out)
{
    uint64_t first_nine = number.digits / EIGHT_DIGITS, first_one = number.digits / EIGHT_DIGITS / EIGHT_DIGITS;
    uint64_t middle = word_of_digits(first_nine - first_one * EIGHT_DIGITS);
    uint64_t last = word_of_digits(number.digits % EIGHT_DIGITS);
    char first = (char)('0' + first_one);
    uint128 rest = (uint128)last << 64 | middle;
    int length = significant_length(number.digits, middle, last), point = MOST_DIGITS + number.exponent;

    if (point <= 0 && point > -4) {
        word_store(out, word_load("0.000000"));
        out += 2 - point;
        *out = first;
        store_sixteen_digits(out + 1, rest);
        return out + length;
    }
    *out = first;
    if (point > 0 && point < MOST_DIGITS) {
        store_sixteen_digits(out + 1, rest);
        out[point] = '.';
        store_sixteen_digits(out + point + 1, rest >> 8 * (point - 1));
        return out + 1 + (length > point ? length : point + 1);
    }
    out[1] = '.';
    store_sixteen_digits(out + 2, rest);
    return print_exponent(point - 1, out + length + (length > 1));
}

static inline char *print_word(const char *word, char *out)
{
    return mempcpy(out, word, strlen(word));
}

FOR_EACH_WIDTH char *print_bits(uint64_t bits, struct width width, char *out)
{
    uint64_t hidden_bit = UINT64_C(1) << width.fraction_bits, fraction = bits & (hidden_bit - 1);
    int all_ones = (1 << width.exponent_bits) - 1, biased = (int)(bits >> width.fraction_bits) & all_ones;
    if (UNLIKELY(biased == all_ones && fraction))
        return print_word("NaN", out);
    *out = '-';
    out += bits >> (width.fraction_bits + width.exponent_bits);
    if (UNLIKELY(biased == all_ones))
        return print_word("Infinity", out);
    if (!biased && !fraction)
        return print_word("0.0", out);
    int exponent = (biased ? biased : 1) - exponent_bias(width) - width.fraction_bits;
    uint64_t significand = biased ? hidden_bit | fraction : fraction;
    return print_padded(padded(shortest_decimal(significand, exponent, !fraction && biased > 1)), out);
}

/* Most floats that people make have few decimals. Two numbers of up to 15 digits never share a float64, so if these
 * digits give it back, no others are shorter. NULL if they do not. */
static inline char *print_with_few_decimals(double number, char *out)
{
    enum { SCALE = 10000, PLACES = 4 };
    double magnitude = fabs(number);
    if (!(magnitude < EIGHT_DIGITS))
        return NULL;
    int64_t scaled = (int64_t)(magnitude * SCALE + 0.5);
    if ((double)scaled / SCALE != magnitude)
        return NULL;
    *out = '-';
    out = uint64_print((uint64_t)scaled / SCALE, out + (signbit(number) != 0));
    uint64_t decimals = word_of_digits((uint32_t)((uint64_t)scaled % SCALE)) >> 8 * (WORD_SIZE - PLACES);
    *out = '.';
    word_store(out + 1, decimals | EACH_BYTE('0'));
    return out + 1 + WORD_SIZE - word_zeros_after(decimals | 1);
}

char *float64_print(double number, char *out)
{
    char *end = print_with_few_decimals(number, out);
    if (end)
        return end;
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return print_bits(bits, width64, out);
}

char *float32_print(float number, char *out)
{
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return print_bits(bits, width32, out);
}

/* The bits of the normal float nearest to digits * 10^power. 0 if there is none, or 128 bits cannot tell. */
FOR_EACH_WIDTH uint64_t nearest_normal(uint64_t digits, int64_t power, struct width width)
{
    if (!digits || power < LOWEST_POWER || power > HIGHEST_POWER)
        return 0;
    int zeros = __builtin_clzll(digits);
    uint128 product = multiply_high(power_bits[power - LOWEST_POWER], digits << zeros); /* too low by less than 2 */
    uint64_t high = (uint64_t)(product >> 64);
    int carried = (int)(high >> 63), dropped = 62 + carried - width.fraction_bits;
    uint64_t half = UINT64_C(1) << (dropped - 1);
    bool near_tie = (uint64_t)product + 1 <= 1 && ((uint64_t)((product + 1) >> 64) & (2 * half - 1)) == half;
    int biased = floor_log2_of_power_of_ten((int)power) + 63 + carried - zeros + exponent_bias(width);
    if (near_tie || biased < 1 || biased >= 2 * exponent_bias(width))
        return 0;
    /* The hidden bit, and a carry out of the rounding, each add one to the exponent. */
    return ((uint64_t)(biased - 1) << width.fraction_bits) + ((high >> (dropped - 1)) + 1) / 2;
}

FOR_EACH_WIDTH bool convert_quickly(const struct numeral *numeral, struct width width, uint64_t *bits)
{
    uint64_t magnitude = nearest_normal(numeral->digits, numeral->exponent, width);
    *bits = (uint64_t)numeral->negative << (width.fraction_bits + width.exponent_bits) | magnitude;
    if (UNLIKELY(numeral->truncated) && magnitude != nearest_normal(numeral->digits + 1, numeral->exponent, width))
        return false;
    return magnitude || !numeral->digits;
}

/* For ties and the two ends of the range. */
__attribute__((cold)) static bool convert_slowly(struct bytes text, enum type_kind kind, struct value *out,
                                                 struct error *err)
{
    char *copy = allocated(strndup(text.data, text.size));
    *out = kind == TYPE_FLOAT32 ? (struct value){ .float32 = strtof_l(copy, NULL, c_locale) }
                                : (struct value){ .float64 = strtod_l(copy, NULL, c_locale) };
    free(copy);
    if (isinf(kind == TYPE_FLOAT32 ? out->float32 : out->float64))
        return error_set(err, "%s is too large for %s", excerpt_of(text).text, type_kind_name(kind));
    return true;
}

bool numeral_to_float(const struct numeral *numeral, enum type_kind kind, struct value *out, struct error *err)
{
    uint64_t bits;
    if (kind == TYPE_FLOAT64 && convert_quickly(numeral, width64, &bits)) {
        *out = (struct value){ .natural = bits };
        return true;
    }
    if (kind == TYPE_FLOAT32 && convert_quickly(numeral, width32, &bits)) {
        *out = (struct value){ 0 };
        memcpy(&out->float32, &(uint32_t){ (uint32_t)bits }, sizeof out->float32);
        return true;
    }
    return convert_slowly(numeral->text, kind, out, err);
}
