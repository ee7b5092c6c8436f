#include "test/unit/streaming.h"

#define CSV(columns, ...) (&(struct stream_setup){ &format_csv, "tuple<" columns ">", __VA_ARGS__ })
#define PAIR CSV("int32 id,rstring name")

static void files_are_read_as_people_save_them(void **state)
{
    static const char *const files[] = {
        "id,name\n1,a b\n",
        "\xef\xbb\xbf\"id\",\"name\"\r\n\"1\",\"a b\"\r\n",
        "id;name\r1;a b",
        "id\tname\n 1 \ta b\n",
        "NAME | Id \na b|1\n",
        "id, name\n1, \"a b\"\n",
        "sep=~\nid~name\n1~a b\n",
        "Sales, \"March\n\nprinted today;;\nid;name;\n1;a b;\n;;\n\n\"\";\"\"\n\x1a",
        ",extra,name,id\n0,\"x\ny\",a b,1\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_string_equal(transcript_of(PAIR, bytes_of(files[i])), "[1,\"a b\"]\n");
    assert_reads(CSV("int8 unit_price,optional<int8> absent"), "Unit Price\n1\n", "[1,null]\n");
    assert_reads(CSV("int8 a,int8 A"), "A,a\n1,2\n", "[2,1]\n");
    assert_reads(CSV("int8 n", .packing.detect_encoding = true),
                 "\xff\xfen\0\n\0"
                 "1\0\n\0",
                 "[1]\n");
    assert_reads(CSV("int8 a,int8 b", { .no_header = true }),
                 "\xef\xbb\xbf"
                 "1,2\n",
                 "[1,2]\n");
    assert_reads(PAIR, "\n\n", "");
}

static void a_header_that_does_not_fit_is_fatal(void **state)
{
    assert_read_mentions(PAIR, "1,a\n2,b\n", "failed: line 1: found no header");
    assert_read_mentions(PAIR, "id,nome\n1,a\n", "failed: line 1: the header \"id,nome\" lacks the column name");
    assert_read_mentions(PAIR, "id,name,name\n1,a,b\n", "the column name twice");
    assert_read_mentions(CSV("int8 n", { .max_tuple_size = 4 }), "endless", "no header within max_tuple_size");
}

static void numbers_are_read_where_they_can_mean_one_thing(void **state)
{
    assert_reads(CSV("float64 f,boolean b"),
                 "f;b\n1,5;TRUE\n0,125;False\n1.234,5;1\n-1,234.5;no\n1.234;t\n1,234,567;0\n",
                 "[1.5,true]\n[0.125,false]\n[1234.5,true]\n[-1234.5,false]\n[1.234,true]\n[1234567.0,false]\n");
    assert_read_mentions(CSV("decimal64 d,int8 n"), "d;n\n1,234;1\n", "bad d: line 2: \"1,234\" is ambiguous");
    assert_read_mentions(CSV("int32 n"), "n\n1.000\n", "bad n: line 2: \"1.000\" is ambiguous");
    assert_read_mentions(CSV("float64 f"), "f\n1,5\n", "line 2: expected 1 fields, found more");
    assert_read_mentions(CSV("float64 f"), "f\n\"1,2,3\"\n", "found \"1,2,3\"");
}

static void a_decimal_mark_settles_the_rest(void **state)
{
    assert_reads(
        CSV("float64 f,int32 n", { .decimal_mark = ',' }), "f;n\n1,234;1.200\n1.234;1 200\n1.5;1\n",
        "[1.234,1200]\n[1234.0,1200]\nbad f: line 4: expected a number with the decimal_mark \",\", found \"1.5\"\n");
    assert_reads(CSV("float64 f,int32 n", { .decimal_mark = '.' }), "f;n\n1.234;1,200\n", "[1.234,1200]\n");
}

static void a_stray_quote_costs_one_row(void **state)
{
    assert_reads(PAIR, "id,name\n1,\"open\n2,b\n3,\"c\"\n4,5\" disk\n5,\"open\n6,d\n",
                 "bad name: line 2: a quote is not closed on this line, and the next one does not end a field\n"
                 "[2,\"b\"]\n[3,\"c\"]\n[4,\"5\\\" disk\"]\nbad name: line 6: a quote is never closed\n[6,\"d\"]\n");
}

static void a_bad_value_refuses_its_whole_record(void **state)
{
    assert_reads(PAIR, "id,name\n,\"a\n2,b\"\n3\n4,c\n",
                 "bad id: line 2: the field is empty, but int32 is not optional\n"
                 "bad row: line 4: expected 2 fields, found 1\n[4,\"c\"]\n");
    assert_reads(CSV("int8 a,int8 b", .wanted = (bool[]){ false, true }), "a,b\nx,1\n", "[,1]\n");
}

static void null_and_empty_stay_apart(void **state)
{
    const struct stream_setup *setup = CSV("optional<rstring> s,optional<int8> n");
    assert_writes(setup, "{}\n{\"s\":\"\"}", "s,n\n,\n\"\",\n");
    assert_reads(setup, "s,n\n,\n\"\",\"\"\n\n", "[null,null]\n[\"\",null]\n");
    assert_reads(CSV("optional<rstring> s"), "s\r\n\r\n\"\"\r\n", "[null]\n[\"\"]\n");
}

static void the_writer_quotes_where_it_must(void **state)
{
    assert_writes(CSV("rstring s,list<rstring> l,blob b"), "{\"s\":\"a\\\"\\n\",\"l\":[\"x\"],\"b\":\"AQ==\"}",
                  "s,l,b\n\"a\"\"\n\",\"[\"\"x\"\"]\",AQ==\n");
    assert_writes(CSV("rstring s,int8 n", { .message = true, .separator = ';' }), "{\"s\":\"a,b\",\"n\":1}", "a,b;1");
    assert_contains(refusal_of(CSV("int8 n", { .separator = '"' })), "the separator cannot be");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_are_read_as_people_save_them),
        cmocka_unit_test(a_header_that_does_not_fit_is_fatal),
        cmocka_unit_test(numbers_are_read_where_they_can_mean_one_thing),
        cmocka_unit_test(a_decimal_mark_settles_the_rest),
        cmocka_unit_test(a_stray_quote_costs_one_row),
        cmocka_unit_test(a_bad_value_refuses_its_whole_record),
        cmocka_unit_test(null_and_empty_stay_apart),
        cmocka_unit_test(the_writer_quotes_where_it_must),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
