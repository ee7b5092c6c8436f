#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "gateway/kafka/timeout.h"

/* Plays a wave that takes `needed` against a broker that allows `limit`. Returns the last timeout that was accepted. */
static int64_t search(int64_t configured, int64_t needed, int64_t limit)
{
    struct kafka_timeout timeout = { 0 };
    int64_t asked = configured;
    for (int attempts = 0; attempts < 30; attempts++, asked = timeout.next) {
        if (asked > limit)
            assert_true(kafka_timeout_refused(&timeout, asked));
        else if (asked >= needed || !kafka_timeout_expired(&timeout, asked))
            return asked;
    }
    fail_msg("the search does not end");
    return 0;
}

static void a_slow_wave_gets_a_timeout_that_is_long_enough(void **state)
{
    assert_int_equal(search(60000, 100000, 900000), 240000);
    assert_int_equal(search(60000, 899000, 900000), 900000);
    assert_in_range(search(60000, 80000, 100000), 80000, 100000);
}

static void the_search_gives_up_near_the_brokers_limit(void **state)
{
    for (int64_t limit = 1000; limit <= INT32_MAX; limit += limit / 7)
        assert_in_range(search(1000, INT64_MAX, limit), limit * 4 / 5, limit);
    assert_int_equal(search(1000, INT64_MAX, INT32_MAX), INT32_MAX);
}

static void a_configured_timeout_that_is_refused_has_no_remedy(void **state)
{
    assert_false(kafka_timeout_refused(&(struct kafka_timeout){ 0 }, 60000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_wave_gets_a_timeout_that_is_long_enough),
        cmocka_unit_test(the_search_gives_up_near_the_brokers_limit),
        cmocka_unit_test(a_configured_timeout_that_is_refused_has_no_remedy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
