#include "codec/format.h"

#include <strings.h>

const struct format *const formats[] = {
    &format_json,    &format_csv,  &format_avro,  &format_spl_bin,   &format_spl_csv,
    &format_spl_txt, &format_line, &format_block, &format_hive_text, NULL,
};

const struct format *format_find(const char *name)
{
    for (const struct format *const *format = formats; *format; format++)
        if (strcasecmp((*format)->name, name) == 0)
            return *format;
    return NULL;
}

void format_list_losses(const struct format *format, const struct schema *schema, struct buffer *losses)
{
    for (uint32_t i = 0; format->drops_machine_id && i < schema->tuple->count; i++)
        if (type_holds_timestamp(schema->tuple->fields[i].type))
            buffer_printf(losses, "column %s: format %s has no place for a timestamp's machine id\n",
                          schema->tuple->fields[i].name, format->name);
}

static struct format_options with_defaults(const struct format_options *given)
{
    struct format_options options = *given;
    if (!options.max_tuple_size)
        options.max_tuple_size = DEFAULT_MAX_TUPLE_SIZE;
    return options;
}

struct decoder *decoder_new(const struct format *format, struct schema *schema, const struct format_options *options,
                            struct error *err)
{
    struct decoder *decoder = xcalloc(1, format->decoder_size);
    decoder->format = format;
    decoder->schema = schema_retain(schema);
    decoder->options = with_defaults(options);
    decoder->references = 1;
    if (format->plan_decoder(decoder, err))
        return decoder;
    decoder_release(decoder);
    return NULL;
}

struct decoder *decoder_retain(struct decoder *decoder)
{
    if (decoder)
        decoder->references++;
    return decoder;
}

void decoder_release(struct decoder *decoder)
{
    if (!decoder || --decoder->references)
        return;
    if (decoder->format->free_decoder)
        decoder->format->free_decoder(decoder);
    schema_release(decoder->schema);
    arena_free(&decoder->plan);
    free(decoder);
}

struct encoder *encoder_new(const struct format *format, struct schema *schema, const struct format_options *options,
                            struct error *err)
{
    struct encoder *encoder = xcalloc(1, format->encoder_size);
    encoder->format = format;
    encoder->schema = schema_retain(schema);
    encoder->options = with_defaults(options);
    if (format->plan_encoder(encoder, err))
        return encoder;
    encoder_free(encoder);
    return NULL;
}

void encoder_free(struct encoder *encoder)
{
    if (!encoder)
        return;
    if (encoder->format->free_encoder)
        encoder->format->free_encoder(encoder);
    schema_release(encoder->schema);
    arena_free(&encoder->plan);
    free(encoder);
}

void encode_header(struct encoder *encoder, struct buffer *out)
{
    if (encoder->format->encode_header && !encoder->options.no_header && !encoder->options.message)
        encoder->format->encode_header(encoder, out);
}

void encode_run(struct encoder *encoder, struct bytes records, size_t count, struct buffer *out)
{
    if (encoder->format->encode_run)
        encoder->format->encode_run(encoder, records, count, out);
    else
        buffer_append(out, records.data, records.size);
}

void encode_punctuation(struct encoder *encoder, enum row_kind kind, struct buffer *out)
{
    if (encoder->options.punctuations && encoder->format->encode_punctuation)
        encoder->format->encode_punctuation(encoder, kind, out);
}
