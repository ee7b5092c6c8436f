/* Against bytes that IBM's TCPSink wrote. */
#include "codec/bin/scan.h"
#include "test/unit/checks.h"

/* What a stream holds, in the forms of expected.jsonl and marks.txt, and encoded again. */
struct transcript {
    struct decoder *decoder;
    struct encoder *json, *bin;
    struct buffer rows, marks, bytes;
    size_t tuples;
};

static struct transcript transcript_for(struct schema *schema, struct format_options options)
{
    struct error err;
    return (struct transcript){ decoder_new(&format_spl_bin, schema, &options, &err),
                                encoder_new(&format_json, schema, &(struct format_options){ 0 }, &err),
                                encoder_new(&format_spl_bin, schema, &options, &err) };
}

static struct transcript transcript_for_case(const char *name, bool punctuations)
{
    struct bytes parameters = golden_file("%s/params.txt", name);
    bool delay_field = parameters.data && strstr(parameters.data, "hasDelayField=true");
    return transcript_for(schema_from(golden_file("%s/schema.spl", name).data),
                          (struct format_options){ .punctuations = punctuations, .delay_field = delay_field });
}

static void transcript_free(struct transcript *transcript)
{
    decoder_release(transcript->decoder);
    encoder_free(transcript->json);
    encoder_free(transcript->bin);
    buffer_free(&transcript->rows);
    buffer_free(&transcript->marks);
    buffer_free(&transcript->bytes);
}

static void transcribe_row(struct transcript *transcript, const struct row *row)
{
    struct error err;
    if (row->kind == ROW_DATA) {
        transcript->tuples += encode_row(transcript->json, row->values, &transcript->rows, &err);
        assert_true(encode_row(transcript->bin, row->values, &transcript->bytes, &err));
        return;
    }
    assert_true(row->kind == ROW_WINDOW || row->kind == ROW_FINAL);
    buffer_printf(&transcript->marks, "%zu %s\n", transcript->tuples, row->kind == ROW_WINDOW ? "window" : "final");
    encode_punctuation(transcript->bin, row->kind, &transcript->bytes);
}

/* The data arrives one byte at a time, so each record is tried cut at every byte. */
static void transcribe(struct transcript *transcript, struct bytes data)
{
    size_t start = 0;
    for (size_t end = 1; end <= data.size; end++) {
        struct bytes arrived = { data.data + start, end - start };
        struct bin_extent extent;
        struct row row;
        struct error err;
        assert_true(bin_scan(transcript->decoder, arrived, SIZE_MAX, &extent, &err));
        enum decode_result result = decode_row(transcript->decoder, arrived, INPUT_CONTINUES, &test_arena, &row, &err);
        assert_int_equal(result, extent.records ? DECODE_ROW : DECODE_SHORT);
        if (result == DECODE_ROW) {
            assert_int_equal(row.raw.size, arrived.size);
            assert_int_equal(extent.size, arrived.size);
            transcribe_row(transcript, &row);
            start = end;
        }
    }
    assert_int_equal(start, data.size);
}

static void every_case_decodes_to_its_rows_and_marks(void **state)
{
    size_t count = 0;
    for (const char *const *name = golden_cases(); *name; name++, count++) {
        struct transcript found = transcript_for_case(*name, true);
        transcribe(&found, golden_file("%s/data.bin", *name));
        assert_same_bytes(buffer_bytes(&found.rows), golden_file("%s/expected.jsonl", *name));
        assert_same_bytes(buffer_bytes(&found.marks), golden_file("%s/marks.txt", *name));
        transcript_free(&found);
    }
    assert_in_range(count, 25, SIZE_MAX);
}

static void cases_without_punctuations_decode_to_the_same_rows(void **state)
{
    size_t count = 0;
    for (const char *const *name = golden_cases(); *name; name++) {
        struct bytes data = golden_file("%s/data.nomarks.bin", *name);
        if (!data.data)
            continue;
        struct transcript found = transcript_for_case(*name, false);
        transcribe(&found, data);
        assert_same_bytes(buffer_bytes(&found.rows), golden_file("%s/expected.jsonl", *name));
        transcript_free(&found);
        count++;
    }
    assert_in_range(count, 5, SIZE_MAX);
}

/* Hashed slots, what is left in unused ones, and delays are not kept. */
static bool is_rewritten(const char *name)
{
    return strstr("18-bounded-set-map 19-bounded-dirty 24-delay 25-all-types", name) != NULL;
}

static void every_case_encodes_again_to_the_same_bytes_or_rows(void **state)
{
    for (const char *const *name = golden_cases(); *name; name++) {
        struct bytes data = golden_file("%s/data.bin", *name);
        struct transcript first = transcript_for_case(*name, true);
        struct transcript second = transcript_for_case(*name, true);
        transcribe(&first, data);
        transcribe(&second, buffer_bytes(&first.bytes));
        assert_same_bytes(buffer_bytes(&second.rows), buffer_bytes(&first.rows));
        assert_same_bytes(buffer_bytes(&second.marks), buffer_bytes(&first.marks));
        assert_int_equal(first.bytes.size, data.size);
        if (!is_rewritten(*name))
            assert_same_bytes(buffer_bytes(&first.bytes), data);
        transcript_free(&first);
        transcript_free(&second);
    }
}

static void values_with_no_json_form_survive_in_bin(void **state)
{
    struct bytes data = golden_file("options/no-json-form.bin");
    struct transcript found = transcript_for(schema_from("tuple<rstring r,ustring u,timestamp t>"),
                                             (struct format_options){ .punctuations = true });
    transcribe(&found, data);
    assert_same_bytes(buffer_bytes(&found.bytes), data);
    assert_int_equal(found.rows.size, 0);
    transcript_free(&found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_case_decodes_to_its_rows_and_marks),
        cmocka_unit_test(cases_without_punctuations_decode_to_the_same_rows),
        cmocka_unit_test(every_case_encodes_again_to_the_same_bytes_or_rows),
        cmocka_unit_test(values_with_no_json_form_survive_in_bin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
