#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "gateway/sql/driver.h"
#include "gateway/sql/postgres_numeric.h"

static void urls_become_what_their_drivers_take(void **state)
{
    static const char *const cases[][3] = {
        { "postgres://me:pw@db/shop", "postgresql://me:pw@db/shop", "postgresql://db:5432/shop" },
        { "jdbc:postgresql://db:1/shop?password=p+w%26&ssl=true&prepareThreshold=0",
          "postgresql://db:1/shop?password=p%20w%26&sslmode=verify-full", "postgresql://db:1/shop" },
        { "jdbc:postgresql:shop", "postgresql://localhost/shop", "postgresql://localhost:5432/shop" },
        { "jdbc:sqlite:a.db?busy_timeout=1", "/etc/a.db", "sqlite:/etc/a.db" },
        { "sqlite:///var/a?.db", "/var/a?.db", "sqlite:/var/a?.db" },
        { "jdbc:mysql://db/shop?password=a;}b",
          "DRIVER={MariaDB Unicode};PORT=3306;SERVER={db};DATABASE={shop};PWD={a;}}b};",
          "odbc:PORT=3306;SERVER={db};DATABASE={shop}" },
        { "odbc:PWD={x;DSN=y};DSN=sales", "PWD={x;DSN=y};DSN=sales;", "odbc:DSN=sales" },
    };
    struct arena arena = { 0 };
    struct error err;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sql_options options = { cases[i][0] };
        assert_true(sql_url_parse(&options, "/etc", &arena, &err));
        assert_string_equal(options.address, cases[i][1]);
        assert_string_equal(options.label, cases[i][2]);
    }
    arena_free(&arena);
}

static void a_bad_url_is_refused_without_being_quoted(void **state)
{
    static const char *const urls[] = {
        "jdbc:oracle:thin:me/secret@db",          "postgresql://me:secret/x@db/shop",
        "postgresql://me:12/secret@db/shop",      "postgresql://me:a@secret@db/shop",
        "postgresql://db/shop?secret=1",          "jdbc:mysql://me:secret@db/shop",
        "jdbc:mysql://db/shop?trustStore=secret", "sqlite::memory:",
    };
    struct arena arena = { 0 };
    struct error err;
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        assert_false(sql_url_parse(&(struct sql_options){ urls[i] }, "/", &arena, &err));
        assert_null(strstr(err.text, "secret"));
    }
    arena_free(&arena);
}

static void a_numeric_has_the_bytes_that_postgres_sends(void **state)
{
    struct buffer out = { 0 };
    struct error err;
    assert_true(postgres_numeric_write(&(struct decimal){ 1234567, -2, true }, &out, &err));
    assert_int_equal(out.size, 14);
    assert_memory_equal(out.data, "\0\3\0\1\x40\0\0\2\0\1\x09\x29\x1a\x2c", 14);
    buffer_free(&out);
}

static void random_decimals_come_back_from_numeric_with_their_scale(void **state)
{
    unsigned seed = 1;
    struct buffer out = { 0 };
    struct error err;
    for (int round = 0; round < 20000; round++) {
        struct decimal given = { .exponent = -(rand_r(&seed) % 60), .negative = rand_r(&seed) % 2 };
        struct decimal found;
        for (int digits = rand_r(&seed) % (DECIMAL_MAX_DIGITS + 1); digits; digits--)
            given.coefficient = given.coefficient * 10 + (rand_r(&seed) % 2 ? (unsigned)rand_r(&seed) % 10 : 0);
        out.size = 0;
        assert_true(postgres_numeric_write(&given, &out, &err));
        assert_true(postgres_numeric_read(buffer_bytes(&out), &found, &err));
        assert_true(found.coefficient == given.coefficient);
        assert_int_equal(found.exponent, given.exponent);
        assert_int_equal(found.negative, given.negative);
    }
    buffer_free(&out);
}

static void a_server_that_has_run_out_of_transaction_ids_refuses_no_row(void **state)
{
    assert_int_equal(sql_blame_in_postgres("54000", "GetNewTransactionId"), BLAME_OUTAGE);
    assert_int_equal(sql_blame_in_postgres("54000", "index_form_tuple_context"), BLAME_VALUES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_become_what_their_drivers_take),
        cmocka_unit_test(a_bad_url_is_refused_without_being_quoted),
        cmocka_unit_test(a_server_that_has_run_out_of_transaction_ids_refuses_no_row),
        cmocka_unit_test(a_numeric_has_the_bytes_that_postgres_sends),
        cmocka_unit_test(random_decimals_come_back_from_numeric_with_their_scale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
