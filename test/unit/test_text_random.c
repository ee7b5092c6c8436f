/* Random rows through each text format and back, and damaged text through each reader. */
#include "test/unit/random_rows.h"
#include "test/unit/streaming.h"

enum { SCHEMAS = 400, ROWS = 8 };

struct tally {
    size_t kept, refused;
};

static void read_back(struct decoder *decoder, struct bytes record, const struct value *values, struct arena *arena)
{
    static const enum input_end ends[] = { INPUT_ENDS, INPUT_IS_MESSAGE };
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        struct row row;
        struct error err;
        assert_int_equal(decode_row(decoder, exact_copy(record, arena), ends[i], arena, &row, &err), DECODE_ROW);
        if (row.kind != ROW_DATA || row.raw.size != record.size || !rows_identical(decoder->schema, row.values, values))
            fail_msg("%s: %.*s%s", decoder->schema->text, (int)record.size, record.data,
                     row.kind == ROW_BAD ? row.fault->reason : "");
    }
}

static void read_damaged(struct decoder *decoder, struct bytes record, struct random_rows *random, struct arena *arena)
{
    static const char telling[] = "\"'\\,\n\r[{(\1\2\xff";
    char *copy = arena_copy(arena, record);
    copy[random_below(random, record.size)] = telling[random_below(random, sizeof telling)];
    struct bytes rest = exact_copy((struct bytes){ copy, 1 + random_below(random, record.size) }, arena);
    for (struct row row; rest.size; rest = bytes_after(rest, row.raw.size)) {
        struct error err;
        assert_int_equal(decode_row(decoder, rest, INPUT_ENDS, arena, &row, &err), DECODE_ROW);
        assert_in_range(row.raw.size, 1, rest.size);
    }
}

static void try_rows(struct encoder *encoder, struct decoder *decoder, struct random_rows *random, struct tally *tally)
{
    struct arena arena = { 0 };
    struct buffer record = { 0 };
    for (int i = 0; i < ROWS; i++, record.size = 0) {
        const struct value *values = random_row(random, encoder->schema, &arena);
        struct error err;
        if (!encode_row(encoder, values, &record, &err)) {
            tally->refused++;
            continue;
        }
        tally->kept++;
        read_back(decoder, buffer_bytes(&record), values, &arena);
        read_damaged(decoder, buffer_bytes(&record), random, &arena);
    }
    buffer_free(&record);
    arena_free(&arena);
}

static struct tally try_schemas(const struct format *format, struct format_options options, struct random_rows random)
{
    struct tally tally = { 0 };
    for (int i = 0; i < SCHEMAS; i++) {
        struct schema *schema = random_schema(&random);
        struct error err;
        struct encoder *encoder = encoder_new(format, schema, &options, &err);
        struct decoder *decoder = decoder_new(format, schema, &options, &err);
        assert_int_equal(!encoder, !decoder);
        if (encoder && decoder)
            try_rows(encoder, decoder, &random, &tally);
        encoder_free(encoder);
        decoder_release(decoder);
        schema_release(schema);
    }
    return tally;
}

static void spl_text_keeps_every_value(void **state)
{
    struct random_rows random = { 1, .spl_only = true, .finite_only = true };
    assert_true(try_schemas(&format_spl_csv, (struct format_options){ 0 }, random).refused < SCHEMAS / 10);
    random = (struct random_rows){ 2, .spl_only = true, .json_only = true, .excluded_kinds = KIND_BIT(TYPE_BLOB) };
    assert_int_equal(try_schemas(&format_spl_txt, (struct format_options){ .delay_field = true }, random).kept,
                     SCHEMAS * ROWS);
    assert_true(
        try_schemas(&format_spl_csv, (struct format_options){ .separator = '\t', .unquoted_strings = true }, random)
            .kept > SCHEMAS * ROWS / 2);
}

static void csv_keeps_every_value(void **state)
{
    struct random_rows random = { 3, .json_only = true };
    assert_int_equal(try_schemas(&format_csv, (struct format_options){ .no_header = true }, random).kept,
                     SCHEMAS * ROWS);
    random.seed = 4;
    assert_int_equal(
        try_schemas(&format_csv, (struct format_options){ .no_header = true, .separator = '\t' }, random).kept,
        SCHEMAS * ROWS);
}

static void hive_text_keeps_every_value_that_it_takes(void **state)
{
    struct random_rows random = { 5, .json_only = true };
    assert_true(try_schemas(&format_hive_text, (struct format_options){ 0 }, random).kept > SCHEMAS * ROWS / 3);
    random.seed = 6;
    assert_true(try_schemas(&format_hive_text, (struct format_options){ .separator = ',' }, random).kept >
                SCHEMAS * ROWS / 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spl_text_keeps_every_value),
        cmocka_unit_test(csv_keeps_every_value),
        cmocka_unit_test(hive_text_keeps_every_value_that_it_takes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
