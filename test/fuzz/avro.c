/* Avro: container files as a row format, and a datum with the schema that wrote it. */
#include "codec/avro/avro.h"

#include "codec/avro/container.h"
#include "test/fuzz/rows.h"
#include "test/unit/random_rows.h"

enum { TUPLE_LIMIT = 16 * KIB, SEED_COUNT = 150, LARGEST_SEED = 1000 };

static const struct value *read_datum(struct decoder *decoder, struct bytes datum)
{
    struct buffer message = { 0 };
    struct error err;
    struct row row;
    avro_append_prefix(AVRO_MESSAGE_MARK, 1, &message);
    buffer_append(&message, datum.data, datum.size);
    expect(decode_row(decoder, fuzz_keep(&message), INPUT_IS_MESSAGE, &fuzz_arena, &row, &err) == DECODE_ROW);
    return row.kind == ROW_DATA ? row.values : NULL;
}

/* By the given Avro schema, or if that is NULL by the one derived from the rows' type. */
static void check_round_trip(struct schema *schema, const struct value *values, const char *document)
{
    struct error err;
    struct format_options options = { .message = true, .avro.schema = document };
    struct encoder *encoder = encoder_new(&format_avro, schema, &options, &err);
    struct buffer datum = { 0 };
    if (encoder && encode_row(encoder, values, &datum, &err)) {
        struct decoder *decoder = avro_message_decoder_new(avro_encoder_schema(encoder), schema, MIB, &err);
        expect(decoder);
        const struct value *again = read_datum(decoder, buffer_bytes(&datum));
        expect(again && rows_identical(schema, values, again));
        decoder_release(decoder);
    }
    buffer_free(&datum);
    encoder_free(encoder);
}

/* The input is a line with the Avro schema, and the datum. */
static void run_datum(const struct fuzz_target *target, struct bytes input)
{
    struct error err;
    const char *document = arena_copy(&fuzz_arena, fuzz_take_line(&input));
    struct decoder *decoder = avro_message_decoder_new(document, NULL, TUPLE_LIMIT, &err);
    const struct value *values = decoder ? read_datum(decoder, input) : NULL;
    if (values) {
        check_round_trip(decoder->schema, values, document);
        check_round_trip(decoder->schema, values, NULL);
    }
    decoder_release(decoder);
}

static void make_datum_seeds(const struct fuzz_target *target, seed_fn *take)
{
    struct random_rows random = { 1, .json_only = true };
    for (int i = 0; i < SEED_COUNT; i++) {
        struct error err;
        struct schema *schema = random_schema(&random);
        struct encoder *encoder = encoder_new(&format_avro, schema, &(struct format_options){ .message = true }, &err);
        struct buffer seed = { 0 };
        buffer_printf(&seed, "%s\n", encoder ? avro_encoder_schema(encoder) : "");
        if (encoder && encode_row(encoder, random_row(&random, schema, &fuzz_arena), &seed, &err) &&
            seed.size <= LARGEST_SEED)
            take(target, buffer_bytes(&seed));
        buffer_free(&seed);
        encoder_free(encoder);
        schema_release(schema);
    }
}

/* What only other writers' schemas have. */
static const char *const datum_seeds[] = {
    "\"bytes\"\nabc",
    "[\"null\",\"long\",{\"type\":\"string\",\"logicalType\":\"uuid\"}]\n\2\2",
    "{\"type\":\"record\",\"name\":\"a.r\",\"fields\":[{\"name\":\"f\",\"type\":{\"type\":\"fixed\",\"name\":\"d\","
    "\"size\":12,\"logicalType\":\"duration\"}},{\"name\":\"g\",\"type\":[\"a.d\",\"null\"]},{\"name\":\"h\",\"type\":"
    "{\"type\":\"long\",\"logicalType\":\"time-micros\"}}]}\ntwelve bytes\2\2",
    NULL,
};

const struct fuzz_target fuzz_avro = { "avro", "avro", run_rows, NULL, make_row_seeds };
const struct fuzz_target fuzz_avro_datum = { "avro_datum", "avro", run_datum, datum_seeds, make_datum_seeds };
