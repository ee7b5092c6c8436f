#include "codec/spl_text/faults.h"
#include "test/unit/streaming.h"

#define CSV(columns, ...) (&(struct stream_setup){ &format_spl_csv, "tuple<" columns ">", __VA_ARGS__ })
#define TXT(columns, ...) (&(struct stream_setup){ &format_spl_txt, "tuple<" columns ">", __VA_ARGS__ })

static void the_reader_takes_what_streams_takes(void **state)
{
    assert_reads(CSV("int32 n,rstring s"), "\xef\xbb\xbf# note\n\n  +1 , 'a\\q'\r\n007,raw \\n \r,\n5,\"x\ny\"",
                 "[1,\"aq\"]\n[7,\"raw \\\\n \"]\n[0,\"\"]\n[5,\"x\\ny\"]\n");
    assert_reads(CSV("float64 f,timestamp t,blob b,xml x,complex32 c"), ".5,( 1 , 2 ),AB,\"<a/>\",3\nNaN,,,,(3)\n",
                 "[0.5,\"1970-01-01T00:00:01.000000002Z\",\"qw==\",\"<a/>\",[3.0,0.0]]\n"
                 "[\"NaN\",\"1970-01-01T00:00:00.000000000Z\",\"\",\"\",[3.0,0.0]]\n");
    assert_reads(CSV("list<int8> l,optional<rstring> o,rstring s"), "[ 1,\n 2 ],null,null\n",
                 "[[1,2],null,\"null\"]\n");
    assert_reads(TXT("int8 a,rstring b"), "# note\n{ a = 1,\n b=\"x\" } {a=2,b='y'}\n", "[1,\"x\"]\n[2,\"y\"]\n");
}

static void the_reader_has_none_of_streams_faults(void **state)
{
    assert_reads(CSV("decimal32 d"), "-1\n2\nnan\n0.00\ninfinity\n",
                 "[\"-1\"]\n[\"2\"]\n[\"NaN\"]\n[\"0.00\"]\n[\"Infinity\"]\n");
    assert_reads(CSV("float64 f"), "-0\n1.79769313486232e+308\n", "[-0.0]\n[1.7976931348623157e+308]\n");
    assert_reads(CSV("blob b"), "01\r\n\r\n", "[\"AQ==\"]\n[\"\"]\n");
    assert_read_mentions(CSV("uint32 n"), "-1\n", "bad n: line 1: expected a whole number from 0");
    assert_read_mentions(CSV("rstring[2] s"), "\"abc\"\n", "bad s: line 1: expected at most 2 bytes");
    assert_read_mentions(CSV("list<int8>[1] l"), "[1,2]\n", "its bound is 1");
    assert_read_mentions(CSV("timestamp t"), "(1,1000000000)\n", "under a billion");
}

static void a_bad_line_is_one_bad_row(void **state)
{
    assert_reads(CSV("rstring s,int8 n"), "\"open,1\n\"a\",2\n\"b\"\n\"c\",3,4\n\"d\",1w\n\"e\",5\n\"end",
                 "bad s: line 1: expected the separator, found \"a\",2\"\n[\"a\",2]\n"
                 "bad s: line 3: expected 2 fields, found 1\nbad n: line 4: expected 2 fields, found more\n"
                 "bad n: line 5: expected a whole number from -128 to 127 (int8), found \"1w\"\n[\"e\",5]\n"
                 "bad s: line 7: a string has no closing quote\n");
    assert_reads(TXT("int8 a"), "{b=1}\n{a=2\n{a=3}\n",
                 "bad a: line 1: expected the attribute a, found \"b=1}\"\n"
                 "bad row: line 2: expected } after the last attribute, found \"{a=3}\"\n[3]\n");
}

static void a_long_record_is_refused_and_reading_goes_on(void **state)
{
    assert_reads(CSV("rstring s", { .max_tuple_size = 8 }), "\"123456\"\r\n\"1234567\"\n\"open\n1\n2\n3\n4\n",
                 "[\"123456\"]\nbad row: line 2: the record is longer than max_tuple_size (8 bytes)\n"
                 "bad row: line 3: a quote or bracket is not closed within max_tuple_size (8 bytes)\n"
                 "[\"1\"]\n[\"2\"]\n[\"3\"]\n[\"4\"]\n");
    assert_reads(TXT("int8 n", { .max_tuple_size = 8 }), "{n=1}{n=2}{n=3}{n=4}\n", "[1]\n[2]\n[3]\n[4]\n");
}

