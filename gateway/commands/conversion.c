#include "gateway/commands/conversion.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "codec/avro/avro.h"
#include "codec/csv/header.h"
#include "codec/stream/row_reader.h"
#include "codec/stream/row_writer.h"
#include "gateway/core/log.h"

enum { CHUNK_SIZE = 64 * KIB, OUTPUT_SIZE = 256 * KIB, VALUES_SIZE = 64 * KIB, HEADER_SAMPLE_SIZE = 256 * KIB };

struct converter {
    struct conversion *conversion;
    struct buffer sampled; /* input that was read to find the header */
    bool input_ended;
    struct row_reader *reader;
    struct row_writer *writer;
    struct arena arena;
    struct buffer out;
    int output;
    uint64_t rows, bad_rows;
};

static bool report(const struct converter *self, const char *text, const char *column)
{
    if (column && *column)
        log_error(self->conversion->input_name, "%s (column %s)", text, column);
    else
        log_error(self->conversion->input_name, "%s", text);
    return false;
}

static bool read_chunk(struct converter *self, struct buffer *into, struct error *err)
{
    ssize_t size = 0;
    if (!self->input_ended)
        size = TEMP_FAILURE_RETRY(read(self->conversion->input, buffer_reserve(into, CHUNK_SIZE), CHUNK_SIZE));
    if (size < 0)
        return error_errno(err, "cannot read");
    into->size += (size_t)size;
    self->input_ended = !size;
    return true;
}

static bool write_out(struct converter *self)
{
    struct bytes rest = buffer_bytes(&self->out);
    self->out.size = 0;
    for (ssize_t size; rest.size; rest = bytes_after(rest, (size_t)size)) {
        if ((size = TEMP_FAILURE_RETRY(write(self->output, rest.data, rest.size))) >= 0)
            continue;
        if (errno != EPIPE) /* as when `head` has seen enough */
            log_error(NULL, "cannot write the output: %s", strerror(errno));
        self->output = -1;
        return false;
    }
    return true;
}

static bool holds_header(const struct converter *self, struct bytes plain)
{
    if (self->conversion->from.format == &format_avro)
        return memchr(plain.data, '\n', plain.size) != NULL;
    return plain.size >= HEADER_SAMPLE_SIZE;
}

/* A fault further on is left for the row reader to meet, after the rows before it. */
static bool sample_start(struct converter *self, struct unpacker *unpacker, struct buffer *plain, struct error *err)
{
    while (!holds_header(self, buffer_bytes(plain))) {
        enum stream_result result = unpacker_read(unpacker, plain, err);
        if (result == STREAM_END || result == STREAM_FAILED)
            return result == STREAM_END || plain->size;
        if (result == STREAM_MORE)
            continue;
        size_t before = self->sampled.size;
        if (!read_chunk(self, &self->sampled, err))
            return false;
        buffer_append(unpacker_inbox(unpacker), self->sampled.data + before, self->sampled.size - before);
        if (self->input_ended)
            unpacker_end_input(unpacker);
    }
    return true;
}

static bool take_schema_from_header(struct converter *self, struct error *err)
{
    struct conversion *conversion = self->conversion;
    struct unpacker *unpacker = unpacker_new(&conversion->from.packing, err);
    struct buffer plain = { 0 };
    if (unpacker && sample_start(self, unpacker, &plain, err))
        conversion->schema =
            conversion->from.format == &format_avro
                ? avro_schema_from_header(buffer_bytes(&plain), err)
                : csv_schema_from_header(buffer_bytes(&plain), &conversion->from.options.separator, err);
    unpacker_free(unpacker);
    buffer_free(&plain);
    return conversion->schema || report(self, err->text, NULL);
}

static bool name_side(const char *verb, const struct format *format, struct error *err)
{
    return error_wrap(err, "cannot %s %s%s%s", verb, format->name, err->column[0] ? ", column " : "", err->column);
}

static bool plan(struct converter *self, struct error *err)
{
    const struct conversion_side *from = &self->conversion->from, *to = &self->conversion->to;
    struct schema *schema = self->conversion->schema;
    struct decoder *decoder = decoder_new(from->format, schema, &from->options, err);
    self->reader = decoder ? row_reader_new(decoder, &from->packing, err) : NULL;
    decoder_release(decoder);
    if (!self->reader)
        return name_side("read", from->format, err);
    buffer_append(row_reader_inbox(self->reader), self->sampled.data, self->sampled.size);
    self->writer = row_writer_new(to->format, schema, &to->options, &to->packing, err);
    return (self->writer && row_writer_begin(self->writer, &self->out, err)) || name_side("write", to->format, err);
}

static inline void convert_row(struct converter *self, const struct row *row, struct error *err)
{
    self->rows += row_counts(row);
    if (LIKELY(row->kind == ROW_DATA)) {
        if (LIKELY(row_writer_write(self->writer, row->values, &self->out, err)))
            return;
        row_reader_blame(self->reader, row, err);
        report(self, err->text, err->column);
        self->bad_rows++;
    } else if (row->kind == ROW_BAD) {
        report(self, row->fault->reason, row->fault->column);
        self->bad_rows++;
    } else if (row->kind != ROW_SKIPPED) {
        row_writer_punctuate(self->writer, row->kind, &self->out);
    }
}

/* What is ready is written before each wait for input, so that a pipe's rows are not held back. */
static bool refill(struct converter *self, struct error *err)
{
    if (!write_out(self))
        return false;
    if (!read_chunk(self, row_reader_inbox(self->reader), err))
        return report(self, err->text, NULL);
    if (self->input_ended)
        row_reader_end_input(self->reader);
    return true;
}

static bool convert_rows(struct converter *self, struct error *err)
{
    struct row row;
    for (enum stream_result result; (result = row_reader_next(self->reader, &self->arena, &row, err)) != STREAM_END;) {
        if (LIKELY(result == STREAM_MORE))
            convert_row(self, &row, err);
        else if (result == STREAM_FAILED)
            return report(self, err->text, NULL);
        else if (!refill(self, err))
            return false;
        if (UNLIKELY(self->arena.size > VALUES_SIZE))
            arena_reset(&self->arena);
        if (UNLIKELY(self->out.size > OUTPUT_SIZE) && !write_out(self))
            return false;
    }
    return true;
}

static enum conversion_outcome run(struct converter *self, struct error *err)
{
    if (!self->conversion->schema && !take_schema_from_header(self, err))
        return CONVERSION_PARTIAL;
    if (!plan(self, err))
        return CONVERSION_IMPOSSIBLE;
    bool is_whole = convert_rows(self, err);
    row_writer_end_member(self->writer, &self->out);
    is_whole &= self->output >= 0 && write_out(self);
    if (self->bad_rows)
        log_error(self->conversion->input_name, "left out %" PRIu64 " of %" PRIu64 " rows", self->bad_rows, self->rows);
    return is_whole && !self->bad_rows ? CONVERSION_WHOLE : CONVERSION_PARTIAL;
}

enum conversion_outcome conversion_run(struct conversion *conversion, int output, struct error *err)
{
    struct converter converter = { conversion, .output = output };
    enum conversion_outcome outcome = run(&converter, err);
    row_reader_free(converter.reader);
    row_writer_free(converter.writer);
    arena_free(&converter.arena);
    buffer_free(&converter.sampled);
    buffer_free(&converter.out);
    return outcome;
}
