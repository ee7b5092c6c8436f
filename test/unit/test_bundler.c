/* Where the rows for very many files are cut into bundles. */
#include "gateway/core/loop.h"
#include "gateway/file_output/bundler.h"
#include "test/unit/checks.h"

static const char *by_id[] = { "id" };
static const struct file_output_options options = {
    .format = &format_json, .partitions = 1, .roll_interval = FOREVER, .partition_by = { .items = by_id, .count = 1 }
};

static int set_up(void **state)
{
    struct error err;
    struct bundler *bundler = *state = NEW(struct bundler);
    bundler->options = &options;
    assert_true(bundler_use_schema(bundler, schema_from("tuple<int64 id, int64 amount>"), &err));
    return 0;
}

static int tear_down(void **state)
{
    bundler_free(*state);
    free(*state);
    return 0;
}

/* Adds a row for each of `count` new files, and returns how often a bundle ended between two of them. */
static int add_wave(struct bundler *bundler, int64_t first, int64_t count)
{
    int splits = 0;
    struct error err;
    for (int64_t id = first; id < first + count; id++) {
        int64_t sealed = bundler->state.sealed;
        assert_true(bundler_add_row(bundler, (struct value[]){ { .integer = id }, { .integer = 1 } }, &err));
        splits += id > first && bundler->state.sealed != sealed;
    }
    bundler_end_wave(bundler);
    return splits;
}

static void a_wave_is_not_split_for_the_files_of_earlier_waves(void **state)
{
    struct bundler *bundler = *state;
    assert_int_equal(add_wave(bundler, 0, 8191), 0);
    assert_int_equal(add_wave(bundler, 10000, 8192), 0);
    assert_int_equal(bundler->state.sealed, 0);
    assert_int_equal(add_wave(bundler, 20000, 8192), 0);
    assert_int_equal(bundler->files.count, 8192);
}

static void a_wave_of_any_size_is_held_in_bounded_memory(void **state)
{
    assert_int_equal(add_wave(*state, 0, 40000), 2);
}

static void rows_that_never_roll_are_published_by_the_commit_that_reaches_the_limit(void **state)
{
    struct bundler *bundler = *state;
    struct file_output_options limited = options;
    limited.max_waiting_size = 10 * KIB;
    bundler->options = &limited;
    add_wave(bundler, 0, 10);
    bundler_commit(bundler, "{}", false);
    assert_int_equal(add_wave(bundler, 10, 1000), 0);
    bundler_flush(bundler);
    assert_int_equal(bundler->state.sealed, 0);
    bundler_commit(bundler, "{}", false);
    assert_false(bundle_is_open(&bundler->state));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_wave_is_not_split_for_the_files_of_earlier_waves, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_wave_of_any_size_is_held_in_bounded_memory, set_up, tear_down),
        cmocka_unit_test_setup_teardown(rows_that_never_roll_are_published_by_the_commit_that_reaches_the_limit, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
