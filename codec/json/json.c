/* The json format: one object a line, or a message. */
#include "codec/format.h"
#include "codec/json/reader.h"
#include "codec/json/writer.h"
#include "codec/text/lines.h"

struct json_decoder {
    struct decoder base;
    const struct json_plan *plan;
    struct line_search search;
};

struct json_encoder {
    struct encoder base;
    struct bytes *keys;
};

static bool plan_decoder(struct decoder *decoder, struct error *err)
{
    struct json_decoder *self = CONTAINER_OF(decoder, struct json_decoder, base);
    self->search = (struct line_search){ bytes_of("\n"), .drops_carriage_return = true };
    self->plan = json_plan_new(decoder->schema->tuple, &decoder->plan, err);
    return self->plan != NULL;
}

static bool is_blank(struct bytes line)
{
    for (size_t i = 0; i < line.size; i++)
        if (line.data[i] != ' ' && line.data[i] != '\t' && line.data[i] != '\r')
            return false;
    return true;
}

static inline void decode_object(const struct json_decoder *self, struct bytes text, struct arena *arena,
                                 struct row *row, struct error *err)
{
    struct value tuple;
    if (json_read(self->plan, text, self->base.wanted, arena, &tuple, err)) {
        row->kind = ROW_DATA;
        row->values = tuple.items;
    } else {
        if (bytes_equal(text, bytes_of("{")) || (text.size && *text.data == '['))
            error_wrap(err, "each row must be one object on one line (`jq -c` rewrites an array or indented JSON)");
        row_set_bad(row, arena, err);
    }
}

static enum decode_result decode_line(struct json_decoder *self, struct bytes input, enum input_end end,
                                      struct arena *arena, struct row *row, struct error *err)
{
    struct bytes text;
    enum line_result result = line_take(&self->base, &self->search, input, end, arena, row, &text);
    if (UNLIKELY(result != LINE_FOUND))
        return result == LINE_SHORT ? DECODE_SHORT : DECODE_ROW;
    text = without_byte_order_mark(text);
    if (UNLIKELY(is_blank(text)))
        row->kind = ROW_SKIPPED;
    else
        decode_object(self, text, arena, row, err);
    return DECODE_ROW;
}

static enum decode_result decode(struct decoder *decoder, struct bytes input, enum input_end end, struct arena *arena,
                                 struct row *row, struct error *err)
{
    struct json_decoder *self = CONTAINER_OF(decoder, struct json_decoder, base);
    if (end != INPUT_IS_MESSAGE && !decoder->options.message)
        return decode_line(self, input, end, arena, row, err);
    row->raw = input;
    if (!refuse_if_too_long(decoder, without_line_end(input), arena, row))
        decode_object(self, input.size ? without_byte_order_mark(input) : bytes_of(""), arena, row, err);
    return DECODE_ROW;
}

static bool plan_encoder(struct encoder *encoder, struct error *err)
{
    struct json_encoder *self = CONTAINER_OF(encoder, struct json_encoder, base);
    const struct type *tuple = encoder->schema->tuple;
    self->keys = arena_calloc(&encoder->plan, tuple->count, sizeof *self->keys);
    for (size_t i = 0; i < tuple->count; i++)
        if (!json_render_key(tuple, i, &encoder->plan, &self->keys[i], err))
            return false;
    return true;
}

static bool encode(struct encoder *encoder, const struct value *values, struct buffer *out, struct error *err)
{
    const struct json_encoder *self = CONTAINER_OF(encoder, struct json_encoder, base);
    if (!json_write_row(encoder->schema->tuple, self->keys, values, out, err))
        return false;
    if (!encoder->options.message)
        buffer_append_byte(out, '\n');
    return true;
}

const struct format format_json = {
    .name = "json",
    .is_text = true,
    .drops_machine_id = true,
    .decoder_size = sizeof(struct json_decoder),
    .plan_decoder = plan_decoder,
    .decode = decode,
    .encoder_size = sizeof(struct json_encoder),
    .plan_encoder = plan_encoder,
    .encode = encode,
};
