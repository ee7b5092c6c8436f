#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "codec/scalar/number.h"
#include "test/unit/checks.h"
#include "test/unit/random_rows.h"

enum { ROUNDS = 40000 };

static bool parse(const char *text, enum type_kind kind, struct value *value, struct error *err)
{
    struct arena arena = { 0 };
    bool parsed = number_parse(exact_copy(bytes_of(text), &arena), kind, value, err);
    arena_free(&arena);
    return parsed;
}

static void check_integer(uint64_t bits)
{
    char text[NUMBER_TEXT_MAX], expected[NUMBER_TEXT_MAX];
    struct value value;
    struct error err;
    snprintf(expected, sizeof expected, "%" PRIu64, bits);
    assert_text(bytes_between(text, uint64_print(bits, text)), expected);
    assert_true(parse(expected, TYPE_UINT64, &value, &err) && value.natural == bits);
    snprintf(expected, sizeof expected, "%" PRId64, (int64_t)bits);
    assert_text(bytes_between(text, int64_print((int64_t)bits, text)), expected);
    assert_true(parse(expected, TYPE_INT64, &value, &err) && value.natural == bits);
}

static void integers_agree_with_printf(void **state)
{
    struct random_rows random = { 1 };
    for (size_t i = 0; i < COUNT_OF(powers_of_ten); i++) {
        check_integer(powers_of_ten[i]);
        check_integer(powers_of_ten[i] - 1);
        check_integer(-powers_of_ten[i]);
    }
    check_integer((uint64_t)INT64_MIN);
    for (int i = 0; i < ROUNDS; i++)
        check_integer(random_bits(&random) >> i % 64);
}

static void integers_must_be_exact_and_in_range(void **state)
{
    static const struct {
        enum type_kind kind;
        const char *good;
        int64_t value;
        const char *bad;
    } cases[] = {
        { TYPE_INT8, "127", 127, "128" },
        { TYPE_INT8, "-128", -128, "-129" },
        { TYPE_INT16, "-32768", -32768, "32768" },
        { TYPE_INT32, "2147483647", INT32_MAX, "-2147483649" },
        { TYPE_INT64, "9223372036854775807", INT64_MAX, "9223372036854775808" },
        { TYPE_INT64, "-9223372036854775808", INT64_MIN, "-9223372036854775809" },
        { TYPE_UINT8, "-0", 0, "-1" },
        { TYPE_UINT8, "+255", 255, "256" },
        { TYPE_UINT16, "65535", 65535, "65536" },
        { TYPE_UINT32, "4294967295", UINT32_MAX, "4294967296" },
        { TYPE_UINT64, "18446744073709551615.000", -1, "18446744073709551616" },
        { TYPE_UINT64, "1e18", 1000000000000000000, "18446744073709551620" },
        { TYPE_INT32, "1.0", 1, "1.5" },
        { TYPE_INT32, "1.50e2", 150, "15e-1" },
        { TYPE_INT32, "1.00000000000000000000000000", 1, "1.00000000000000000000000001" },
        { TYPE_INT32, "0e99999999999999999999999", 0, "1e99999999999999999999999" },
        { TYPE_INT32, "0000000000000000000000000007", 7, "7 " },
        { TYPE_INT32, "1e0", 1, "1e" },
        { TYPE_INT32, "0", 0, "" },
        { TYPE_INT32, "-1", -1, "-" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct value value;
        struct error err;
        assert_true(parse(cases[i].good, cases[i].kind, &value, &err));
        assert_int_equal(value.integer, cases[i].value);
        assert_false(parse(cases[i].bad, cases[i].kind, &value, &err));
        assert_contains(err.text, type_kind_name(cases[i].kind));
    }
}

static double library_parse(const char *text, enum type_kind kind)
{
    return kind == TYPE_FLOAT32 ? strtof(text, NULL) : strtod(text, NULL);
}

static void check_parse(const char *text, enum type_kind kind)
{
    struct value value;
    struct error err;
    double expected = library_parse(text, kind);
    assert_int_equal(parse(text, kind, &value, &err), !isinf(expected));
    double found = kind == TYPE_FLOAT32 ? value.float32 : value.float64;
    if (!isinf(expected) && (found != expected || !signbit(found) != !signbit(expected)))
        fail_msg("%s read as %a, not %a", text, found, expected);
}

static int significant_digits(const char *text)
{
    int count = 0, last_nonzero = 1;
    for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
        count += *text != '.';
        last_nonzero = *text > '0' ? count : last_nonzero;
    }
    return last_nonzero;
}

static void check_print(double number, enum type_kind kind)
{
    if (!isfinite(number))
        return;
    char text[NUMBER_TEXT_MAX], rival[64];
    *(kind == TYPE_FLOAT32 ? float32_print((float)number, text) : float64_print(number, text)) = '\0';
    if (library_parse(text, kind) != number)
        fail_msg("%a printed as %s", number, text);
    check_parse(text, kind);

    int digits = significant_digits(text);
    snprintf(rival, sizeof rival, "%.*e", digits > 1 ? digits - 2 : 0, number);
    if (digits > 1 && library_parse(rival, kind) == number)
        fail_msg("%s is shorter than %s", rival, text);
    snprintf(rival, sizeof rival, "%.*e", digits - 1, number);
    if (library_parse(rival, kind) == number && strtold(rival, NULL) != strtold(text, NULL))
        fail_msg("%s is nearer than %s", rival, text);
}

