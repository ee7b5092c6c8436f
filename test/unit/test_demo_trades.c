#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "gateway/demo/trades.h"

enum { ROWS = 20 };

static struct buffer all_rows(void)
{
    struct buffer rows = { 0 };
    for (struct trades sent = { ROWS }; sent.done < ROWS;)
        trades_append(&sent, &rows);
    return rows;
}

static void rows_cut_at_any_byte_are_accepted(void **state)
{
    struct buffer rows = all_rows();
    for (size_t cut = 0; cut < rows.size; cut++) {
        struct error err;
        struct trades returned = { ROWS };
        struct bytes arrived = { rows.data, cut };
        assert_true(trades_compare(&returned, &arrived, &err));
        assert_true(returned.done < ROWS);
        arrived.size += rows.size - cut;
        assert_true(trades_compare(&returned, &arrived, &err));
        assert_int_equal(returned.done, ROWS);
    }
    buffer_free(&rows);
}

static void any_changed_or_extra_byte_is_noticed(void **state)
{
    struct buffer rows = all_rows();
    struct error err;
    for (size_t at = 0; at < rows.size; at++) {
        rows.data[at] ^= 1;
        assert_false(trades_compare(&(struct trades){ ROWS }, &(struct bytes){ rows.data, rows.size }, &err));
        rows.data[at] ^= 1;
    }
    assert_string_equal(err.text, "row 20 did not come back as it was sent");
    buffer_append_byte(&rows, 0);
    assert_false(trades_compare(&(struct trades){ ROWS }, &(struct bytes){ rows.data, rows.size }, &err));
    buffer_free(&rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_cut_at_any_byte_are_accepted),
        cmocka_unit_test(any_changed_or_extra_byte_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
