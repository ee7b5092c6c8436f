#include "codec/value_compare.h"
#include "test/unit/checks.h"

static void equal_values_are_those_of_equal_worth_and_hash_alike(void **state)
{
    static const struct {
        const char *type, *a, *b;
        bool equal;
    } cases[] = {
        { "float64", "0.0", "-0.0", true },
        { "float32", "NaN", "NaN", true },
        { "float64", "1.0", "-1.0", false },
        { "decimal64", "1.5", "1.500", true },
        { "decimal64", "-0", "0E+5", true },
        { "decimal64", "15", "1.5", false },
        { "decimal64", "Infinity", "-Infinity", false },
        { "decimal64", "NaN", "0", false },
        { "timestamp", "1.5", "1.25", false },
        { "optional<int8>", "null", "null", true },
        { "optional<int8>", "null", "0", false },
        { "optional<rstring>", "null", "", false },
        { "complex32", "[1,2]", "[2,1]", false },
        { "list<int8>", "[1,2]", "[2,1]", false },
        { "list<rstring>", "[\"a\",\"\"]", "[\"\",\"a\"]", false },
        { "set<set<int8>>", "[[1,2],[3]]", "[[3],[2,1]]", true },
        { "set<int8>", "[1,2]", "[1,2,3]", false },
        { "map<int8,int8>", "[[1,2],[3,4]]", "[[3,4],[1,2]]", true },
        { "map<int8,int8>", "[[1,2],[3,4]]", "[[1,4],[3,2]]", false },
        { "tuple<boolean a,int8 b>", "{\"a\":true,\"b\":1}", "{\"a\":false,\"b\":1}", false },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct type *type = type_from(cases[i].type);
        struct value a = value_from(type, cases[i].a);
        struct value b = value_from(type, cases[i].b);
        assert_int_equal(value_equal(type, &a, &b), cases[i].equal);
        assert_int_equal(value_hash(type, &a, 7) == value_hash(type, &b, 7), cases[i].equal);
    }
}

static void a_repeat_is_found_among_few_members_or_many(void **state)
{
    static const uint32_t sizes[] = { 2, 12, 13, 500000 };
    const struct type *set = type_from("set<uint64>");
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct value *items = arena_calloc(&test_arena, sizes[i], sizeof *items);
        for (uint64_t k = 0; k < sizes[i]; k++)
            items[k].natural = k << 32;
        struct value value = { .items = items, .size = sizes[i] };
        struct error err;
        assert_true(value_check_unique(set, &value, &test_arena, &err));
        items[sizes[i] - 1] = items[0];
        assert_false(value_check_unique(set, &value, &test_arena, &err));
        assert_contains(err.text, arena_format(&test_arena, "numbers 1 and %u are equal", sizes[i]));
    }
}

static void a_map_may_repeat_its_values_but_not_its_keys(void **state)
{
    const struct type *map = type_from("map<int8,int8>");
    struct value items[] = { { .integer = 1 }, { .integer = 1 }, { .integer = 2 }, { .integer = 1 } };
    struct value value = { .items = items, .size = 2 };
    struct error err;
    assert_true(value_check_unique(map, &value, &test_arena, &err));
    items[2].integer = 1;
    assert_false(value_check_unique(map, &value, &test_arena, &err));
    assert_contains(err.text, "repeated key");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_values_are_those_of_equal_worth_and_hash_alike),
        cmocka_unit_test(a_repeat_is_found_among_few_members_or_many),
        cmocka_unit_test(a_map_may_repeat_its_values_but_not_its_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
