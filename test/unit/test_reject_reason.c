#include "gateway/rejects/reason.h"
#include "test/unit/checks.h"

static void values_are_left_out(void **state)
{
    static const char *const cases[][2] = {
        { "expected a number (int32), found \"secret\"", "expected a number (int32)" },
        { "\"a\" secret \"b\" is not a name in enum", "… is not a name in enum" },
        { "-12.5e3 does not fit uint8: it is negative", "… does not fit uint8: it is negative" },
        { "text that is not UTF-8: byte 3 starts \"\\xff\"", "text that is not UTF-8: byte … starts …" },
        { "\"a, found secret\" is too large", "…" },
        { "Key (name)=(secret) already exists", "Key … already exists" },
        { "Duplicate entry 'secret' for key 'PRIMARY'", "Duplicate entry …" },
        { "Failing row contains (1, secret).", "Failing row contains …." },
        { "\"a) secret found b\" is too large", "…" },
        { "no secret here (SQLSTATE P0001): (secret)", "a trigger or a function raises an error (SQLSTATE P0001)" },
        { "it isn't closed: \"secret", "it isn't closed: …" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer kind = { 0 };
        reason_without_values(cases[i][0], &kind);
        assert_string_equal(buffer_text(&kind), cases[i][1]);
        buffer_free(&kind);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(values_are_left_out) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
