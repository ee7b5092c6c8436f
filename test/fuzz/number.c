/* Numbers and times as text, with the C library as a second opinion. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "codec/json/value_text.h"
#include "codec/scalar/number.h"
#include "test/fuzz/fuzz.h"
#include "test/unit/random_rows.h"

static double library_parse(const char *text, enum type_kind kind, char **end)
{
    return kind == TYPE_FLOAT32 ? strtof(text, end) : strtod(text, end);
}

static double number_of(const struct value *value, enum type_kind kind)
{
    return kind == TYPE_FLOAT32 ? value->float32 : value->float64;
}

static bool is_same_float(double a, double b)
{
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

static int significant_digits(const char *text)
{
    int count = 0, zeros = 0;
    for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
        count += *text != '.';
        zeros = *text == '0' || *text == '.' ? zeros + (*text == '0') : 0;
    }
    return count - zeros;
}

static void check_printing(double number, enum type_kind kind)
{
    char text[NUMBER_TEXT_MAX + 1], shorter[NUMBER_TEXT_MAX];
    *(kind == TYPE_FLOAT32 ? float32_print((float)number, text) : float64_print(number, text)) = '\0';
    expect(is_same_float(library_parse(text, kind, NULL), number));
    int digits = significant_digits(text);
    if (!isfinite(number) || digits < 2)
        return;
    snprintf(shorter, sizeof shorter, "%.*e", digits - 2, number);
    expect(library_parse(shorter, kind, NULL) != number);
}

static void check_float(struct bytes input, enum type_kind kind)
{
    const char *text = arena_copy(&fuzz_arena, input);
    char *end;
    double expected = library_parse(text, kind, &end);
    bool is_number = input.size && end == text + input.size;
    struct value value;
    struct error err;
    if (number_parse(input, kind, &value, &err))
        expect(is_number && is_same_float(number_of(&value, kind), expected));
    else if (is_number && strspn(text, "0123456789+-.eE") == input.size)
        expect(isinf(expected) || expected == 0);
    check_printing(expected, kind);

    if (input.size >= sizeof(double)) {
        memcpy(&value.natural, input.data, sizeof(double));
        check_printing(number_of(&value, kind), kind);
    }
}

/* A long double holds every integer of 64 bits. */
static void check_integer(struct bytes input, enum type_kind kind)
{
    struct value value;
    struct error err;
    if (number_parse(input, kind, &value, &err))
        expect(strtold(arena_copy(&fuzz_arena, input), NULL) ==
               (type_is_signed(type_plain(kind)) ? (long double)value.integer : (long double)value.natural));
}

static void check_round_trip(struct bytes input, const struct type *type)
{
    struct value value, again;
    struct error err;
    struct buffer text = { 0 };
    if (value_from_text(type, input, &fuzz_arena, &value, &err) && value_to_text(type, &value, &text, &err))
        expect(value_from_text(type, fuzz_keep(&text), &fuzz_arena, &again, &err) &&
               values_identical(type, &value, &again));
    buffer_free(&text);
}

static void run(const struct fuzz_target *target, struct bytes input)
{
    check_float(input, TYPE_FLOAT32);
    check_float(input, TYPE_FLOAT64);
    for (enum type_kind kind = TYPE_INT8; kind <= TYPE_DATETIME; kind++) {
        const struct type *type = type_plain(kind);
        if (type_is_integer(type))
            check_integer(input, kind);
        if (!type_is_float(type) && !type_is_complex(type))
            check_round_trip(input, type);
    }
}

static const char *const seeds[] = {
    "-128",       "18446744073709551615",    "9007199254740993",       "1.50e+3",  "4.9406564584124654e-324",
    "-Infinity",  "1.7976931348623157e308",  "3.4028235677973366e38",  "sNaN12",   "2024-02-29T23:59:59.25+01:00",
    "0001-01-01", "2.2250738585072011e-308", "0.00000000000000000001", "24:00:00", NULL,
};

const struct fuzz_target fuzz_number = { "number", "rows", run, seeds };
