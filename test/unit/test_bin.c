/* The bytes of each type, and what happens to bad ones. */
#include "codec/bin/scan.h"
#include "test/unit/checks.h"

static const struct format_options plain = { 0 };
static const struct format_options marked = { .punctuations = true };

static struct schema *one_column(const char *type)
{
    return schema_from(arena_format(&test_arena, "tuple<%s v>", type));
}

struct outcome {
    enum decode_result result;
    struct row row;
    struct error err;
};

static struct outcome decode_hex(struct schema *schema, struct format_options options, const char *hex,
                                 enum input_end end)
{
    struct outcome outcome = { 0 };
    struct decoder *decoder = decoder_new(&format_spl_bin, schema, &options, &outcome.err);
    outcome.result = decode_row(decoder, from_hex(hex), end, &test_arena, &outcome.row, &outcome.err);
    decoder_release(decoder);
    return outcome;
}

static struct value decoded_value(struct schema *schema, const char *hex)
{
    struct outcome outcome = decode_hex(schema, plain, hex, INPUT_IS_MESSAGE);
    if (outcome.row.kind != ROW_DATA)
        fail_msg("%s: %s", hex, outcome.row.fault->reason);
    return outcome.row.values[0];
}

static void assert_bad_row(struct outcome outcome, size_t size, const char *reason)
{
    assert_int_equal(outcome.result, DECODE_ROW);
    assert_int_equal(outcome.row.kind, ROW_BAD);
    assert_int_equal(outcome.row.raw.size, size);
    assert_contains(outcome.row.fault->reason, reason);
}

/* Empty on failure. */
static struct bytes encoded(struct schema *schema, struct format_options options, struct value value, struct error *err)
{
    struct encoder *encoder = encoder_new(&format_spl_bin, schema, &options, err);
    struct buffer out = { 0 };
    bool written = encode_row(encoder, &value, &out, err);
    assert_int_equal(written, out.size > 0);
    struct bytes copy = { arena_copy(&test_arena, buffer_bytes(&out)), out.size };
    buffer_free(&out);
    encoder_free(encoder);
    return copy;
}

