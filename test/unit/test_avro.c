/* The avro format: bytes from the specification, bad schemas and data, round trips, and damage. */
#include "codec/avro/avro.h"
#include "codec/avro/container.h"
#include "codec/avro/plan.h"
#include "codec/json/value_text.h"
#include "codec/scalar/calendar.h"
#include "codec/scalar/decimal.h"
#include "test/unit/random_rows.h"
#include "test/unit/streaming.h"

/* Schemas here are written with single quotes. */
static const char *requoted(const char *text)
{
    char *copy = arena_copy(&test_arena, bytes_of(text));
    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    return copy;
}

static struct row decoded(struct decoder *decoder, struct bytes datum, struct arena *arena)
{
    char *message = arena_calloc(arena, AVRO_PREFIX_SIZE + datum.size, 1);
    if (datum.size)
        memcpy(message + AVRO_PREFIX_SIZE, datum.data, datum.size);
    struct row row;
    struct error err;
    struct bytes input = { message, AVRO_PREFIX_SIZE + datum.size };
    assert_int_equal(decode_row(decoder, input, INPUT_IS_MESSAGE, arena, &row, &err), DECODE_ROW);
    return row;
}

/* The first column as JSON, or why the schema or the datum is refused. */
static const char *reading(const char *document, const char *hex)
{
    struct error err;
    struct decoder *decoder = avro_message_decoder_new(requoted(document), NULL, 0, &err);
    if (!decoder)
        return arena_copy(&test_arena, bytes_of(err.text));
    struct row row = decoded(decoder, from_hex(hex), &test_arena);
    struct buffer text = { 0 };
    if (row.kind == ROW_BAD)
        buffer_append_text(&text, row.fault->reason);
    else
        assert_true(value_to_json(decoder->schema->tuple->fields[0].type, row.values, &text, &err));
    const char *result = arena_copy(&test_arena, buffer_bytes(&text));
    buffer_free(&text);
    decoder_release(decoder);
    return result;
}

/* These bytes are read as that JSON, and written again by the same schema. */
static void assert_both_ways(const char *document, const char *hex, const char *json)
{
    assert_string_equal(reading(document, hex), requoted(json));
    struct error err;
    struct buffer out = { 0 };
    struct format_options options = { .message = true, .avro.schema = requoted(document) };
    struct decoder *decoder = avro_message_decoder_new(options.avro.schema, NULL, 0, &err);
    struct encoder *encoder = encoder_new(&format_avro, decoder->schema, &options, &err);
    assert_true(encode_row(encoder, decoded(decoder, from_hex(hex), &test_arena).values, &out, &err));
    assert_same_bytes(buffer_bytes(&out), from_hex(hex));
    buffer_free(&out);
    encoder_free(encoder);
    decoder_release(decoder);
}

#define LONGS "{'type':'array','items':'long'}"
#define NULLS "{'type':'array','items':'null'}"
#define FIXED(size, more) "{'type':'fixed','name':'F','size':" #size "," more "}"
#define DECIMAL(digits, scale) "{'type':'bytes','logicalType':'decimal','precision':" #digits ",'scale':" #scale "}"

static void values_have_the_specified_bytes(void **state)
{
    assert_both_ways("'long'", "7f", "-64");
    assert_both_ways("'long'", "8001", "64");
    assert_both_ways("'long'", "ffffffffffffffffff01", "-9223372036854775808");
    assert_both_ways("'string'", "06 666f6f", "'foo'");
    assert_both_ways(LONGS, "04 06 36 00", "[3,27]");
    assert_both_ways("['null','string']", "02 02 61", "'a'");
    assert_both_ways("['string','null']", "02", "null");
    assert_both_ways("['null']", "00", "null");
    assert_both_ways("['int','null','boolean']", "04 01", "{'int':null,'boolean':true}");
    assert_both_ways(DECIMAL(4, 2), "02 80", "'-1.28'");
    assert_both_ways(DECIMAL(4, 2), "04 0080", "'1.28'");
    assert_both_ways(FIXED(1, "'logicalType':'decimal','precision':2,'scale':3"), "80", "'gA=='");
    assert_both_ways("{'type':'bytes','logicalType':'big-decimal'}", "06 02 85 04", "'-1.23'");
    assert_both_ways(FIXED(16, "'logicalType':'uuid'"), "123e4567e89b12d3a456426614174000",
                     "'123e4567-e89b-12d3-a456-426614174000'");
    assert_both_ways(FIXED(12, "'logicalType':'duration'"), "01000000 02000000 ffffffff",
                     "{'months':1,'days':2,'milliseconds':4294967295}");
}

