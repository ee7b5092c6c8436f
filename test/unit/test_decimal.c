#include "codec/scalar/decimal.h"
#include "test/unit/checks.h"
#include "test/unit/random_rows.h"

/* The text as `type` holds it, or why it does not. */
static const char *fitted(const char *type, const char *text)
{
    struct decimal decimal;
    struct error err;
    if (!decimal_parse(bytes_of(text), &decimal, &err) || !decimal_fit(&decimal, type_from(type), &err))
        return arena_copy(&test_arena, bytes_of(err.text));
    char *printed = arena_calloc(&test_arena, DECIMAL_TEXT_MAX + 1, 1);
    *decimal_print(&decimal, printed) = '\0';
    return printed;
}

static void decimals_are_spelt_as_python_spells_them(void **state)
{
    static const char *const cases[][2] = {
        { "1.50", "1.50" },
        { "-0", "-0" },
        { "+007.", "7" },
        { ".5", "0.5" },
        { "0.000001", "0.000001" },
        { "0.0000001", "1E-7" },
        { "0.0000000", "0E-7" },
        { "1e2", "1E+2" },
        { "120e3", "1.20E+5" },
        { "12.5E-1", "1.25" },
        { "-INF", "-Infinity" },
        { "infinity", "Infinity" },
        { "nan", "NaN" },
        { "-SNAN0123", "-sNaN123" },
        { "18446744073709551616", "18446744073709551616" },
        { "99999999999999999999.999999999999999999", "99999999999999999999.999999999999999999" },
        { "0.10000000000000000000000000000000000000000", "0.10000000000000000000000000000000000000" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(fitted("decimal", cases[i][0]), cases[i][1]);
}

static void other_text_is_refused(void **state)
{
    static const char *const cases[] = { "",   "-",  ".",   "e5",  "1e",   "1e+", "1.2.3",
                                         " 1", "1 ", "1,5", "+-1", "infi", "s",   "nan1x" };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(fitted("decimal", cases[i]), "is not a decimal number");
    assert_contains(fitted("decimal", "100000000000000000000000000000000000001"), "more than the 38 digits");
    assert_contains(fitted("decimal", "1e1000000000"), "exponent");
    assert_contains(fitted("decimal", "1e-99999999999999999999999999999999999999999999"), "exponent");
}

static void fitting_moves_zeros_only_when_it_must(void **state)
{
    static const char *const cases[][3] = {
        { "decimal32", "1.500000", "1.500000" },     { "decimal32", "1.5000000", "1.500000" },
        { "decimal32", "123456700", "1.234567E+8" }, { "decimal32", "1E+96", "1.000000E+96" },
        { "decimal32", "100E-103", "1E-101" },       { "decimal32", "0E+999", "0E+90" },
        { "decimal64", "0E-999", "0E-398" },         { "decimal32", "NaN999999", "NaN999999" },
        { "decimal(5,2)", "1.5", "1.50" },           { "decimal(5,2)", "999.9900", "999.99" },
        { "decimal(5,2)", "1E+2", "100.00" },        { "decimal(2,2)", "0E+50", "0.00" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(fitted(cases[i][0], cases[i][1]), cases[i][2]);
}

static void fitting_never_rounds_or_overflows(void **state)
{
    static const char *const cases[][3] = {
        { "decimal(5,2)", "1.005", "1.005 does not fit decimal(5,2): it would be rounded" },
        { "decimal(5,2)", "1000", "too large" },
        { "decimal(38,38)", "1", "too large" },
        { "decimal(38,0)", "1E+38", "too large" },
        { "decimal(5,2)", "1E-999", "rounded" },
        { "decimal(5,2)", "NaN", "not a finite number" },
        { "decimal32", "12345678", "rounded" },
        { "decimal32", "1E+97", "too large" },
        { "decimal32", "1E-102", "rounded" },
        { "decimal128", "1E+6145", "too large" },
        { "decimal32", "NaN1000000", "payload" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(fitted(cases[i][0], cases[i][1]), cases[i][2]);
}

static void random_decimals_read_back_from_their_text(void **state)
{
    struct random_rows random = { .seed = 2 };
    const struct type *type = type_plain(TYPE_DECIMAL);
    for (int i = 0; i < 20000; i++) {
        struct value given = random_value(&random, type, &test_arena);
        char text[DECIMAL_TEXT_MAX];
        struct decimal found;
        struct error err;
        assert_true(
            decimal_parse((struct bytes){ text, (size_t)(decimal_print(given.decimal, text) - text) }, &found, &err));
        assert_true(values_identical(type, &given, &(struct value){ .decimal = &found }));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decimals_are_spelt_as_python_spells_them),
        cmocka_unit_test(other_text_is_refused),
        cmocka_unit_test(fitting_moves_zeros_only_when_it_must),
        cmocka_unit_test(fitting_never_rounds_or_overflows),
        cmocka_unit_test(random_decimals_read_back_from_their_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
