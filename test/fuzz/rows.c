#include "test/fuzz/rows.h"

#include <inttypes.h>
#include <sys/param.h>

#include "codec/json/value_text.h"
#include "codec/stream/row_reader.h"
#include "codec/stream/row_writer.h"
#include "codec/value_compare.h"
#include "test/unit/random_rows.h"

/* These keep each input quick, however far it expands. */
enum { MOST_ROWS = 64, USUAL_TUPLE_LIMIT = 16 * KIB, SMALL_TUPLE_LIMIT = 40 };

static const char option_letters[] = "pdusnt;,rbmwzalUf";

static bool has(struct bytes letters, char letter)
{
    return memchr(letters.data, letter, letters.size);
}

static const bool *every_other_column(const struct schema *schema)
{
    bool *wanted = arena_alloc(&fuzz_arena, schema->tuple->count);
    for (size_t i = 0; i < schema->tuple->count; i++)
        wanted[i] = i % 2;
    return wanted;
}

static struct stream_case case_of(const struct fuzz_target *target, struct bytes letters, struct schema *schema)
{
    return (struct stream_case){
        format_find(target->name),
        schema,
        { .punctuations = has(letters, 'p'),
          .delay_field = has(letters, 'd'),
          .unquoted_strings = has(letters, 'u'),
          .for_streams = has(letters, 's'),
          .no_header = has(letters, 'n'),
          .separator = (char)(has(letters, 't') ? '\t' : has(letters, ';') * ';'),
          .decimal_mark = (char)(has(letters, ',') * ','),
          .eol_marker = { (char)(has(letters, 'r') * '\r'), (char)(has(letters, 'r') * '\n') },
          .block_size = has(letters, 'b') ? 5 : 0,
          .max_tuple_size = has(letters, 'm') ? SMALL_TUPLE_LIMIT : USUAL_TUPLE_LIMIT,
          .avro.codec = has(letters, 'f') ? AVRO_DEFLATE : AVRO_UNCOMPRESSED },
        { .compression = has(letters, 'z') ? COMPRESSION_GZIP : COMPRESSION_NONE,
          .encoding = has(letters, 'U') ? "UTF-16" : (has(letters, 'l') ? "ISO-8859-1" : NULL),
          .detect_compression = has(letters, 'a'),
          .detect_encoding = has(letters, 'a'),
          .is_avro_container = format_find(target->name) == &format_avro },
        has(letters, 'w') ? every_other_column(schema) : NULL,
    };
}

/* The hash covers what JSON has no form for, and the JSON what the hash ignores: a scale, a zero's sign, an order. */
static void describe_values(const struct stream_case *stream, const struct value *values, struct buffer *out)
{
    const struct type *tuple = stream->schema->tuple;
    for (size_t i = 0; i < tuple->count; i++) {
        struct error err;
        if (stream->wanted && !stream->wanted[i])
            continue;
        uint64_t hash = value_hash(tuple->fields[i].type, &values[i], 0);
        bool is_json = value_to_json(tuple->fields[i].type, &values[i], out, &err);
        buffer_printf(out, "%s#%" PRIx64 " ", is_json ? "" : "?", hash);
    }
}

static struct bytes description_of(const struct stream_case *stream, const struct row *row)
{
    struct buffer text = { 0 };
    buffer_printf(&text, "kind %d ", row->kind);
    if (row->kind == ROW_DATA)
        describe_values(stream, row->values, &text);
    return fuzz_keep(&text);
}

static void check_round_trip(const struct stream_case *stream, const struct row *row)
{
    struct error err;
    struct format_options options = stream->options;
    options.no_header = true;
    options.decimal_mark = 0;
    options.block_size = 0;
    options.max_tuple_size = MIB;
    struct encoder *encoder = encoder_new(stream->format, stream->schema, &options, &err);
    options.decimal_mark = '.';
    struct decoder *decoder = decoder_new(stream->format, stream->schema, &options, &err);
    struct buffer record = { 0 };
    struct row again;
    if (encoder && decoder && encode_row(encoder, row->values, &record, &err)) {
        struct bytes written = fuzz_keep(&record);
        expect(decode_row(decoder, written, INPUT_IS_MESSAGE, &fuzz_arena, &again, &err) == DECODE_ROW);
        if (again.kind == ROW_BAD)
            fuzz_fail("%.*s does not read back: %s", (int)written.size, written.data, again.fault->reason);
        expect_same_bytes(description_of(stream, row), description_of(stream, &again), "a round trip changed a row");
    }
    buffer_free(&record);
    encoder_free(encoder);
    decoder_release(decoder);
}

struct reading {
    const struct stream_case *stream;
    size_t chunk_size;
    bool in_batches;
    const struct format_oracles *oracles; /* or NULL, to only list the rows */
    size_t row_count;
    struct buffer transcript;
};

static void take_row(struct reading *reading, const struct row *row)
{
    if (row->kind == ROW_SKIPPED || reading->row_count++ >= MOST_ROWS)
        return;
    struct bytes description = description_of(reading->stream, row);
    buffer_printf(&reading->transcript, "at %" PRIu64 ": %.*s\n", row->origin.offset, (int)description.size,
                  description.data);
    if (!reading->oracles || row->kind != ROW_DATA || reading->stream->wanted)
        return;
    check_round_trip(reading->stream, row);
    if (reading->oracles->check_row)
        reading->oracles->check_row(reading->stream, row);
}

