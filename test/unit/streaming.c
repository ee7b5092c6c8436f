#include "test/unit/streaming.h"

#include "codec/json/value_text.h"
#include "codec/stream/row_reader.h"
#include "codec/stream/row_writer.h"

static void transcribe_values(const struct decoder *decoder, const struct value *values, struct buffer *out)
{
    const struct type *tuple = decoder->schema->tuple;
    struct error err;
    for (uint32_t i = 0; i < tuple->count; i++) {
        buffer_append_byte(out, i ? ',' : '[');
        if (!decoder->wanted || decoder->wanted[i])
            assert_true(value_to_json(tuple->fields[i].type, &values[i], out, &err));
    }
    buffer_append_text(out, "]\n");
}

static void transcribe_data(struct decoder *decoder, const struct row *row, struct arena *arena, struct buffer *out)
{
    struct buffer first = { 0 }, second = { 0 };
    struct row again;
    struct error err;
    transcribe_values(decoder, row->values, &first);
    assert_int_equal(decode_row(decoder, exact_copy(row->raw, arena), INPUT_IS_MESSAGE, arena, &again, &err),
                     DECODE_ROW);
    assert_int_equal(again.kind, ROW_DATA);
    transcribe_values(decoder, again.values, &second);
    assert_same_bytes(buffer_bytes(&second), buffer_bytes(&first));
    buffer_append(out, first.data, first.size);
    buffer_free(&first);
    buffer_free(&second);
}

static void transcribe_batch(struct decoder *decoder, struct batch *batch, struct buffer *out)
{
    for (const struct row *row = batch->rows; row < batch->rows + batch->count; row++) {
        if (row->kind == ROW_DATA)
            transcribe_data(decoder, row, &batch->arena, out);
        else if (row->kind == ROW_BAD)
            buffer_printf(out, "bad %s: %s\n", row->fault->column ? row->fault->column : "row", row->fault->reason);
        else if (row->kind != ROW_SKIPPED)
            buffer_append_text(out, row->kind == ROW_WINDOW ? "window\n" : "final\n");
    }
    batch_reset(batch);
}

static void feed(struct row_reader *reader, struct bytes *input, size_t chunk)
{
    chunk = chunk < input->size ? chunk : input->size;
    if (chunk)
        buffer_append(row_reader_inbox(reader), input->data, chunk);
    else
        row_reader_end_input(reader);
    *input = bytes_after(*input, chunk);
}

static const char *read_in_chunks(const struct stream_setup *setup, struct bytes input, size_t chunk, bool in_batches)
{
    struct error err;
    struct decoder *decoder = decoder_new(setup->format, schema_from(setup->schema), &setup->options, &err);
    if (!decoder)
        return arena_copy(&test_arena, bytes_of(err.text));
    decoder->wanted = setup->wanted;
    struct row_reader *reader = row_reader_new(decoder, &setup->packing, &err);
    struct batch batch = { 0 };
    struct buffer out = { 0 };
    enum stream_result result;
    do {
        result = in_batches ? row_reader_fill(reader, &batch, &err)
                            : row_reader_next(reader, &batch.arena, batch_next_row(&batch), &err);
        batch.count += !in_batches && result == STREAM_MORE;
        if (result == STREAM_HUNGRY)
            feed(reader, &input, chunk);
        if (result != STREAM_HUNGRY) /* so a batch's rows have to outlive the chunks that they came in */
            transcribe_batch(decoder, &batch, &out);
    } while (result < STREAM_END);
    if (result == STREAM_FAILED)
        buffer_printf(&out, "failed: %s\n", err.text);
    const char *transcript = arena_copy(&test_arena, buffer_bytes(&out));
    buffer_free(&out);
    batch_free(&batch);
    row_reader_free(reader);
    decoder_release(decoder);
    return transcript;
}

const char *transcript_of(const struct stream_setup *setup, struct bytes input)
{
    const char *whole = read_in_chunks(setup, input, SIZE_MAX, false);
    assert_string_equal(read_in_chunks(setup, input, 1, false), whole);
    assert_string_equal(read_in_chunks(setup, input, 7, true), whole);
    assert_string_equal(read_in_chunks(setup, input, SIZE_MAX, true), whole);
    return whole;
}

struct bytes written_from(const struct stream_setup *setup, const char *json_lines)
{
    struct error err;
    struct schema *schema = schema_from(setup->schema);
    struct row_writer *writer = row_writer_new(setup->format, schema, &setup->options, &setup->packing, &err);
    struct buffer out = { 0 };
    assert_true(writer && row_writer_begin(writer, &out, &err));
    for (const char *line = json_lines, *end; *line; line = end + (*end != 0)) {
        end = strchrnul(line, '\n');
        struct value row = value_from(schema->tuple, arena_copy(&test_arena, bytes_between(line, end)));
        if (!row_writer_write(writer, row.items, &out, &err))
            buffer_printf(&out, "<%s: %s>", err.column, err.text);
    }
    row_writer_end_member(writer, &out);
    struct bytes written = { arena_copy(&test_arena, buffer_bytes(&out)), out.size };
    buffer_free(&out);
    row_writer_free(writer);
    return written;
}

const char *refusal_of(const struct stream_setup *setup)
{
    struct error err;
    assert_null(decoder_new(setup->format, schema_from(setup->schema), &setup->options, &err));
    assert_null(encoder_new(setup->format, schema_from(setup->schema), &setup->options, &err));
    return arena_copy(&test_arena, bytes_of(err.text));
}
