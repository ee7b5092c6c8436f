/* The row reader and writer, with the formats line and block. */
#include "codec/stream/row_reader.h"
#include "codec/stream/row_writer.h"
#include "test/unit/streaming.h"

#define LINES(...) (&(struct stream_setup){ &format_line, "tuple<rstring s>", __VA_ARGS__ })

static struct row_reader *reader_for(const struct stream_setup *setup, struct bytes input)
{
    struct error err;
    struct decoder *decoder = decoder_new(setup->format, schema_from(setup->schema), &setup->options, &err);
    struct row_reader *reader = row_reader_new(decoder, &setup->packing, &err);
    decoder_release(decoder);
    buffer_append(row_reader_inbox(reader), input.data, input.size);
    return reader;
}

static struct row next_row(struct row_reader *reader)
{
    struct row row;
    struct error err;
    assert_int_equal(row_reader_next(reader, &test_arena, &row, &err), STREAM_MORE);
    return row;
}

static void lines_split_on_their_marker_alone(void **state)
{
    assert_reads(LINES(), "a\r\n\n#b", "[\"a\\r\"]\n[\"\"]\n[\"#b\"]\n");
    assert_reads(
        LINES({ .eol_marker = "||", .max_tuple_size = 3 }), "abc||a|b||abcdefg||z|",
        "[\"abc\"]\n[\"a|b\"]\nbad row: line 1: the record is longer than max_tuple_size (3 bytes)\n[\"z|\"]\n");
    assert_write_mentions(LINES({ .eol_marker = "||" }), "{\"s\":\"a|\"}", "holds the eol_marker");
    assert_contains(refusal_of(&(struct stream_setup){ &format_line, "tuple<int8 n>" }), "one string column");
}

static void without_a_size_a_block_is_the_whole_input(void **state)
{
    const struct stream_setup setup = { &format_block, "tuple<blob b>", { .max_tuple_size = 3 } };
    assert_reads(&setup, "abc", "[\"YWJj\"]\n");
    assert_read_mentions(&setup, "abcd", "failed: byte 0: the input is longer than max_tuple_size");
}

static void records_longer_than_a_step_arrive_whole(void **state)
{
    static const struct format *const tried[] = { &format_csv, &format_spl_txt, &format_spl_bin, &format_hive_text };
    const char *spaces = arena_format(&test_arena, "%*s", (int)PACKING_STEP + 1, "");
    const char *rows = arena_format(&test_arena, "{\"s\":\"a\"}\n{\"s\":\"%s\\n\"}\n{\"s\":\"z\"}", spaces);
    for (size_t i = 0; i < COUNT_OF(tried); i++) {
        const struct stream_setup setup = { tried[i], "tuple<rstring s>", .packing.compression = i % 2 };
        assert_string_equal(transcript_of(&setup, written_from(&setup, rows)),
                            arena_format(&test_arena, "[\"a\"]\n[\"%s\\n\"]\n[\"z\"]\n", spaces));
    }
}

static void members_follow_each_other_and_damage_is_a_failure(void **state)
{
    for (enum compression compression = COMPRESSION_GZIP; compression <= COMPRESSION_BZIP2; compression++) {
        const struct stream_setup *setup = LINES(.packing = { compression });
        struct bytes member = written_from(setup, "{\"s\":\"a\"}");
        char *twice = arena_alloc(&test_arena, 2 * member.size);
        memcpy(mempcpy(twice, member.data, member.size), member.data, member.size);
        assert_string_equal(transcript_of(setup, (struct bytes){ twice, 2 * member.size }), "[\"a\"]\n[\"a\"]\n");
        for (size_t size = 1; size < member.size; size++)
            assert_contains(transcript_of(setup, (struct bytes){ twice, size }), "is cut short");
        twice[2 * member.size - 3] ^= 1;
        assert_contains(transcript_of(setup, (struct bytes){ twice, 2 * member.size }), "the data is corrupt");
        assert_string_equal(transcript_of(setup, written_from(setup, "")), "");
        if (compression != COMPRESSION_ZLIB)
            assert_string_equal(transcript_of(LINES(.packing.detect_compression = true), member), "[\"a\"]\n");
    }
}

