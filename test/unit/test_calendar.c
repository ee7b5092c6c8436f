#include <stdio.h>
#include <time.h>

#include "codec/scalar/calendar.h"
#include "test/unit/checks.h"
#include "test/unit/random_rows.h"

static const int64_t first_second = -62135596800, last_second = 253402300799;

static void timestamps_agree_with_gmtime(void **state)
{
    struct random_rows random = { 1 };
    struct error err;
    char earlier_text[64] = "1970-01-01T00:00:00Z";
    struct value earlier = { 0 };
    for (int i = 0; i < 100000; i++) {
        struct value value = { .seconds = first_second + (int64_t)random_below(&random, last_second - first_second),
                               .nanos = (uint32_t)random_below(&random, NANOS_PER_SECOND) };
        struct tm parts;
        gmtime_r(&(time_t){ value.seconds }, &parts);
        char text[CALENDAR_TEXT_MAX], expected[64];
        snprintf(expected, sizeof expected, "%04d-%02d-%02dT%02d:%02d:%02d.%09uZ", parts.tm_year + 1900,
                 parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec, value.nanos);
        assert_text(bytes_between(text, calendar_print(TYPE_TIMESTAMP, &value, text, &err)), expected);

        /* Not the one just printed, whose second is remembered. */
        struct value parsed;
        assert_true(calendar_parse(bytes_of(earlier_text), TYPE_TIMESTAMP, &parsed, &err));
        assert_memory_equal(&parsed, &earlier, sizeof parsed);
        earlier = value;
        memcpy(earlier_text, expected, sizeof expected);
    }
}

static void each_day_follows_the_one_before(void **state)
{
    int64_t days = days_from_civil((struct civil_date){ -401, 1, 1 });
    for (int year = -401; year <= 2401; year++)
        for (int month = 1; month <= 12; month++)
            for (int day = 1; day <= days_in_month(year, month); day++, days++) {
                struct civil_date date = civil_from_days(days);
                assert_true(date.year == year && date.month == month && date.day == day);
                assert_true(days_from_civil(date) == days);
            }
}

static void other_spellings_print_in_the_usual_one(void **state)
{
    static const struct {
        enum type_kind kind;
        const char *given, *printed;
    } cases[] = {
        { TYPE_DATE, "2024-02-29", "2024-02-29" },
        { TYPE_TIME, "13:05:09.000", "13:05:09" },
        { TYPE_TIME, "00:00:10.250", "00:00:10.25" },
        { TYPE_TIME, "24:00:00", "24:00:00" },
        { TYPE_DATETIME, "2024-03-01 13:05:09", "2024-03-01T13:05:09" },
        { TYPE_DATETIME, "9999-12-31T23:59:59.999999999000", "9999-12-31T23:59:59.999999999" },
        { TYPE_TIMESTAMP, "0001-01-01t00:00:00z", "0001-01-01T00:00:00.000000000Z" },
        { TYPE_TIMESTAMP, "2024-03-01T00:30:00.5+01:00", "2024-02-29T23:30:00.500000000Z" },
        { TYPE_TIMESTAMP, "2024-03-01T00:30:00-0530", "2024-03-01T06:00:00.000000000Z" },
        { TYPE_TIMESTAMP, "2024-03-01 00:30:00-02", "2024-03-01T02:30:00.000000000Z" },
        { TYPE_TIMESTAMP, "1890-01-01 00:53:28+00:53:28", "1890-01-01T00:00:00.000000000Z" },
        { TYPE_TIMESTAMP, "1709298309.123456789", "2024-03-01T13:05:09.123456789Z" },
        { TYPE_TIMESTAMP, "-0.25", "1969-12-31T23:59:59.750000000Z" },
        { TYPE_TIMESTAMP, "1e9", "2001-09-09T01:46:40.000000000Z" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct value value;
        struct error err;
        char text[CALENDAR_TEXT_MAX];
        assert_true(calendar_parse(bytes_of(cases[i].given), cases[i].kind, &value, &err));
        assert_text(bytes_between(text, calendar_print(cases[i].kind, &value, text, &err)), cases[i].printed);
    }
}

static void impossible_and_inexact_text_is_refused(void **state)
{
    static const struct {
        enum type_kind kind;
        const char *text;
    } cases[] = {
        { TYPE_DATE, "" },
        { TYPE_DATE, "2023-02-29" },
        { TYPE_DATE, "0000-01-01" },
        { TYPE_DATE, "2024-00-10" },
        { TYPE_DATE, "2024-13-10" },
        { TYPE_DATE, "2024-01-00" },
        { TYPE_DATE, "2024-03-01T00:00:00" },
        { TYPE_TIME, "24:00:00.1" },
        { TYPE_TIME, "23:59:60" },
        { TYPE_TIME, "12:00:00." },
        { TYPE_DATETIME, "2024-03-01T13:05:09Z" },
        { TYPE_TIMESTAMP, "2024-03-01T13:05:09" },
        { TYPE_TIMESTAMP, "2024-03-01T13:05:09+01:" },
        { TYPE_TIMESTAMP, "2024-03-01T13:05:09+24:00" },
        { TYPE_TIMESTAMP, "2024-03-01T13:05:09.0000000001Z" },
        { TYPE_TIMESTAMP, "1.0000000001" },
        { TYPE_TIMESTAMP, "1709298309123" },
        { TYPE_TIMESTAMP, "1e999999" },
        { TYPE_TIMESTAMP, "NaN" },
    };
    struct arena arena = { 0 };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_false(
            calendar_parse(exact_copy(bytes_of(cases[i].text), &arena), cases[i].kind, &(struct value){ 0 }, &err));
        assert_contains(err.text, cases[i].text);
    }
    arena_free(&arena);
}

static void years_without_four_digits_do_not_print(void **state)
{
    const int64_t seconds[] = { INT64_MIN, first_second - 1, last_second + 1, INT64_MAX };
    for (size_t i = 0; i < COUNT_OF(seconds); i++) {
        struct error err;
        char text[CALENDAR_TEXT_MAX];
        assert_null(calendar_print(TYPE_TIMESTAMP, &(struct value){ .seconds = seconds[i] }, text, &err));
        assert_contains(err.text, "a year from 1 to 9999");
        assert_null(calendar_print(TYPE_DATE, &(struct value){ .integer = seconds[i] }, text, &err));
        assert_contains(err.text, "a year from 1 to 9999");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timestamps_agree_with_gmtime),
        cmocka_unit_test(each_day_follows_the_one_before),
        cmocka_unit_test(other_spellings_print_in_the_usual_one),
        cmocka_unit_test(impossible_and_inexact_text_is_refused),
        cmocka_unit_test(years_without_four_digits_do_not_print),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
