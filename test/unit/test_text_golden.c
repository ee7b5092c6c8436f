/* Against text that IBM's TCPSink wrote. */
#include "test/unit/streaming.h"

static const char basic[] = "01-basic";

static struct stream_setup setup_for(const char *name, const struct format *format)
{
    struct bytes parameters = golden_file("%s/params.txt", name);
    return (struct stream_setup){ format,
                                  golden_file("%s/schema.spl", name).data,
                                  { .delay_field = parameters.data && strstr(parameters.data, "hasDelayField=true") } };
}

static const char *expected_rows(const char *name)
{
    struct stream_setup json = setup_for(name, &format_json);
    return transcript_of(&json, golden_file("%s/expected.jsonl", name));
}

/* Streams rounds or cuts some value in the text of these. */
static bool is_exact(const char *name)
{
    return !memmem("03 04 05 06 15 16", strlen("03 04 05 06 15 16"), name, 2);
}

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

static void every_case_reads_as_its_rows(void **state)
{
    size_t count = 0;
    for (const char *const *name = golden_cases(); *name; name++) {
        if (!golden_file("%s/data.csv", *name).data)
            continue;
        struct stream_setup csv = setup_for(*name, &format_spl_csv), txt = setup_for(*name, &format_spl_txt);
        const char *found = transcript_of(&csv, golden_file("%s/data.csv", *name));
        assert_string_equal(transcript_of(&txt, golden_file("%s/data.txt", *name)), found);
        assert_null(strstr(found, "\nbad "));
        assert_int_equal(count_lines(found), count_lines(expected_rows(*name)));
        if (is_exact(*name))
            assert_string_equal(found, expected_rows(*name));
        if (golden_file("%s/data.c-locale.csv", *name).data)
            assert_string_equal(transcript_of(&csv, golden_file("%s/data.c-locale.csv", *name)), found);
        count++;
    }
    assert_int_equal(count, 23);
}

static void punctuation_lines_are_the_marks_of_the_binary_capture(void **state)
{
    size_t count = 0;
    for (const char *const *name = golden_cases(); *name; name++) {
        if (!golden_file("%s/data.marks.csv", *name).data)
            continue;
        struct stream_setup setup = setup_for(*name, &format_spl_bin);
        setup.options.punctuations = true;
        const char *expected = transcript_of(&setup, golden_file("%s/data.bin", *name));
        setup.format = &format_spl_csv;
        assert_string_equal(transcript_of(&setup, golden_file("%s/data.marks.csv", *name)), expected);
        setup.format = &format_spl_txt;
        assert_string_equal(transcript_of(&setup, golden_file("%s/data.marks.txt", *name)), expected);
        count++;
    }
    assert_int_equal(count, 5);
}

static void without_floats_we_write_the_same_bytes(void **state)
{
    static const char *const names[] = { "02-integers", "10-lengths", "12-blob-xml-enum", "17-bounded-list" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct stream_setup csv = setup_for(names[i], &format_spl_csv), txt = setup_for(names[i], &format_spl_txt);
        const char *rows = golden_file("%s/expected.jsonl", names[i]).data;
        assert_same_bytes(written_from(&csv, rows), golden_file("%s/data.csv", names[i]));
        assert_same_bytes(written_from(&txt, rows), golden_file("%s/data.txt", names[i]));
    }
}

static void our_text_keeps_what_theirs_rounds(void **state)
{
    for (const char *const *name = golden_cases(); *name; name++) {
        struct stream_setup csv = setup_for(*name, &format_spl_csv);
        struct bytes ours = written_from(&csv, golden_file("%s/expected.jsonl", *name).data);
        assert_string_equal(transcript_of(&csv, ours), expected_rows(*name));
    }
}

static void compressed_captures_expand(void **state)
{
    static const char *const endings[] = { NULL, "gz", "zlib", "bz2" };
    struct stream_setup setup = setup_for(basic, &format_spl_bin);
    setup.options.punctuations = true;
    const char *expected = transcript_of(&setup, golden_file("%s/data.bin", basic));
    while (++setup.packing.compression < COUNT_OF(endings))
        assert_string_equal(
            transcript_of(&setup, golden_file("options/basic.bin.%s", endings[setup.packing.compression])), expected);
}

static void encoded_captures_are_read_and_written(void **state)
{
    static const char *const files[][2] = { { "ISO-8859-1", "latin1" }, { "UTF-16", "utf16" } };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct stream_setup setup = { &format_spl_csv, "tuple<rstring s,int32 n,float64 f,boolean b>",
                                      .packing.encoding = files[i][0] };
        struct bytes capture = golden_file("options/%s.csv", files[i][1]);
        assert_string_equal(transcript_of(&setup, capture), "[\"café\",100,142.5,true]\n");
        assert_same_bytes(written_from(&setup, "{\"s\":\"café\",\"n\":100,\"f\":142.5,\"b\":true}"), capture);
    }
}

static void captures_of_other_options_are_read(void **state)
{
    struct stream_setup setup = setup_for(basic, &format_spl_csv);
    setup.options = (struct format_options){ .delay_field = true, .separator = ';' };
    assert_string_equal(transcript_of(&setup, golden_file("options/delay-semicolon.csv")),
                        "[\"IBM\",100,142.5,true]\n");

    setup = (struct stream_setup){ &format_line, "tuple<rstring s>", { .eol_marker = "\r\n" } };
    struct bytes lines = golden_file("options/line-crlf.dat");
    assert_string_equal(transcript_of(&setup, lines), "[\"a \\\"b\\\"\"]\n[\"\"]\n[\"x\\ny\"]\n");
    assert_same_bytes(written_from(&setup, "{\"s\":\"a \\\"b\\\"\"}\n{\"s\":\"\"}\n{\"s\":\"x\\ny\"}"), lines);

    setup = (struct stream_setup){ &format_block, "tuple<blob b>", { .block_size = 2 } };
    struct bytes blocks = golden_file("options/block.dat");
    assert_string_equal(transcript_of(&setup, blocks), "[\"YWI=\"]\n[\"Y2Q=\"]\n[\"ZQ==\"]\n");
    assert_same_bytes(written_from(&setup, "{\"b\":\"YWI=\"}\n{\"b\":\"\"}\n{\"b\":\"Y2Rl\"}"), blocks);
}

static void an_unquoted_separator_is_refused_rather_than_misread(void **state)
{
    struct stream_setup setup = { &format_spl_csv,
                                  "tuple<rstring r,ustring u,rstring[8] b,list<rstring> l,optional<rstring> o>",
                                  { .unquoted_strings = true, .separator = '|' } };
    struct bytes capture = golden_file("options/unquoted-pipe.csv");
    assert_contains(transcript_of(&setup, capture), "bad l: line 1: expected [");
    assert_string_equal(transcript_of(&setup, bytes_after(capture, strlen("a|"))),
                        "[\"\\\"b\\\"\\\\\",\"é\",\"x y\",[\"p\",\"q\"],\"r\"]\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_case_reads_as_its_rows),
        cmocka_unit_test(punctuation_lines_are_the_marks_of_the_binary_capture),
        cmocka_unit_test(without_floats_we_write_the_same_bytes),
        cmocka_unit_test(our_text_keeps_what_theirs_rounds),
        cmocka_unit_test(compressed_captures_expand),
        cmocka_unit_test(encoded_captures_are_read_and_written),
        cmocka_unit_test(captures_of_other_options_are_read),
        cmocka_unit_test(an_unquoted_separator_is_refused_rather_than_misread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
