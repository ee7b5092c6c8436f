#include "codec/stream/row_writer.h"

struct row_writer {
    struct encoder *encoder;
    struct packer *packer;
    bool is_plain;
    struct buffer record;
    struct buffer run; /* for a format that frames its records: those that wait for their frame */
    size_t run_count;
};

struct row_writer *row_writer_new(const struct format *format, struct schema *schema,
                                  const struct format_options *options, const struct packing *packing,
                                  struct error *err)
{
    struct row_writer *writer = NEW(struct row_writer);
    if (!packing_check(packing, format, err) || !(writer->packer = packer_new(packing, err)) ||
        !(writer->encoder = encoder_new(format, schema, options, err))) {
        row_writer_free(writer);
        return NULL;
    }
    writer->is_plain = packer_is_idle(writer->packer) && !format->encode_run;
    return writer;
}

void row_writer_free(struct row_writer *writer)
{
    if (!writer)
        return;
    encoder_free(writer->encoder);
    packer_free(writer->packer);
    buffer_free(&writer->record);
    buffer_free(&writer->run);
    free(writer);
}

static bool pack_record(struct row_writer *writer, struct buffer *out, struct error *err)
{
    struct bytes record = buffer_bytes(&writer->record);
    writer->record.size = 0;
    return packer_write(writer->packer, record, out, err);
}

bool row_writer_begin(struct row_writer *writer, struct buffer *out, struct error *err)
{
    encode_header(writer->encoder, &writer->record);
    return pack_record(writer, out, err) || error_wrap(err, "the header");
}

static void end_run(struct row_writer *writer, struct buffer *out)
{
    struct error unreachable; /* such a format is not text */
    if (!writer->run_count)
        return;
    encode_run(writer->encoder, buffer_bytes(&writer->run), writer->run_count, &writer->record);
    pack_record(writer, out, &unreachable);
    writer->run.size = writer->run_count = 0;
}

static bool add_to_run(struct row_writer *writer, const struct value *values, struct buffer *out, struct error *err)
{
    if (!encode_row(writer->encoder, values, &writer->run, err))
        return false;
    if (++writer->run_count >= PACKING_STEP || writer->run.size >= PACKING_STEP)
        end_run(writer, out);
    return true;
}

bool row_writer_write(struct row_writer *writer, const struct value *values, struct buffer *out, struct error *err)
{
    if (writer->is_plain)
        return encode_row(writer->encoder, values, out, err);
    if (writer->encoder->format->encode_run)
        return add_to_run(writer, values, out, err);
    return encode_row(writer->encoder, values, &writer->record, err) && pack_record(writer, out, err);
}

void row_writer_punctuate(struct row_writer *writer, enum row_kind kind, struct buffer *out)
{
    struct error err;
    encode_punctuation(writer->encoder, kind, &writer->record);
    pack_record(writer, out, &err); /* a few letters, which an encoding that holds any row has */
}

void row_writer_flush(struct row_writer *writer, struct buffer *out)
{
    end_run(writer, out);
    packer_flush(writer->packer, out);
}

void row_writer_end_member(struct row_writer *writer, struct buffer *out)
{
    end_run(writer, out);
    packer_end_member(writer->packer, out);
}
