/* The json format: one object a line, or a message. */
#include "codec/format.h"
#include "codec/json/reader.h"
#include "codec/json/writer.h"

/* How much of a line that is too long goes with its ROW_BAD. The rest is ROW_SKIPPED. */
enum { LONG_LINE_SAMPLE = 1024 };

struct json_decoder {
    struct decoder base;
    const struct json_plan *plan;
    size_t searched;   /* bytes of an unfinished line that are known to hold no line feed */
    bool in_long_line; /* which has been refused */
};

struct json_encoder {
    struct encoder base;
    struct bytes *keys;
};

static bool plan_decoder(struct decoder *decoder, struct error *err)
{
    struct json_decoder *self = CONTAINER_OF(decoder, struct json_decoder, base);
    self->plan = json_plan_new(decoder->schema->tuple, &decoder->plan, err);
    return self->plan != NULL;
}

static struct bytes without_byte_order_mark(struct bytes text)
{
    return text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0 ? bytes_after(text, 3) : text;
}

static inline struct bytes without_last(struct bytes text, char byte)
{
    return text.size && text.data[text.size - 1] == byte ? (struct bytes){ text.data, text.size - 1 } : text;
}

static inline struct bytes without_line_end(struct bytes line)
{
    return without_last(without_last(line, '\n'), '\r');
}

static bool is_blank(struct bytes line)
{
    for (size_t i = 0; i < line.size; i++)
        if (line.data[i] != ' ' && line.data[i] != '\t' && line.data[i] != '\r')
            return false;
    return true;
}

static void refuse_size(const struct json_decoder *self, struct arena *arena, struct row *row, struct error *err)
{
    error_set(err, "the record is longer than max_tuple_size (%zu bytes)", self->base.options.max_tuple_size);
    row_set_bad(row, arena, err);
}

static inline void decode_object(const struct json_decoder *self, struct bytes text, struct arena *arena,
                                 struct row *row, struct error *err)
{
    struct value tuple;
    if (json_read(self->plan, text, self->base.wanted, arena, &tuple, err)) {
        row->kind = ROW_DATA;
        row->values = tuple.items;
    } else {
        row_set_bad(row, arena, err);
    }
}

/* Uses up what there is of a refused line, but for the last byte of an unfinished one: that makes the owner call
 * again at the end of the input, so that the skipping never runs on into another input. */
static enum decode_result skip_long_line(struct json_decoder *self, struct bytes line, bool whole, struct row *row)
{
    self->in_long_line = !whole;
    row->kind = ROW_SKIPPED;
    row->raw = (struct bytes){ line.data, line.size - !whole };
    return row->raw.size ? DECODE_ROW : DECODE_SHORT;
}

static enum decode_result decode_line(struct json_decoder *self, struct bytes input, enum input_end end,
                                      struct arena *arena, struct row *row, struct error *err)
{
    size_t searched = end == INPUT_CONTINUES && self->searched <= input.size ? self->searched : 0;
    const char *line_feed = memchr(input.data + searched, '\n', input.size - searched);
    struct bytes line = { input.data, line_feed ? (size_t)(line_feed + 1 - input.data) : input.size };
    bool whole = line_feed || end == INPUT_ENDS;
    self->searched = 0;
    if (UNLIKELY(self->in_long_line))
        return skip_long_line(self, line, whole, row);

    struct bytes text = without_line_end(line);
    if (UNLIKELY(text.size > self->base.options.max_tuple_size)) {
        size_t limit = self->base.options.max_tuple_size;
        row->raw = (struct bytes){ line.data, limit < LONG_LINE_SAMPLE ? limit : LONG_LINE_SAMPLE };
        self->in_long_line = true;
        refuse_size(self, arena, row, err);
        return DECODE_ROW;
    }
    if (!whole) {
        self->searched = line.size;
        return DECODE_SHORT;
    }
    row->raw = line;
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
    if (UNLIKELY(input.size > decoder->options.max_tuple_size) &&
        without_line_end(input).size > decoder->options.max_tuple_size)
        refuse_size(self, arena, row, err);
    else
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
    .decoder_size = sizeof(struct json_decoder),
    .plan_decoder = plan_decoder,
    .decode = decode,
    .encoder_size = sizeof(struct json_encoder),
    .plan_encoder = plan_encoder,
    .encode = encode,
};