static void punctuations_are_marks_and_watermarks_nothing(void **state)
{
    assert_reads(CSV("rstring s", { .delay_field = true }),
                 "0.5,Punctuation received: WindowMarker\n0,Punctuation received: WatermarkMarker 12\n"
                 "1e-05,\"Punctuation received: FinalMarker\"\n0,Punctuation received: FinalMarker",
                 "window\n[\"Punctuation received: FinalMarker\"]\nfinal\n");
}

static void unwanted_columns_are_stepped_over(void **state)
{
    const bool wanted[] = { false, false, true };
    assert_reads(CSV("list<rstring> l,int8 big,int8 n", .wanted = wanted), "[\"],\"],999,1\n", "[,,1]\n");
    assert_reads(TXT("xml x,timestamp t,int8 n", .wanted = wanted), "{x=\"}\"x,t=(1,2,3),n=1}\n", "[,,1]\n");
}

static void the_writer_keeps_every_digit_in_streams_spelling(void **state)
{
    assert_writes(CSV("float64 f,float32 g,rstring s", { .separator = ';', .delay_field = true }),
                  "{\"f\":0.30000000000000004,\"g\":\"-Infinity\",\"s\":\"\\u0000\\u001b\\n\\\"é\"}",
                  "0,0.30000000000000004;-inf;\"\\0\\u001b\\n\\\"é\"\n");
    assert_writes(TXT("map<rstring,int8> m,optional<int8> o", { .message = true }), "{\"m\":{\"k\":1}}",
                  "{m={\"k\":1},o=null}");
}

static void what_would_be_misread_is_not_written(void **state)
{
    const struct format_options raw = { .unquoted_strings = true, .for_streams = true },
                                quoted = { .for_streams = true };
    assert_writes(CSV("rstring s,int8 n", raw), "{\"s\":\"a\\\\b \",\"n\":1}", "a\\b ,1\n");
    assert_write_mentions(CSV("rstring s", raw), "{\"s\":\"a,b\"}", "holds the separator");
    assert_write_mentions(CSV("rstring s", raw), "{\"s\":\"#a\"}", "set quote_strings to true");
    assert_write_mentions(CSV("blob b", quoted), "{\"b\":\"\"}", "skip the line");
    assert_write_mentions(CSV("complex32 c", quoted), "{\"c\":[\"NaN\",0]}", "format bin");
    assert_write_mentions(CSV("xml x", quoted), "{\"x\":\"<a>\"}", "<x: ");
    assert_write_mentions(CSV("list<blob> l"), "{\"l\":[\"\"]}", "read as empty");
    assert_contains(refusal_of(CSV("int8 n", { .separator = '.' })), "the separator cannot be");
    assert_contains(refusal_of(CSV("date d")), "date");
}

static const char *fault_of(const struct stream_setup *setup)
{
    static struct error err;
    return spl_text_check_streams_can_read(setup->format, schema_from(setup->schema), &setup->options, &err) ? ""
                                                                                                             : err.text;
}

static void settings_that_trip_streams_come_with_a_way_round(void **state)
{
    assert_string_equal(fault_of(CSV("float64 f")), "");
    assert_string_equal(fault_of(&(struct stream_setup){ &format_spl_bin, "tuple<decimal32 d>" }), "");
    assert_contains(fault_of(TXT("list<tuple<decimal32 d>> l")), "column l.d: Streams misreads decimals");
    assert_contains(fault_of(CSV("int8 n", { .punctuations = true })), "use format bin at both ends");
    assert_contains(fault_of(CSV("int8 n", { .separator = '\t' })), "separator");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reader_takes_what_streams_takes),
        cmocka_unit_test(the_reader_has_none_of_streams_faults),
        cmocka_unit_test(a_bad_line_is_one_bad_row),
        cmocka_unit_test(a_long_record_is_refused_and_reading_goes_on),
        cmocka_unit_test(punctuations_are_marks_and_watermarks_nothing),
        cmocka_unit_test(unwanted_columns_are_stepped_over),
        cmocka_unit_test(the_writer_keeps_every_digit_in_streams_spelling),
        cmocka_unit_test(what_would_be_misread_is_not_written),
        cmocka_unit_test(settings_that_trip_streams_come_with_a_way_round),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