static void collections_may_come_in_blocks_with_sizes(void **state)
{
    assert_string_equal(reading(LONGS, "03 04 02 04  02 06  01 02 08  00"), "[1,2,3,4]");
    assert_string_equal(reading("{'type':'map','values':'int'}", "01 06 02 61 02  00"), "{\"a\":1}");
    assert_string_equal(reading(NULLS, "04 00"), "[null,null]");
}

static void a_decimal_of_over_38_digits_fits_if_the_rest_are_zeros(void **state)
{
    assert_string_equal(reading(DECIMAL(77, 38), "22 1d6329f1c35ca4bfabb9f5610000000000"),
                        "\"100.00000000000000000000000000000000000\"");
    assert_contains(reading(DECIMAL(77, 38), "22 1d6329f1c35ca4bfabb9f5610000000001"), "more than 38 digits");
}

static void bad_data_is_refused_with_its_cause(void **state)
{
    static const char *const cases[][3] = {
        { "'long'", "ffffffffffffffffff02", "more than 64 bits" },
        { "'long'", "", "the data ends" },
        { "'int'", "8080808010", "found 2147483648" },
        { "'boolean'", "02", "expected 0 or 1" },
        { "'string'", "01", "expected -1 bytes" },
        { "'string'", "feffffffffffffffff01 61", "bytes, found 1" },
        { "['null','int']", "04", "branch from 0 to 1, found 2" },
        { "{'type':'enum','name':'E','symbols':['a']}", "02", "expected 0 to 0 for the enum" },
        { "{'type':'int','logicalType':'time-millis'}", "01", "found -1" },
        { "{'type':'int','wavegate.type':'uint8'}", "8004", "found 256" },
        { "{'type':'string','wavegate.type':'ustring'}", "02 ff", "expected UTF-8" },
        { "{'type':'string','wavegate.type':'rstring[1]'}", "04 6161", "its bound is 1" },
        { "{'type':'map','values':'null'}", "04 00 00 00", "key" },
        { DECIMAL(2, 0), "02 64", "does not fit decimal(2,0)" },
        { LONGS, "feffffffffffffff7f 00", "members, found only 1 bytes" },
        { LONGS, "ffffffffffffffffff01 00 00", "members, found only 1 bytes" },
        { NULLS, "feffffffffffffff7f 00", "values that take no bytes" },
        { "{'type':'array','items':" NULLS "}", "04 80f104 00 80f104 00 00", "values that take no bytes" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(reading(cases[i][0], cases[i][1]), cases[i][2]);
}

static void a_bad_schema_is_refused_with_its_cause(void **state)
{
    static const char *const cases[][2] = {
        { "{", "not JSON" },
        { "7", "expected a type's name" },
        { "'Missing'", "\"Missing\" is not defined" },
        { "[]", "no branches" },
        { "['null',['int']]", "another union" },
        { "{'type':'fixed','name':'F','size':-1}", "\"size\"" },
        { "{'type':'enum','name':'E','symbols':[1]}", "\"symbols\"" },
        { "{'type':'record','fields':[]}", "\"name\"" },
        { "{'type':'record','name':'a.R','fields':[{'name':'f','type':['null','R']}]}",
          "field f: the type R is recursive" },
        { "{'type':'record','name':'R','fields':[{'name':'f','type':'int'},{'name':'f','type':'int'}]}",
          "two columns" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(reading(cases[i][0], ""), cases[i][1]);
}

static void a_schema_cannot_be_too_deep_or_multiply_itself(void **state)
{
    const char *deep = "'int'", *doubling = "{'type':'fixed','name':'R0','size':0}";
    for (int level = 1; level <= TYPE_MAX_DEPTH; level++) {
        if (level == TYPE_MAX_DEPTH)
            assert_string_equal(reading(deep, "00"), "[]");
        deep = arena_format(&test_arena, "{'type':'array','items':%s}", deep);
    }
    assert_contains(reading(deep, "00"), "nested deeper than 64");
    for (int level = 1; level < 60; level++)
        doubling = arena_format(
            &test_arena, "{'type':'record','name':'R%d','fields':[{'name':'a','type':%s},{'name':'b','type':'R%d'}]}",
            level, doubling, level - 1);
    assert_contains(reading(doubling, ""), "the schema is larger than");
}

static void a_value_that_avro_cannot_hold_is_refused(void **state)
{
    struct stream_setup setup = { &format_avro, "tuple<time t>", .options.message = true };
    assert_write_mentions(&setup, "{\"t\":\"01:00:00.0000001\"}\n", "<t: the Avro field holds whole microseconds");
    setup.schema = "tuple<datetime t>";
    assert_write_mentions(&setup, "{\"t\":\"2263-01-01T00:00:00\"}\n", "<t: in nanoseconds Avro holds only");
}

/* Whether the value has, or might have, no exact form in Avro. */
static bool is_doubtful(const struct type *type, const struct value *value)
{
    if (value_is_null(value))
        return false;
    for (size_t i = 0; type_is_composite(type) && i < type_item_count(type, value); i++)
        if (is_doubtful(type_of_item(type, i), &value->items[i]))
            return true;
    if (type->kind == TYPE_TIMESTAMP || type->kind == TYPE_DATETIME)
        return value->seconds < INT64_MIN / NANOS_PER_SECOND || value->seconds >= INT64_MAX / NANOS_PER_SECOND;
    return type->kind == TYPE_TIME && (value->nanos % 1000 || value->seconds == SECONDS_PER_DAY);
}

/* Avro's decimal has no negative zero. */
static void drop_signs_of_zeros(const struct type *type, const struct value *value)
{
    if (value_is_null(value))
        return;
    for (size_t i = 0; type_is_composite(type) && i < type_item_count(type, value); i++)
        drop_signs_of_zeros(type_of_item(type, i), &value->items[i]);
    if (type->precision && !value->decimal->coefficient)
        ((struct decimal *)value->decimal)->negative = false;
}

static bool makes_round_trip(struct random_rows *random, struct encoder *encoder, struct decoder *decoder,
                             struct arena *arena)
{
    const struct schema *schema = encoder->schema;
    struct value tuple = { .items = random_row(random, schema, arena), .size = schema->tuple->count };
    struct buffer out = { 0 };
    struct error err;
    bool is_written = encode_row(encoder, tuple.items, &out, &err);
    if (is_written) {
        struct row row = decoded(decoder, buffer_bytes(&out), arena);
        drop_signs_of_zeros(schema->tuple, &tuple);
        if (row.kind != ROW_DATA || !rows_identical(schema, tuple.items, row.values))
            fail_msg("%s: %s", schema->text, row.kind == ROW_BAD ? row.fault->reason : "a value changed");
    } else if (random->json_only && !is_doubtful(schema->tuple, &tuple)) {
        fail_msg("%s: %s", schema->text, err.text);
    }
    for (size_t at = 0; at < out.size && at < 100; at++) {
        assert_int_equal(decoded(decoder, (struct bytes){ out.data, at }, arena).kind, ROW_BAD);
        char sound = out.data[at];
        out.data[at] = (char)random_bits(random);
        assert_true(row_counts((struct row[]){ decoded(decoder, buffer_bytes(&out), arena) }));
        out.data[at] = sound;
    }
    buffer_free(&out);
    return is_written;
}

static void random_schemas_and_rows_come_back_the_same(void **state)
{
    struct random_rows random = { .seed = 1 };
    size_t written = 0;
    for (int round = 0; round < 1000; round++) {
        random.json_only = round % 4 != 0;
        random.excluded_kinds = random.json_only ? 0 : KIND_BIT(TYPE_TIMESTAMP); /* for its machine id */
        struct schema *schema = random_schema(&random);
        struct error err;
        struct encoder *encoder = encoder_new(&format_avro, schema, &(struct format_options){ .message = true }, &err);
        assert_non_null(encoder);
        struct decoder *decoder = avro_message_decoder_new(avro_encoder_schema(encoder), NULL, 0, &err);
        assert_non_null(decoder);
        assert_string_equal(decoder->schema->text, schema->text);
        struct arena arena = { 0 };
        for (int row = 0; row < 5; row++)
            written += makes_round_trip(&random, encoder, decoder, &arena);
        arena_free(&arena);
        decoder_release(decoder);
        encoder_free(encoder);
        schema_release(schema);
    }
    assert_in_range(written, 2500, 5000);
}

#define FILE_ROWS "[1,[\"a\",null]]\n[-2,[]]\n"

static void a_file_survives_damage_at_each_offset(void **state)
{
    for (enum avro_codec codec = AVRO_UNCOMPRESSED; avro_codec_names[codec]; codec++) {
        struct stream_setup setup = { &format_avro, "tuple<int64 id, list<optional<rstring>> tags>",
                                      .options.avro.codec = codec, .packing.is_avro_container = true };
        struct bytes header = written_from(&setup, "");
        struct bytes file = written_from(&setup, "{\"id\":1,\"tags\":[\"a\",null]}\n{\"id\":-2,\"tags\":[]}\n");
        assert_string_equal(transcript_of(&setup, file), FILE_ROWS);
        for (size_t at = codec ? header.size : 1; at < file.size; at++) {
            const char *cut = transcript_of(&setup, (struct bytes){ file.data, at });
            assert_true(at == header.size ? !*cut : strncmp(cut, "failed: ", strlen("failed: ")) == 0);
            char *damaged = arena_copy(&test_arena, file);
            damaged[at] ^= 0x11;
            const char *transcript = transcript_of(&setup, (struct bytes){ damaged, file.size });
            if (at >= file.size - AVRO_SYNC_SIZE)
                assert_contains(transcript, "sync marker");
            if (codec == AVRO_SNAPPY)
                assert_contains(transcript, "failed: ");
        }
    }
}

static void a_block_cannot_claim_more_than_it_holds(void **state)
{
    static const char *const cases[][3] = {
        { "'null'", "feffffffffffffff7f 00", "0 bytes cannot hold" },
        { "'int'", "01 00", "cannot hold -1 rows" },
        { "'int'", "02 04 0000", "1 bytes are left" },
        { "'int'", "02 feffffffffffffff7f", "at most 128MiB" },
    };
    struct stream_setup setup = { &format_avro, "tuple<optional<blob> other>", .packing.is_avro_container = true };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer file = { 0 };
        char sync[AVRO_SYNC_SIZE];
        avro_write_header(&(struct avro_container_writer){ requoted(cases[i][0]) }, &file);
        memcpy(sync, file.data + file.size - sizeof sync, sizeof sync);
        struct bytes block = from_hex(cases[i][1]);
        buffer_append(&file, block.data, block.size);
        buffer_append(&file, sync, sizeof sync);
        assert_contains(transcript_of(&setup, buffer_bytes(&file)), cases[i][2]);
        buffer_free(&file);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_have_the_specified_bytes),
        cmocka_unit_test(collections_may_come_in_blocks_with_sizes),
        cmocka_unit_test(a_decimal_of_over_38_digits_fits_if_the_rest_are_zeros),
        cmocka_unit_test(bad_data_is_refused_with_its_cause),
        cmocka_unit_test(a_bad_schema_is_refused_with_its_cause),
        cmocka_unit_test(a_schema_cannot_be_too_deep_or_multiply_itself),
        cmocka_unit_test(a_value_that_avro_cannot_hold_is_refused),
        cmocka_unit_test(random_schemas_and_rows_come_back_the_same),
        cmocka_unit_test(a_file_survives_damage_at_each_offset),
        cmocka_unit_test(a_block_cannot_claim_more_than_it_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
