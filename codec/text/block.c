/* The format block: each row is one blob as it stands. Nothing marks where it ends. */
#include "codec/text/lines.h"

static bool check_schema(const struct schema *schema, struct error *err)
{
    const struct type *type = schema->tuple->fields[0].type;
    return (schema->tuple->count == 1 && type->kind == TYPE_BLOB && !type->optional) ||
           error_set(err, "the format block needs one blob column, as in tuple<blob block>; found %s", schema->text);
}

static bool plan_decoder(struct decoder *decoder, struct error *err)
{
    const struct format_options *options = &decoder->options;
    if (options->block_size > options->max_tuple_size)
        return error_set(err, "block_size (%zu) is more than max_tuple_size (%zu)", options->block_size,
                         options->max_tuple_size);
    return check_schema(decoder->schema, err);
}

static enum decode_result decode(struct decoder *decoder, struct bytes input, enum input_end end, struct arena *arena,
                                 struct row *row, struct error *err)
{
    const struct format_options *options = &decoder->options;
    bool is_message = end == INPUT_IS_MESSAGE || options->message;
    if (!is_message && !options->block_size && input.size > options->max_tuple_size) {
        error_set(err, "the input is longer than max_tuple_size (%zu bytes); set block_size to read it in parts",
                  options->max_tuple_size);
        return DECODE_CORRUPT;
    }
    if (!is_message && options->block_size && input.size >= options->block_size)
        input.size = options->block_size;
    else if (!is_message && end == INPUT_CONTINUES)
        return DECODE_SHORT;
    row->raw = input;
    if (refuse_if_too_long(decoder, input, arena, row))
        return DECODE_ROW;
    struct value *value = arena_alloc(arena, sizeof *value);
    *value = value_of_bytes(input);
    row->kind = ROW_DATA;
    row->values = value;
    return DECODE_ROW;
}

static bool plan_encoder(struct encoder *encoder, struct error *err)
{
    return check_schema(encoder->schema, err);
}

static bool encode(struct encoder *encoder, const struct value *values, struct buffer *out, struct error *err)
{
    buffer_append(out, values->data, values->size);
    return true;
}

const struct format format_block = {
    .name = "block",
    .own_schema = "tuple<blob block>",
    .decoder_size = sizeof(struct decoder),
    .plan_decoder = plan_decoder,
    .decode = decode,
    .encoder_size = sizeof(struct encoder),
    .plan_encoder = plan_encoder,
    .encode = encode,
};