static void a_flushed_row_can_be_read_at_once(void **state)
{
    for (enum compression compression = COMPRESSION_GZIP; compression <= COMPRESSION_BZIP2; compression++) {
        const struct stream_setup *setup = LINES(.packing = { compression });
        struct error err;
        struct packer *packer = packer_new(&setup->packing, &err);
        struct row_reader *reader = reader_for(setup, bytes_of(""));
        for (int i = 0; i < 3; i++) {
            assert_true(packer_write(packer, bytes_of("a\n"), row_reader_inbox(reader), &err));
            packer_flush(packer, row_reader_inbox(reader));
            assert_text(next_row(reader).raw, "a\n");
        }
        packer_free(packer);
        row_reader_free(reader);
    }
}

static void an_endless_compressed_line_is_not_held(void **state)
{
    const struct stream_setup *setup = LINES({ .max_tuple_size = KIB }, { COMPRESSION_GZIP });
    struct error err;
    struct packer *packer = packer_new(&setup->packing, &err);
    struct row_reader *reader = reader_for(setup, bytes_of(""));
    struct bytes zeros = { arena_calloc(&test_arena, MIB, 1), MIB };
    for (int i = 0; i < 8; i++)
        assert_true(packer_write(packer, zeros, row_reader_inbox(reader), &err));
    assert_true(packer_write(packer, bytes_of("\nz\n"), row_reader_inbox(reader), &err));
    packer_end_member(packer, row_reader_inbox(reader));
    assert_int_equal(next_row(reader).kind, ROW_BAD);
    struct row row;
    while ((row = next_row(reader)).kind == ROW_SKIPPED)
        assert_true(row.raw.size + row_reader_unread(reader).size < 2 * PACKING_STEP);
    assert_text(row.raw, "z\n");
    assert_int_equal(row.origin.offset, 8 * MIB + 1);
    packer_free(packer);
    row_reader_free(reader);
}

static void a_character_that_an_encoding_lacks_costs_one_row(void **state)
{
    assert_writes(LINES(.packing.encoding = "ISO-8859-1"), "{\"s\":\"é\"}\n{\"s\":\"a€\"}\n{\"s\":\"b\"}",
                  "\xe9\n<: the encoding ISO-8859-1 lacks the character U+20AC, at \"€\\x0a\">b\n");
    assert_write_mentions(LINES(.packing.encoding = "ASCII"), "{\"s\":\"\\udb40\\udc41\"}", "U+E0041");
    assert_same_bytes(written_from(LINES(.packing.encoding = "UTF-16"), "{\"s\":\"a\"}\n{\"s\":\"b\"}"),
                      from_hex("fffe 6100 0a00 6200 0a00"));
    assert_reads(LINES(.packing.encoding = "UTF-16LE"), "\0\xdc\n\0z\0\n\0y",
                 "bad row: line 1: found bytes that are no character in the encoding UTF-16LE\n[\"z\"]\n"
                 "bad row: line 3: found bytes that are no character in the encoding UTF-16LE\n");
    struct error err;
    assert_false(packing_check(&(struct packing){ .encoding = "ASCII//TRANSLIT" }, &format_line, &err));
    assert_false(packing_check(&(struct packing){ .encoding = "UTF-16" }, &format_spl_bin, &err));
}

static void reading_resumes_behind_the_header(void **state)
{
    const struct stream_setup setup = { &format_csv, "tuple<int8 a,int8 b>" };
    struct row_reader *reader = reader_for(&setup, bytes_of("b;a\r\n1;2\r\n"));
    assert_text(next_row(reader).raw, "b;a\r\n");
    row_reader_jump_to(reader, 10, 3);
    buffer_append_text(row_reader_inbox(reader), "3;4\r\nx;6\r\n");
    struct row row = next_row(reader);
    assert_int_equal(row.values[0].integer, 4);
    assert_int_equal(row.origin.offset, 10);
    assert_contains(next_row(reader).fault->reason, "line 4: ");
    row_reader_free(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_split_on_their_marker_alone),
        cmocka_unit_test(without_a_size_a_block_is_the_whole_input),
        cmocka_unit_test(records_longer_than_a_step_arrive_whole),
        cmocka_unit_test(members_follow_each_other_and_damage_is_a_failure),
        cmocka_unit_test(a_flushed_row_can_be_read_at_once),
        cmocka_unit_test(an_endless_compressed_line_is_not_held),
        cmocka_unit_test(a_character_that_an_encoding_lacks_costs_one_row),
        cmocka_unit_test(reading_resumes_behind_the_header),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
