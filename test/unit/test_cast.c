#include "codec/cast.h"
#include "codec/value_compare.h"
#include "test/unit/checks.h"
#include "test/unit/random_rows.h"

struct example {
    const char *from, *to, *given, *outcome;
};

static const struct cast *planned(const char *from, const char *to)
{
    struct error err;
    const struct cast *cast = cast_plan(type_from(from), type_from(to), &test_arena, &err);
    if (!cast)
        fail_msg("%s to %s: %s", from, to, err.text);
    return cast;
}

static void values_that_fit_arrive_exactly(void **state)
{
    static const struct example examples[] = {
        { "int64", "int8", "-128", "-128" },
        { "int64", "uint64", "9223372036854775807", "9223372036854775807" },
        { "uint64", "decimal(20,0)", "18446744073709551615", "\"18446744073709551615\"" },
        { "int64", "decimal128", "-9223372036854775808", "\"-9223372036854775808\"" },
        { "int64", "float64", "9007199254740992", "9007199254740992.0" },
        { "float64", "int64", "-9223372036854775808", "-9223372036854775808" },
        { "float32", "float64", "0.1", "0.10000000149011612" },
        { "float64", "float32", "-Infinity", "\"-Infinity\"" },
        { "float64", "float32", "NaN", "\"NaN\"" },
        { "float64", "decimal(6,3)", "19.99", "\"19.990\"" },
        { "float32", "decimal32", "0.1", "\"0.1\"" },
        { "decimal(6,3)", "float64", "19.990", "19.99" },
        { "decimal", "float64", "9223372036854775808", "9.223372036854776e+18" },
        { "decimal64", "float32", "NaN", "\"NaN\"" },
        { "decimal64", "uint8", "255.00", "255" },
        { "decimal(10,2)", "decimal64", "1.50", "\"1.50\"" },
        { "complex64", "complex32", "[1.5,-2]", "[1.5,-2.0]" },
        { "ustring", "rstring[2]", "é", "\"é\"" },
        { "rstring", "blob", "hi", "\"aGk=\"" },
        { "enum{a,b}", "enum{b,c,a}", "a", "\"a\"" },
        { "enum{a,b}", "ustring", "b", "\"b\"" },
        { "rstring", "enum{a,A}", "A", "\"A\"" },
        { "date", "timestamp", "1969-12-31", "\"1969-12-31T00:00:00.000000000Z\"" },
        { "timestamp", "date", "1969-12-31T00:00:00Z", "\"1969-12-31\"" },
        { "timestamp", "datetime", "2024-03-01T13:05:09.25+01:00", "\"2024-03-01T12:05:09.25\"" },
        { "time", "rstring", "13:05:09", "\"13:05:09\"" },
        { "optional<int8>", "optional<float32>", "null", "null" },
        { "optional<int8>", "int8", "5", "5" },
        { "list<int8>", "set<float64>[2]", "[2,1]", "[2.0,1.0]" },
        { "map<enum{a},int8>", "map<rstring,decimal32>", "[[\"a\",1]]", "{\"a\":\"1\"}" },
        { "tuple<int8 a,rstring b>", "tuple<ustring B,optional<int8> c,int64 a>", "{\"a\":1,\"b\":\"x\"}",
          "{\"B\":\"x\",\"c\":null,\"a\":1}" },
    };
    for (const struct example *example = examples; example < examples + COUNT_OF(examples); example++) {
        const struct cast *cast = planned(example->from, example->to);
        struct value value = value_from(cast->from, example->given);
        struct error err;
        if (!cast_value(cast, &value, &test_arena, &value, &err))
            fail_msg("%s to %s: %s", example->from, example->to, err.text);
        assert_json(cast->to, &value, example->outcome);
    }
}