static void feed(struct row_reader *reader, struct bytes *rest, size_t chunk_size)
{
    size_t size = MIN(chunk_size, rest->size);
    if (size)
        buffer_append(row_reader_inbox(reader), rest->data, size);
    else
        row_reader_end_input(reader);
    *rest = bytes_after(*rest, size);
}

static void read_rows(struct reading *reading, struct row_reader *reader)
{
    struct bytes rest = reading->stream->stream;
    struct batch batch = { 0 };
    struct error err;
    enum stream_result result;
    do {
        result = reading->in_batches ? row_reader_fill(reader, &batch, &err)
                                     : row_reader_next(reader, &batch.arena, batch_next_row(&batch), &err);
        batch.count += !reading->in_batches && result == STREAM_MORE;
        for (size_t i = 0; i < batch.count; i++)
            take_row(reading, &batch.rows[i]);
        batch_reset(&batch);
        if (result == STREAM_HUNGRY)
            feed(reader, &rest, reading->chunk_size);
    } while (result < STREAM_END && reading->row_count < MOST_ROWS);
    if (result == STREAM_FAILED && reading->row_count < MOST_ROWS)
        buffer_append_text(&reading->transcript, "failed\n");
    batch_free(&batch);
}

static struct bytes transcript_of(struct reading reading)
{
    const struct stream_case *stream = reading.stream;
    struct error err;
    struct decoder *decoder = decoder_new(stream->format, stream->schema, &stream->options, &err);
    struct row_reader *reader = decoder ? row_reader_new(decoder, &stream->packing, &err) : NULL;
    if (reader) {
        decoder->wanted = stream->wanted;
        read_rows(&reading, reader);
    }
    row_reader_free(reader);
    decoder_release(decoder);
    return fuzz_keep(&reading.transcript);
}

static void check_as_message(const struct stream_case *stream, const struct format_oracles *oracles)
{
    struct format_options options = stream->options;
    options.message = true;
    struct error err;
    struct decoder *decoder = decoder_new(stream->format, stream->schema, &options, &err);
    if (!decoder)
        return;
    struct row row = { 0 };
    struct reading reading = { stream, .oracles = oracles };
    if (!decoder->awaits_header) {
        expect(decode_row(decoder, stream->stream, INPUT_IS_MESSAGE, &fuzz_arena, &row, &err) == DECODE_ROW);
        take_row(&reading, &row);
    }
    buffer_free(&reading.transcript);
    decoder_release(decoder);
}

void fuzz_rows(const struct fuzz_target *target, struct bytes input, const struct format_oracles *oracles)
{
    struct error err;
    struct bytes letters = fuzz_take_line(&input);
    struct schema *schema = schema_parse(fuzz_take_line(&input), &err);
    if (!schema)
        return;
    struct stream_case stream = case_of(target, letters, schema);
    stream.stream = input;
    struct reading whole = { &stream, SIZE_MAX, .oracles = oracles };
    struct reading in_chunks = { &stream, 1 + input.size % 7, .in_batches = input.size % 2 };
    expect_same_bytes(transcript_of(whole), transcript_of(in_chunks), "chunking changed the rows");
    check_as_message(&stream, oracles);
    if (oracles->check_stream)
        oracles->check_stream(&stream);
    schema_release(schema);
}

void run_rows(const struct fuzz_target *target, struct bytes input)
{
    fuzz_rows(target, input, &(struct format_oracles){ 0 });
}

static bool write_random_rows(const struct stream_case *stream, struct random_rows *random, struct buffer *out)
{
    struct error err;
    struct row_writer *writer =
        row_writer_new(stream->format, stream->schema, &stream->options, &stream->packing, &err);
    size_t written = 0;
    if (writer && row_writer_begin(writer, out, &err)) {
        for (int i = 0; i < 2; i++) {
            written += row_writer_write(writer, random_row(random, stream->schema, &fuzz_arena), out, &err);
            row_writer_punctuate(writer, i ? ROW_FINAL : ROW_WINDOW, out);
        }
        row_writer_end_member(writer, out);
    }
    row_writer_free(writer);
    return written;
}

void make_row_seeds(const struct fuzz_target *target, seed_fn *take)
{
    enum { TRIES = 600, LARGEST_SEED = 500 };
    const char *own_schema = format_find(target->name)->own_schema;
    struct random_rows random = { 1, .json_only = true };
    for (size_t i = 0; i < (own_schema ? 2 * sizeof option_letters : TRIES); i++) {
        struct error err;
        struct bytes letter = { &option_letters[i / 2 % strlen(option_letters)], i % 2 };
        struct schema *schema = own_schema ? schema_parse(bytes_of(own_schema), &err) : random_schema(&random);
        struct stream_case stream = case_of(target, letter, schema);
        struct buffer seed = { 0 };
        buffer_printf(&seed, "%.*s\n%s\n", (int)letter.size, letter.data, schema->text);
        if (write_random_rows(&stream, &random, &seed) && seed.size <= LARGEST_SEED)
            take(target, buffer_bytes(&seed));
        buffer_free(&seed);
        schema_release(schema);
    }
}