static void floats_print_shortest_and_nearest(void **state)
{
    struct random_rows random = { 2 };
    for (int exponent = -1074; exponent <= 1023; exponent++) {
        double power = ldexp(1, exponent);
        check_print(power, TYPE_FLOAT64);
        check_print(nextafter(power, 0), TYPE_FLOAT64);
        check_print(nextafter(power, INFINITY), TYPE_FLOAT64);
        check_print((float)power, TYPE_FLOAT32);
        check_print(nextafterf((float)power, 0), TYPE_FLOAT32);
    }
    for (int i = 0; i < ROUNDS; i++) {
        struct value value = { .natural = random_bits(&random) };
        check_print(value.float64, TYPE_FLOAT64);
        check_print(value.float32, TYPE_FLOAT32);
        check_print((double)(value.natural >> i % 64) / (double)powers_of_ten[i % 19], TYPE_FLOAT64);
        check_print(ldexp(i, -1074), TYPE_FLOAT64);
        double few_decimals = (double)(value.natural % powers_of_ten[1 + i % 13]) / (i % 2 ? 1e4 : -100);
        check_print(few_decimals, TYPE_FLOAT64);
        check_print(nextafter(few_decimals, i % 3 - 1), TYPE_FLOAT64);
    }
}

static void floats_are_spelt_as_in_python(void **state)
{
    static const char *const doubles[] = {
        "0.0",
        "-0.0",
        "1.0",
        "100.0",
        "142.5",
        "0.0001",
        "1e-05",
        "1.5e-05",
        "9999999999999998.0",
        "1e+16",
        "1e+23",
        "5e-324",
        "1.7976931348623157e+308",
        "0.30000000000000004",
        "NaN",
        "Infinity",
        "-Infinity",
    };
    static const char *const floats[] = { "0.1", "16777216.0", "1e-45", "3.4028235e+38", "NaN", "-Infinity" };
    char text[NUMBER_TEXT_MAX];
    struct value value;
    struct error err;
    for (size_t i = 0; i < COUNT_OF(doubles); i++) {
        assert_true(parse(doubles[i], TYPE_FLOAT64, &value, &err));
        assert_text(bytes_between(text, float64_print(value.float64, text)), doubles[i]);
    }
    for (size_t i = 0; i < COUNT_OF(floats); i++) {
        assert_true(parse(floats[i], TYPE_FLOAT32, &value, &err));
        assert_text(bytes_between(text, float32_print(value.float32, text)), floats[i]);
    }
}

static void random_digits_parse_as_with_strtod(void **state)
{
    struct random_rows random = { 3 };
    for (int i = 0; i < ROUNDS; i++) {
        char text[64], *at = text;
        for (uint64_t count = 1 + random_below(&random, 30), point = random_below(&random, 40); count--; point--) {
            if (!point)
                *at++ = '.';
            *at++ = (char)('0' + random_below(&random, 10));
        }
        int reach = i % 2 ? 350 : 50;
        snprintf(at, 8, "e%d", (int)random_below(&random, 2 * (uint64_t)reach) - reach);
        check_parse(text, TYPE_FLOAT64);
        check_parse(text, TYPE_FLOAT32);
    }
}

static void numbers_at_and_near_a_tie_parse_as_with_strtod(void **state)
{
    struct random_rows random = { 4 };
    char text[128];
    for (int i = 0; i < ROUNDS; i++) {
        uint64_t bits = random_bits(&random) | UINT64_C(1) << 63;
        int exponent = (int)random_below(&random, 30) - 15, precision = 5 + (int)random_below(&random, 40);
        snprintf(text, sizeof text, "%.*Le", precision, ldexpl((long double)(bits >> 10 | 1), exponent));
        check_parse(text, TYPE_FLOAT64);
        snprintf(text, sizeof text, "%.*e", precision, ldexp((double)(bits >> 39 | 1), exponent));
        check_parse(text, TYPE_FLOAT32);
    }
    static const char *const edges[] = {
        "1.7976931348623158e308",
        "1.7976931348623159e308",
        "3.4028235677973366e38",
        "3.4028235677973367e38",
        "2.2250738585072011e-308",
        "2.4703282292062328e-324",
        "-1e-400",
        "184467440737095516159",
        "1e99999999999",
    };
    for (size_t i = 0; i < COUNT_OF(edges); i++) {
        check_parse(edges[i], TYPE_FLOAT64);
        check_parse(edges[i], TYPE_FLOAT32);
    }
}

static void other_text_is_not_a_float(void **state)
{
    static const char *const texts[] = { "", ".", "-", "e5", "1e+", "1,5", "0x10", " 1", "1.2.3", "infinit", "--1" };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct error err;
        assert_false(parse(texts[i], TYPE_FLOAT64, &(struct value){ 0 }, &err));
        assert_contains(err.text, "expected a number");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_agree_with_printf),
        cmocka_unit_test(integers_must_be_exact_and_in_range),
        cmocka_unit_test(floats_print_shortest_and_nearest),
        cmocka_unit_test(floats_are_spelt_as_in_python),
        cmocka_unit_test(random_digits_parse_as_with_strtod),
        cmocka_unit_test(numbers_at_and_near_a_tie_parse_as_with_strtod),
        cmocka_unit_test(other_text_is_not_a_float),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
