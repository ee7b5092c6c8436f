#include "codec/reconcile.h"
#include "test/unit/checks.h"

static bool nine_for_integers(void *context, const struct field *column, struct arena *arena, struct value *out)
{
    assert_false(column->type->optional);
    *out = (struct value){ .integer = 9 };
    return type_is_integer(column->type);
}

static struct reconciler *reconciler_for(const char *from, const char *to)
{
    struct error err;
    struct reconciler *reconciler = reconciler_new(schema_from(from), schema_from(to), nine_for_integers, NULL, &err);
    assert_non_null(reconciler);
    return reconciler;
}

static const struct value *reconcile_json(struct reconciler *reconciler, const char *row, struct error *err)
{
    return reconcile_row(reconciler, value_from(reconciler->from->tuple, row).items, &test_arena, err);
}

static void assert_becomes(struct reconciler *reconciler, const char *row, const char *expected)
{
    struct error err;
    struct value tuple = { .items = reconcile_json(reconciler, row, &err), .size = reconciler->to->tuple->count };
    assert_non_null(tuple.items);
    assert_json(reconciler->to->tuple, &tuple, expected);
}

static void assert_fails_in(struct reconciler *reconciler, const char *row, const char *column)
{
    struct error err;
    assert_null(reconcile_json(reconciler, row, &err));
    assert_string_equal(err.column, column);
}

static void columns_are_matched_by_name_and_the_rest_listed(void **state)
{
    struct reconciler *reconciler = reconciler_for("tuple<int8 id,rstring extra,float32 Price>",
                                                   "tuple<float64 PRICE,optional<int8> note,int64 id>");
    assert_becomes(reconciler, "{\"id\":1,\"extra\":\"x\",\"Price\":1.5}", "{\"PRICE\":1.5,\"note\":null,\"id\":1}");
    assert_int_equal(reconciler->unmatched_from.count, 1);
    assert_string_equal(reconciler->unmatched_from.names[0], "extra");
    assert_int_equal(reconciler->unmatched_to.count, 1);
    assert_string_equal(reconciler->unmatched_to.names[0], "note");
    assert_memory_equal(reconciler->wanted, ((bool[]){ true, false, true }), 3);
    assert_int_equal(reconciler->stand_in_total, 0);
    reconciler_free(reconciler);
}

static void letter_case_is_ignored_only_where_that_is_unambiguous(void **state)
{
    struct reconciler *reconciler =
        reconciler_for("tuple<int8 a,int8 A,int8 bb,int8 BB,int8 c>", "tuple<int8 A,int8 Bb,int8 C,int8 c>");
    assert_memory_equal(reconciler->source, ((int[]){ 1, -1, -1, 4 }), 4 * sizeof(int));
    reconciler_free(reconciler);
}

static void stand_ins_are_counted_in_the_rows_that_succeed(void **state)
{
    struct reconciler *reconciler = reconciler_for("tuple<optional<int8> a,optional<int8> b,optional<rstring> c>",
                                                   "tuple<int8 a,optional<int8> b,int8 unmatched,rstring c>");
    assert_becomes(reconciler, "{\"c\":\"\"}", "{\"a\":9,\"b\":null,\"unmatched\":9,\"c\":\"\"}");
    assert_becomes(reconciler, "{\"a\":1,\"b\":2,\"c\":\"\"}", "{\"a\":1,\"b\":2,\"unmatched\":9,\"c\":\"\"}");
    assert_fails_in(reconciler, "{}", "c");
    assert_memory_equal(reconciler->stand_in_uses, ((uint64_t[]){ 1, 0, 2, 0 }), 4 * sizeof(uint64_t));
    assert_int_equal(reconciler->stand_in_total, 3);
    reconciler_free(reconciler);
}

static void a_failure_names_its_column(void **state)
{
    struct reconciler *reconciler = reconciler_for("tuple<tuple<int64 n> t>", "tuple<tuple<int8 n> t,rstring s>");
    assert_fails_in(reconciler, "{\"t\":{\"n\":300}}", "t.n");
    assert_fails_in(reconciler, "{\"t\":{\"n\":3}}", "s");
    reconciler_free(reconciler);

    struct error err;
    assert_null(reconciler_new(schema_from("tuple<blob a>"), schema_from("tuple<int8 a>"), NULL, NULL, &err));
    assert_string_equal(err.column, "a");
}

static void rows_that_already_fit_are_passed_through(void **state)
{
    static const struct {
        const char *to;
        bool identity;
    } cases[] = {
        { "tuple<int8 a,optional<int8> b>", true },
        { "tuple<optional<int64> A,optional<int8> b>", true },
        { "tuple<optional<int8> b,int8 a>", false },
        { "tuple<int8 a,int8 b>", false },
        { "tuple<int8 a>", false },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct reconciler *reconciler = reconciler_for(cases[0].to, cases[i].to);
        const struct value row[2] = { { .integer = 1 }, { .integer = 2 } };
        struct error err;
        assert_int_equal(reconciler->identity, cases[i].identity);
        assert_int_equal(reconcile_row(reconciler, row, &test_arena, &err) == row, cases[i].identity);
        reconciler_free(reconciler);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_are_matched_by_name_and_the_rest_listed),
        cmocka_unit_test(letter_case_is_ignored_only_where_that_is_unambiguous),
        cmocka_unit_test(stand_ins_are_counted_in_the_rows_that_succeed),
        cmocka_unit_test(a_failure_names_its_column),
        cmocka_unit_test(rows_that_already_fit_are_passed_through),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