static void each_type_has_its_bytes(void **state)
{
    static const char *const cases[][3] = {
        { "boolean", "01", "true" },
        { "int8", "80", "-128" },
        { "int16", "fffe", "-2" },
        { "uint16", "fffe", "65534" },
        { "int32", "80000001", "-2147483647" },
        { "uint64", "fffffffffffffffe", "18446744073709551614" },
        { "float32", "3fc00000", "1.5" },
        { "complex64", "3ff8000000000000 8000000000000000", "[1.5,-0.0]" },
        { "decimal32", "d0003022", "\"1.50\"" },
        { "decimal32", "fffcf377", "\"9.999999E+96\"" },
        { "decimal32", "a300007e", "\"sNaN123\"" },
        { "decimal64", "d0030000000030a2", "\"-7.50\"" },
        { "decimal64", "00000000000000f8", "\"-Infinity\"" },
        { "decimal128", "3435827771123c6fe5281e9c4b130826", "\"1234567890123456789012345678901234\"" },
        { "timestamp", "ffffffffffffffff 1dcd6500 00000000", "\"1969-12-31T23:59:59.500000000Z\"" },
        { "enum{a,b}", "00000001", "\"b\"" },
        { "rstring", "02 c3a9", "\"é\"" },
        { "rstring[3]", "01 61000000", "\"a\"" },
        { "ustring", "03 00e9 d83d de00", "\"é😀\"" },
        { "blob", "0000000000000002 00ff", "\"AP8=\"" },
        { "xml", "01 04 3c612f3e", "\"<a/>\"" },
        { "list<rstring>[3]", "01 0161 00 00", "[\"a\"]" },
        { "list<tuple<xml x,map<int8,decimal32>[1] m>>[1]", "00 0100 00 00 00005022 00", "[]" },
        { "set<int8>[3]", "02 050600 010100", "[5,6]" },
        { "map<rstring,optional<int8>>", "02 0161 00 0162 0107", "{\"a\":null,\"b\":7}" },
        { "optional<map<int8,rstring>[2]>", "01 01 07 0161 00 00 0100", "[[7,\"a\"]]" },
        /* Our own, which journals hold. */
        { "date", "ffffffffffffffff", "\"1969-12-31\"" },
        { "time", "0000000000000e10 1dcd6500", "\"01:00:00.5\"" },
        { "datetime", "0000000000015181 00000000", "\"1970-01-02T00:00:01\"" },
        { "decimal(5,2)", "01 fffffffe 0000000000000000 0000000000000096", "\"-1.50\"" },
        { "decimal", "02 00000000 0000000000000000 0000000000000000", "\"Infinity\"" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct schema *schema = one_column(cases[i][0]);
        struct value value = decoded_value(schema, cases[i][1]);
        struct error err;
        assert_json(schema->tuple->fields[0].type, &value, cases[i][2]);
        assert_same_bytes(encoded(schema, plain, value, &err), from_hex(cases[i][1]));
    }
}

static void what_a_source_tolerates_is_read_and_written_clean(void **state)
{
    static const char *const cases[][3] = {
        { "rstring", "ff00000001 61", "01 61" },
        { "optional<boolean>", "07 09", "01 01" },
        { "xml", "ab 00", "01 00" },
        { "decimal32", "ff035022", "ff005022" },
        { "rstring[2]", "01 6100ab", "01 610000" },
        { "list<enum{a}>[2]", "01 00000000 abababab", "01 00000000 00000000" },
        { "list<list<int8>[1]>[2]", "00 abab abab", "00 0000 0000" },
        { "set<rstring>[3]", "01 02abab 0161 00 000100", "01 0161 00 00 010000" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct schema *schema = one_column(cases[i][0]);
        struct error err;
        assert_same_bytes(encoded(schema, plain, decoded_value(schema, cases[i][1]), &err), from_hex(cases[i][2]));
    }
}

static void a_bad_value_spoils_only_its_record(void **state)
{
    static const char *const cases[][3] = {
        { "enum{a,b}", "00000002", "from 0 to 1, found 2" },
        { "timestamp", "0000000000000000 3b9aca00 00000000", "found 1000000000" },
        { "time", "0000000000015181 00000000", "time of day" },
        { "rstring[2]", "03 616263", "has 3 bytes, and its bound is 2" },
        { "list<int8>[2]", "03 0102", "has 3 members, and its bound is 2" },
        { "set<int8>[2]", "01 0102 0101", "counts 1 members, and 2 of its slots" },
        { "set<int8>[2]", "02 0102 0001", "counts 2 members, and 1 of its slots" },
        { "set<int8>", "02 0101", "repeated member" },
        { "map<int8,enum{a}>[1]", "01 01 00000001 01", "enum position" },
        { "decimal", "08 00000000 0000000000000000 0000000000000000", "not those of a decimal" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *stream = arena_format(&test_arena, "00 %s 01", cases[i][1]);
        struct outcome outcome = decode_hex(one_column(cases[i][0]), marked, stream, INPUT_CONTINUES);
        assert_bad_row(outcome, from_hex(stream).size - 1, cases[i][2]);
        assert_string_equal(outcome.row.fault->column, "v");
    }
}

static void an_absurd_size_is_corrupt_at_once(void **state)
{
    static const char *const cases[][2] = {
        { "rstring", "80 01000000" },
        { "ustring", "80 00800000" },
        { "blob", "ffffffffffffffff" },
        { "list<rstring>", "80 ffffffff" },
        { "list<list<int64>>", "02 00 80 00200000" },
        { "optional<map<rstring[8000000],rstring[8000000]>>", "01 02" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct schema *schema = schema_from(arena_format(&test_arena, "tuple<rstring a,%s b,int8 c>", cases[i][0]));
        struct outcome outcome =
            decode_hex(schema, marked, arena_format(&test_arena, "00 0161 %s", cases[i][1]), INPUT_CONTINUES);
        assert_int_equal(outcome.result, DECODE_CORRUPT);
        assert_contains(outcome.err.text, "column b, at byte 3 of the record");
        assert_contains(outcome.err.text, "max_tuple_size is 16777216");
    }
}

static void nothing_is_allocated_for_bytes_that_have_not_come(void **state)
{
    struct error err;
    struct decoder *decoder = decoder_new(&format_spl_bin, one_column("list<int8>"), &plain, &err);
    struct bytes input = from_hex("80 00f00000 01");
    struct arena arena = { 0 };
    struct row row;
    struct bin_extent extent;
    assert_int_equal(decode_row(decoder, input, INPUT_CONTINUES, &arena, &row, &err), DECODE_SHORT);
    assert_int_equal(arena.size, 0);
    assert_true(bin_scan(decoder, input, SIZE_MAX, &extent, &err));
    assert_int_equal(extent.needed, 5 + 0xf00000);
    decoder_release(decoder);
}

static void reader_and_writer_have_the_same_limit(void **state)
{
    struct format_options options = { .punctuations = true, .max_tuple_size = 4 };
    struct schema *schema = one_column("rstring");
    struct error err;
    assert_int_equal(decode_hex(schema, options, "00 03616263", INPUT_CONTINUES).result, DECODE_ROW);
    assert_int_equal(decode_hex(schema, options, "00 0461626364", INPUT_CONTINUES).result, DECODE_CORRUPT);
    assert_int_equal(encoded(schema, options, value_of_bytes(bytes_of("abc")), &err).size, 5);
    assert_int_equal(encoded(schema, options, value_of_bytes(bytes_of("abcd")), &err).size, 0);
    assert_contains(err.text, "max_tuple_size is 4");
}

static void a_bound_that_can_never_fit_is_refused_at_planning(void **state)
{
    static const char *const types[] = { "rstring[16777216]", "optional<list<list<int8>[5000]>[5000]>",
                                         "list<map<int64,rstring[9999]>[2147483647]>" };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct error err;
        assert_null(decoder_new(&format_spl_bin, one_column(types[i]), &plain, &err));
        assert_null(encoder_new(&format_spl_bin, one_column(types[i]), &plain, &err));
        assert_contains(err.text, "max_tuple_size");
        assert_string_equal(err.column, "v");
    }
}

static void the_writer_refuses_what_would_harm_a_source(void **state)
{
    static const struct value two[2] = { 0 };
    const struct {
        const char *type;
        struct value value;
        const char *reason;
    } cases[] = {
        { "enum{a}", { .natural = 1 }, "enum position" },
        { "timestamp", { .nanos = 1000000000 }, "nanoseconds" },
        { "rstring[1]", { .data = "ab", .size = 2 }, "bound" },
        { "list<int8>[1]", { .items = two, .size = 2 }, "bound" },
        { "list<rstring[9000000]>", { .items = two, .size = 2 }, "max_tuple_size" },
        { "xml", { .data = "<a>", .size = 3 }, "not well formed" },
        { "decimal32", value_from(type_plain(TYPE_DECIMAL), "12345678"), "rounded" },
        { "int8", VALUE_NULL, "found null" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_int_equal(encoded(one_column(cases[i].type), marked, cases[i].value, &err).size, 0);
        assert_contains(err.text, cases[i].reason);
    }
}

static void half_a_tuple_or_a_wrong_message_is_a_bad_row(void **state)
{
    struct schema *schema = schema_from("tuple<int8 a,int16 b,int8 c>");
    struct outcome half = decode_hex(schema, marked, "00 01 02", INPUT_ENDS);
    assert_bad_row(half, 3, "expected at least 5 bytes, found 3");
    assert_string_equal(half.row.fault->column, "b");
    assert_bad_row(decode_hex(schema, marked, "", INPUT_IS_MESSAGE), 0, "cut off");
    assert_bad_row(decode_hex(schema, marked, "03", INPUT_IS_MESSAGE), 1, "found 03");
    assert_bad_row(decode_hex(schema, plain, "01 0203 04 05", INPUT_IS_MESSAGE), 5, "ends after 4");
}

static void a_scan_counts_records_up_to_an_unknown_tag(void **state)
{
    struct format_options options = { .punctuations = true, .delay_field = true };
    struct bytes input = from_hex("3ff0000000000000 00 02 0000000000000000 02 0000000000000000 01 0000000000000000 07");
    struct error err;
    struct decoder *decoder = decoder_new(&format_spl_bin, one_column("int8"), &options, &err);
    struct bin_extent extent;
    assert_true(bin_scan(decoder, input, 11, &extent, &err));
    assert_int_equal(extent.size, 19);
    assert_true(extent.ends_with_final);

    assert_false(bin_scan(decoder, input, SIZE_MAX, &extent, &err));
    assert_contains(err.text, "at byte 8 of the record: expected the tag 00, 01 or 02, found 07");
    assert_int_equal(extent.size, 28);
    assert_int_equal(extent.records, 3);
    assert_int_equal(extent.tuples, 1);
    assert_false(extent.ends_with_final);
    decoder_release(decoder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_type_has_its_bytes),
        cmocka_unit_test(what_a_source_tolerates_is_read_and_written_clean),
        cmocka_unit_test(a_bad_value_spoils_only_its_record),
        cmocka_unit_test(an_absurd_size_is_corrupt_at_once),
        cmocka_unit_test(nothing_is_allocated_for_bytes_that_have_not_come),
        cmocka_unit_test(reader_and_writer_have_the_same_limit),
        cmocka_unit_test(a_bound_that_can_never_fit_is_refused_at_planning),
        cmocka_unit_test(the_writer_refuses_what_would_harm_a_source),
        cmocka_unit_test(half_a_tuple_or_a_wrong_message_is_a_bad_row),
        cmocka_unit_test(a_scan_counts_records_up_to_an_unknown_tag),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
