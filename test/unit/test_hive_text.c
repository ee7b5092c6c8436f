#include "test/unit/streaming.h"

#define HIVE(columns, ...) (&(struct stream_setup){ &format_hive_text, "tuple<" columns ">", __VA_ARGS__ })

static void line_ends_delimiters_and_null_are_escaped(void **state)
{
    const struct stream_setup *setup = HIVE("optional<rstring> s,int8 n");
    static const char text[] = "a\\n\\r\\\1\\\2\\\\\t\0011\n\\\\N\0012\n\0013\n\\N\0014\n";
    assert_writes(
        setup,
        "{\"s\":\"a\\n\\r\\u0001\\u0002\\\\\\t\",\"n\":1}\n{\"s\":\"\\\\N\",\"n\":2}\n{\"s\":\"\",\"n\":3}\n{\"n\":4}",
        text);
    assert_reads(setup, text, "[\"a\\n\\r\\u0001\\u0002\\\\\\t\",1]\n[\"\\\\N\",2]\n[\"\",3]\n[null,4]\n");
}

static void scalars_have_hives_spellings(void **state)
{
    assert_writes(HIVE("boolean b,float64 f,float32 g,timestamp t,date d,blob x,rstring s", { .separator = ',' }),
                  "{\"b\":true,\"f\":\"NaN\",\"g\":\"-Infinity\",\"t\":\"2024-01-02T03:04:05.123456789Z\","
                  "\"d\":\"2024-01-02\",\"x\":\"AQ==\",\"s\":\"a,b\"}",
                  "true,NaN,-Infinity,2024-01-02 03:04:05.123456789,2024-01-02,AQ==,a\\,b\n");
}

static void each_level_has_its_delimiter(void **state)
{
    assert_writes(HIVE("map<rstring,list<rstring>> m,list<tuple<rstring a,rstring b>> l"),
                  "{\"m\":{\"k\":[\"p\",\"q\"],\"l\":[]},\"l\":[{\"a\":\"w\",\"b\":\"x\"},{\"a\":\"y\",\"b\":\"z\"}]}",
                  "k\3p\4q\2l\3\1w\3x\2y\3z\n");
}

static void what_hive_would_change_is_refused(void **state)
{
    assert_write_mentions(HIVE("list<rstring> l"), "{\"l\":[\"\"]}", "as empty");
    assert_write_mentions(HIVE("list<optional<int8>> l"), "{\"l\":[null]}", "as null");
    assert_write_mentions(HIVE("map<optional<int8>,int8> m"), "{\"m\":[[null,1]]}", "key is null");
    assert_write_mentions(HIVE("decimal128 d"), "{\"d\":\"NaN\"}", "<d: NaN does not fit");
    assert_write_mentions(HIVE("decimal128 d"), "{\"d\":\"1E+38\"}", "38 digits");
    assert_write_mentions(HIVE("date d"), "{\"d\":\"1582-10-05\"}", "by ten days");
    assert_write_mentions(HIVE("timestamp t"), "{\"t\":\"1582-10-14T23:59:59Z\"}", "by ten days");
    assert_writes(HIVE("date d"), "{\"d\":\"1582-10-04\"}\n{\"d\":\"1582-10-15\"}", "1582-10-04\n1582-10-15\n");
    assert_write_mentions(HIVE("ustring u"), "{\"u\":\"\\ud800\"}", "not UTF-8");
    assert_contains(refusal_of(HIVE("map<list<int8>,int8> m")), "keys");
    assert_contains(refusal_of(HIVE("map<int8,map<int8,map<int8,map<int8,int8>>>> m")), "levels");
}

static void what_hive_would_read_as_null_is_a_bad_row(void **state)
{
    assert_reads(HIVE("int8 a,int8 b", { .separator = ',' }), "1\n1,2,3\n\\N,1\n128,1\n4,5",
                 "bad row: line 1: expected 2 fields, found 1\nbad row: line 2: expected 2 fields, found more\n"
                 "bad a: line 3: found \\N, but int8 is not optional\n"
                 "bad a: line 4: expected a whole number from -128 to 127 (int8), found \"128\"\n[4,5]\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(line_ends_delimiters_and_null_are_escaped),
        cmocka_unit_test(scalars_have_hives_spellings),
        cmocka_unit_test(each_level_has_its_delimiter),
        cmocka_unit_test(what_hive_would_change_is_refused),
        cmocka_unit_test(what_hive_would_read_as_null_is_a_bad_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