static void values_that_do_not_fit_say_why(void **state)
{
    static const struct example examples[] = {
        { "int64", "int8", "128", "128 does not fit int8: it is out of range" },
        { "int64", "int8", "-129", "out of range" },
        { "int8", "uint64", "-1", "out of range" },
        { "uint64", "int64", "9223372036854775808", "out of range" },
        { "int64", "float64", "9007199254740993", "rounded" },
        { "uint64", "float64", "18446744073709551615", "rounded" },
        { "int32", "float32", "16777217", "rounded" },
        { "int32", "decimal32", "12345678", "rounded" },
        { "float64", "int64", "1.5", "rounded" },
        { "float64", "int64", "9223372036854775808", "out of range" },
        { "float64", "uint64", "NaN", "out of range" },
        { "float64", "float32", "0.1", "rounded" },
        { "float64", "float32", "1e300", "out of range" },
        { "float64", "decimal(5,2)", "1.005", "rounded" },
        { "decimal", "float64", "0.123456789012345678", "rounded" },
        { "decimal", "float64", "1E-400", "does not fit float64" },
        { "decimal", "float64", "1E+400", "out of range" },
        { "decimal", "int64", "1E+60", "out of range" },
        { "decimal", "int64", "0.5", "rounded" },
        { "decimal", "decimal128", "12345678901234567890123456789012345", "rounded" },
        { "rstring", "ustring", "\xff", "not UTF-8" },
        { "ustring", "rstring[1]", "é", "has 2 bytes, and its bound is 1" },
        { "enum{a,b}", "enum{a}", "b", "\"b\" is not one of the enum's names" },
        { "rstring", "enum{a}", "A", "not one of" },
        { "enum{long}", "rstring[3]", "long", "bound" },
        { "timestamp", "date", "0.000000001", "midnight" },
        { "optional<int8>", "int8", "null", "expected int8, found null" },
        { "list<optional<int8>>", "list<int8>", "[1,null]", "found null" },
        { "list<int8>", "list<int8>[1]", "[1,2]", "has 2 members, and its bound is 1" },
        { "list<int8>", "set<int8>", "[1,1]", "repeated member" },
    };
    for (const struct example *example = examples; example < examples + COUNT_OF(examples); example++) {
        const struct cast *cast = planned(example->from, example->to);
        struct value value = value_from(cast->from, example->given);
        struct error err;
        assert_false(cast_value(cast, &value, &test_arena, &value, &err));
        assert_contains(err.text, example->outcome);
    }
}

static void a_lone_surrogate_stays_in_a_ustring(void **state)
{
    struct value value = value_of_bytes(bytes_of("\xed\xa0\x80"));
    struct error err;
    assert_false(cast_value(planned("ustring", "rstring"), &value, &test_arena, &value, &err));
    assert_contains(err.text, "lone surrogate");
}

static void pairs_that_never_convert_fail_at_planning(void **state)
{
    static const char *const cases[][3] = {
        { "rstring", "int64", "rstring cannot be converted to int64" },
        { "time", "timestamp", "cannot be converted" },
        { "list<boolean>", "list<blob>", "boolean cannot be converted to blob" },
        { "map<int8,int8>", "list<int8>", "cannot be converted" },
        { "enum{a}", "enum{b}", "no name in common" },
        { "tuple<int8 a,int8 b>", "tuple<int8 a>", "would be lost" },
        { "tuple<int8 a>", "tuple<int8 a,int8 b>", "nothing fills" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_null(cast_plan(type_from(cases[i][0]), type_from(cases[i][1]), &test_arena, &err));
        assert_contains(err.text, cases[i][2]);
    }
}

static void the_same_or_a_wider_type_costs_nothing(void **state)
{
    assert_true(cast_is_identity(planned("map<uint8,list<decimal32>[2]>", "optional<map<int16,list<decimal128>[3]>>")));
    assert_true(cast_is_identity(planned("enum{a}", "enum{a,b}")));
    assert_false(cast_is_identity(planned("optional<int8>", "int8")));
    struct random_rows random = { .seed = 3 };
    for (int i = 0; i < 300; i++) {
        struct schema *schema = random_schema(&random);
        assert_true(cast_is_identity(planned(schema->text, schema->text)));
        schema_release(schema);
    }
}

static void whatever_converts_also_converts_back(void **state)
{
    struct random_rows random = { .seed = 4, .json_only = true };
    struct error err;
    size_t converted = 0;
    for (enum type_kind from = 0; from < TYPE_ENUM; from++) {
        for (enum type_kind to = 0; to < TYPE_ENUM; to++) {
            const struct cast *there = cast_plan(type_plain(from), type_plain(to), &test_arena, &err);
            const struct cast *back = cast_plan(type_plain(to), type_plain(from), &test_arena, &err);
            /* Two decimals can name one float: its shortest form and its full value. */
            if (!there || !back || (type_is_decimal(there->from) && type_is_float(there->to)))
                continue;
            for (int i = 0; i < 200; i++) {
                struct value given = random_value(&random, there->from, &test_arena);
                struct value value;
                if (!cast_value(there, &given, &test_arena, &value, &err))
                    continue;
                if (!cast_value(back, &value, &test_arena, &value, &err))
                    fail_msg("%s to %s and back: %s", type_kind_name(from), type_kind_name(to), err.text);
                assert_true(value_equal(there->from, &given, &value));
                converted++;
            }
        }
    }
    assert_in_range(converted, 20000, SIZE_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_that_fit_arrive_exactly),
        cmocka_unit_test(values_that_do_not_fit_say_why),
        cmocka_unit_test(a_lone_surrogate_stays_in_a_ustring),
        cmocka_unit_test(pairs_that_never_convert_fail_at_planning),
        cmocka_unit_test(the_same_or_a_wider_type_costs_nothing),
        cmocka_unit_test(whatever_converts_also_converts_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
