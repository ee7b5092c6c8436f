#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "codec/scalar/decimal_math.h"
#include "test/unit/random_rows.h"

enum { ROUNDS = 50000, PLACES = 6 };

static struct decimal random_decimal(struct random_rows *random, unsigned most_digits, int least_exponent)
{
    unsigned digits = 1 + (unsigned)random_below(random, most_digits);
    unsigned __int128 limit = decimal_power_of_ten(digits);
    unsigned __int128 bits = (unsigned __int128)random_bits(random) << 64 | random_bits(random);
    return (struct decimal){ .coefficient = random_below(random, 8) ? bits % limit : limit - 1,
                             .exponent = -(int32_t)random_below(random, (uint64_t)(1 - least_exponent)),
                             .negative = random_below(random, 2) };
}

/* The number times 10^places, which must be whole. */
static __int128 scaled(const struct decimal *decimal, int places)
{
    assert_in_range(decimal->exponent + places, 0, DECIMAL_MAX_DIGITS);
    __int128 size = (__int128)(decimal->coefficient * decimal_power_of_ten((unsigned)(decimal->exponent + places)));
    return decimal->negative ? -size : size;
}

static struct decimal computed(decimal_operation_fn *operation, struct decimal a, struct decimal b)
{
    struct decimal result;
    struct error err;
    if (!operation(&a, &b, &result, &err))
        fail_msg("%s", err.text);
    return result;
}

static void assert_scaled(struct decimal decimal, int places, __int128 expected)
{
    assert_true(scaled(&decimal, places) == expected);
}

static void agrees_with_integer_arithmetic(void **state)
{
    struct random_rows random = { .seed = 1 };
    for (int round = 0; round < ROUNDS; round++) {
        struct decimal a = random_decimal(&random, 12, -PLACES), b = random_decimal(&random, 12, -PLACES);
        __int128 x = scaled(&a, PLACES), y = scaled(&b, PLACES);
        assert_scaled(computed(decimal_add, a, b), PLACES, x + y);
        assert_scaled(computed(decimal_subtract, a, b), PLACES, x - y);
        assert_scaled(computed(decimal_multiply, a, b), 2 * PLACES, x * y);
        assert_int_equal(decimal_order(&a, &b), ORDER_OF(x, y));
        if (y)
            assert_scaled(computed(decimal_remainder, a, b), PLACES, x % y);
    }
}

static void operations_undo_each_other_at_full_width(void **state)
{
    struct random_rows random = { .seed = 2 };
    struct error err;
    int products = 0, sums = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct decimal a = random_decimal(&random, DECIMAL_MAX_DIGITS, -20), result, back;
        struct decimal b = random_decimal(&random, DECIMAL_MAX_DIGITS, -20);
        if (b.coefficient && decimal_multiply(&a, &b, &result, &err)) {
            back = computed(decimal_divide, result, b);
            assert_int_equal(decimal_order(&back, &a), ORDER_EQUAL);
            products++;
        }
        if (decimal_add(&a, &b, &result, &err)) {
            back = computed(decimal_subtract, result, b);
            assert_int_equal(decimal_order(&back, &a), ORDER_EQUAL);
            sums++;
        }
    }
    assert_in_range(products, ROUNDS / 4, ROUNDS - 1);
    assert_in_range(sums, ROUNDS / 4, ROUNDS - 1);
}

static void a_quotient_is_within_half_of_its_last_place(void **state)
{
    struct random_rows random = { .seed = 3 };
    for (int round = 0; round < ROUNDS; round++) {
        struct decimal a = random_decimal(&random, 8, 0), b = random_decimal(&random, 8, 0);
        if (!b.coefficient)
            continue;
        struct decimal quotient = computed(decimal_divide, a, b);
        int places = -quotient.exponent;
        __int128 miss = scaled(&quotient, places) * scaled(&b, 0) - scaled(&a, places);
        assert_true((unsigned __int128)(miss < 0 ? -miss : miss) * 2 <= b.coefficient);
        assert_true(miss == 0 || places >= DECIMAL_QUOTIENT_PLACES);
    }
}

static void rounds_as_integers_do(void **state)
{
    struct random_rows random = { .seed = 4 };
    const int64_t unit = 10000;
    for (int round = 0; round < ROUNDS; round++) {
        struct decimal number = random_decimal(&random, 8, -PLACES), rounded;
        int64_t whole = (int64_t)scaled(&number, PLACES), rest = whole % unit;
        const int64_t expected[] = {
            [ROUND_CEILING] = whole / unit + (rest > 0),
            [ROUND_FLOOR] = whole / unit - (rest < 0),
            [ROUND_TOWARDS_ZERO] = whole / unit,
            [ROUND_HALF_AWAY_FROM_ZERO] = whole / unit + rest * 2 / unit,
        };
        struct error err;
        for (enum rounding rounding = 0; rounding < COUNT_OF(expected); rounding++) {
            assert_true(decimal_round(&number, 2, rounding, &rounded, &err));
            assert_int_equal(rounded.exponent, -2);
            assert_scaled(rounded, 2, expected[rounding]);
        }
    }
}

static void compares_with_a_double_beyond_its_precision(void **state)
{
    struct random_rows random = { .seed = 5 };
    for (int round = 0; round < ROUNDS / 10; round++) {
        /* n / 2^k is n * 5^k / 10^k exactly. */
        int halvings = (int)random_below(&random, 25);
        int64_t numerator = (int64_t)(random_bits(&random) >> 11) - (INT64_C(1) << 52);
        __int128 fives = (__int128)(decimal_power_of_ten((unsigned)halvings) >> halvings);
        for (int nudge = -1; nudge <= 1; nudge++) {
            struct decimal decimal = decimal_of_integer(numerator * fives * 1000 + nudge);
            decimal.exponent = -halvings - 3;
            assert_int_equal(decimal_order_to_double(&decimal, ldexp((double)numerator, -halvings)),
                             ORDER_OF(nudge, 0));
        }
    }
}

static void compares_with_doubles_at_the_extremes(void **state)
{
    static const struct {
        const char *decimal;
        double number;
        enum order order;
    } cases[] = {
        { "0.10000000000000000555111512312578270211", 0.1, ORDER_LESS },
        { "0.10000000000000000555111512312578270212", 0.1, ORDER_GREATER },
        { "-0.10000000000000000555111512312578270211", -0.1, ORDER_GREATER },
        { "1e-999", 0.0, ORDER_GREATER },
        { "0", -0.0, ORDER_EQUAL },
        { "5e-324", 5e-324, ORDER_GREATER },
        { "1e999", INFINITY, ORDER_LESS },
        { "-1e999", -1e308, ORDER_LESS },
        { "-Infinity", -INFINITY, ORDER_EQUAL },
        { "NaN", 1, ORDER_NONE },
        { "1", NAN, ORDER_NONE },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct decimal decimal;
        struct error err;
        assert_true(decimal_parse(bytes_of(cases[i].decimal), &decimal, &err));
        assert_int_equal(decimal_order_to_double(&decimal, cases[i].number), cases[i].order);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_integer_arithmetic),
        cmocka_unit_test(operations_undo_each_other_at_full_width),
        cmocka_unit_test(a_quotient_is_within_half_of_its_last_place),
        cmocka_unit_test(rounds_as_integers_do),
        cmocka_unit_test(compares_with_a_double_beyond_its_precision),
        cmocka_unit_test(compares_with_doubles_at_the_extremes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
