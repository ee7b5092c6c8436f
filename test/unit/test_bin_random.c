/* Properties of `bin` on seeded random schemas and rows. */
#include "codec/bin/scan.h"
#include "test/unit/checks.h"
#include "test/unit/random_rows.h"

struct sample {
    struct random_rows random;
    struct decoder *decoder;
    struct encoder *encoder;
    const struct value *values;
    struct bytes record; /* in a block of just its size, so that ASan sees any read beyond it */
    struct arena arena;
};

static void for_each_sample(uint64_t schemas, void (*check)(struct sample *sample))
{
    for (uint64_t seed = 0; seed < schemas; seed++) {
        struct sample sample = { .random = { .seed = seed } };
        struct format_options options = { .punctuations = seed & 1, .delay_field = seed & 2 };
        struct schema *schema = random_schema(&sample.random);
        struct error err;
        sample.decoder = decoder_new(&format_spl_bin, schema, &options, &err);
        sample.encoder = encoder_new(&format_spl_bin, schema, &options, &err);
        for (int i = 0; i < 3; i++) {
            struct buffer out = { 0 };
            sample.values = random_row(&sample.random, schema, &sample.arena);
            assert_true(encode_row(sample.encoder, sample.values, &out, &err));
            sample.record =
                (struct bytes){ memcpy(arena_alloc(&sample.arena, out.size), out.data, out.size), out.size };
            check(&sample);
            buffer_free(&out);
        }
        arena_free(&sample.arena);
        decoder_release(sample.decoder);
        encoder_free(sample.encoder);
        schema_release(schema);
    }
}

static const struct value *decode_whole(struct sample *sample, struct bytes record)
{
    struct row row;
    struct error err;
    assert_int_equal(decode_row(sample->decoder, record, INPUT_IS_MESSAGE, &sample->arena, &row, &err), DECODE_ROW);
    assert_int_equal(row.kind, ROW_DATA);
    return row.values;
}

static void check_round_trip(struct sample *sample)
{
    assert_true(rows_identical(sample->decoder->schema, decode_whole(sample, sample->record), sample->values));
}

static void rows_read_back_bit_for_bit(void **state)
{
    for_each_sample(3000, check_round_trip);
}

static void check_wanted_columns(struct sample *sample)
{
    const struct type *tuple = sample->decoder->schema->tuple;
    bool *wanted = arena_alloc(&sample->arena, tuple->count);
    for (uint32_t i = 0; i < tuple->count; i++)
        wanted[i] = random_below(&sample->random, 2);
    sample->decoder->wanted = wanted;
    const struct value *found = decode_whole(sample, sample->record);
    for (uint32_t i = 0; i < tuple->count; i++)
        assert_true(!wanted[i] || values_identical(tuple->fields[i].type, &found[i], &sample->values[i]));
}

static void unwanted_columns_do_not_disturb_the_others(void **state)
{
    for_each_sample(1000, check_wanted_columns);
}

static void check_cuts(struct sample *sample)
{
    for (size_t size = 1; size < sample->record.size; size++) {
        char *copy = memcpy(xcalloc(size, 1), sample->record.data, size);
        struct bin_extent extent;
        struct row row;
        struct error err;
        assert_true(bin_scan(sample->decoder, (struct bytes){ copy, size }, SIZE_MAX, &extent, &err));
        assert_int_equal(extent.records, 0);
        assert_in_range(extent.needed, size + 1, sample->record.size);
        assert_int_equal(
            decode_row(sample->decoder, (struct bytes){ copy, size }, INPUT_ENDS, &sample->arena, &row, &err),
            DECODE_ROW);
        assert_int_equal(row.kind, ROW_BAD);
        free(copy);
    }
}

static void a_record_cut_anywhere_asks_for_no_more_than_it_lacks(void **state)
{
    for_each_sample(200, check_cuts);
}

/* Whatever the bytes, scan and decode agree, and a row that passes as good can be written and read again. */
static void check_damaged(struct sample *sample)
{
    struct bin_extent extent;
    struct row row;
    struct error err;
    struct sample again = { .decoder = sample->decoder };
    bool sound = bin_scan(sample->decoder, sample->record, 1, &extent, &err);
    enum decode_result result = decode_row(sample->decoder, sample->record, INPUT_CONTINUES, &again.arena, &row, &err);
    assert_int_equal(result == DECODE_CORRUPT, !sound);
    assert_int_equal(result == DECODE_ROW ? row.raw.size : 0, extent.size);
    if (result == DECODE_ROW && row.kind == ROW_DATA) {
        struct buffer out = { 0 };
        if (encode_row(sample->encoder, row.values, &out, &err))
            assert_true(rows_identical(sample->decoder->schema, decode_whole(&again, buffer_bytes(&out)), row.values));
        else
            assert_contains(err.text, "xml");
        buffer_free(&out);
    }
    arena_free(&again.arena);
}

static void check_damage_at_each_offset(struct sample *sample)
{
    char *bytes = (char *)sample->record.data;
    for (size_t at = 0; at < sample->record.size && sample->record.size < 1000; at++) {
        char original = bytes[at];
        const char damage[] = { (char)(original ^ 1), (char)0x80, (char)random_bits(&sample->random) };
        for (size_t i = 0; i < COUNT_OF(damage); i++) {
            bytes[at] = damage[i];
            check_damaged(sample);
        }
        bytes[at] = original;
    }
}

static void damage_at_any_offset_is_contained(void **state)
{
    for_each_sample(150, check_damage_at_each_offset);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_read_back_bit_for_bit),
        cmocka_unit_test(unwanted_columns_do_not_disturb_the_others),
        cmocka_unit_test(a_record_cut_anywhere_asks_for_no_more_than_it_lacks),
        cmocka_unit_test(damage_at_any_offset_is_contained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
