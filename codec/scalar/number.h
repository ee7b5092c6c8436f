/* Integers and floats as decimal text, whatever the locale. */
#pragma once

#include "codec/type.h"
#include "codec/value.h"

/* Each printer needs this much room, may scribble on all of it, and returns the end of the text. No NUL follows. */
enum { NUMBER_TEXT_MAX = 40 };

char *uint64_print(uint64_t number, char *out);
char *int64_print(int64_t number, char *out);

/* The fewest digits that read back to the same value at the same width, spelt as Python does (1.0, -0.0, 1e-05,
 * 1e+21); or NaN, Infinity or -Infinity. */
char *float64_print(double number, char *out);
char *float32_print(float number, char *out);

/* Reads the whole of `text` as a value of `kind`, which is an integer or a float kind.
 * An integer must be exact (1.0 and 1e3 are) and in range. A float is correctly rounded and must not overflow; it may
 * also be nan, inf or infinity, signed and in any letter case. */
MUST_CHECK bool number_parse(struct bytes text, enum type_kind kind, struct value *out, struct error *err);

/* A number as it was written: digits * 10^exponent. For readers that find a number's end by reading it. */
struct numeral {
    struct bytes text;
    uint64_t digits; /* as many of the first as fit */
    int64_t exponent;
    bool negative;
    bool truncated; /* a digit that did not fit was not zero */
    bool loose;     /* JSON would not allow this spelling: +1, 01, 1. or .1 */
};

/* Reads the longest number at the start of `text`. False if there is none. */
MUST_CHECK bool numeral_scan(struct bytes text, struct numeral *out);

/* Both convert as number_parse does. */
MUST_CHECK bool numeral_to_integer(const struct numeral *numeral, enum type_kind kind, struct value *out,
                                   struct error *err);
MUST_CHECK bool numeral_to_float(const struct numeral *numeral, enum type_kind kind, struct value *out,
                                 struct error *err);

/* 10^0 to 10^19. */
extern const uint64_t powers_of_ten[20];

static inline int uint64_digit_count(uint64_t number)
{
    int at_least = (64 - __builtin_clzll(number | 1)) * 1233 >> 12; /* 1233 / 4096 is just below log10(2) */
    return at_least + ((number | 1) >= powers_of_ten[at_least]);
}
