/* The format line: each row is one string as it stands, and a marker. */
#include "codec/json/scalars.h"
#include "codec/scalar/utf8.h"
#include "codec/text/lines.h"

struct line_decoder {
    struct decoder base;
    struct line_search search;
};

static struct bytes marker_of(const struct format_options *options)
{
    return bytes_of(options->eol_marker[0] ? options->eol_marker : "\n");
}

static bool check_schema(const struct schema *schema, struct error *err)
{
    const struct type *type = schema->tuple->fields[0].type;
    return (schema->tuple->count == 1 && type_is_string(type) && !type->optional) ||
           error_set(err, "the format line needs one string column, as in tuple<rstring line>; found %s", schema->text);
}

static bool plan_decoder(struct decoder *decoder, struct error *err)
{
    CONTAINER_OF(decoder, struct line_decoder, base)->search.marker = marker_of(&decoder->options);
    return check_schema(decoder->schema, err);
}

static struct bytes without_marker(struct bytes line, struct bytes marker)
{
    if (line.size >= marker.size && bytes_equal(bytes_after(line, line.size - marker.size), marker))
        line.size -= marker.size;
    return line;
}

static void read_text(const struct decoder *decoder, struct bytes text, struct arena *arena, struct row *row,
                      struct error *err)
{
    const struct field *field = decoder->schema->tuple->fields;
    struct value *value = arena_alloc(arena, sizeof *value);
    row->kind = ROW_DATA;
    row->values = value;
    if ((!decoder->wanted || decoder->wanted[0]) && !scalar_from_text(field->type, text, arena, value, err)) {
        error_in_column(err, field->name);
        row_set_bad(row, arena, err);
    }
}

static enum decode_result decode(struct decoder *decoder, struct bytes input, enum input_end end, struct arena *arena,
                                 struct row *row, struct error *err)
{
    struct line_search *search = &CONTAINER_OF(decoder, struct line_decoder, base)->search;
    struct bytes text;
    if (end == INPUT_IS_MESSAGE || decoder->options.message) {
        row->raw = input;
        text = decoder->options.message ? input : without_marker(input, search->marker);
        if (refuse_if_too_long(decoder, text, arena, row))
            return DECODE_ROW;
    } else {
        enum line_result result = line_take(decoder, search, input, end, arena, row, &text);
        if (result != LINE_FOUND)
            return result == LINE_SHORT ? DECODE_SHORT : DECODE_ROW;
    }
    read_text(decoder, text, arena, row, err);
    return DECODE_ROW;
}

static bool plan_encoder(struct encoder *encoder, struct error *err)
{
    return check_schema(encoder->schema, err);
}

static bool encode(struct encoder *encoder, const struct value *values, struct buffer *out, struct error *err)
{
    size_t start = out->size;
    buffer_append(out, values->data, values->size);
    if (encoder->options.message)
        return true;
    struct bytes marker = marker_of(&encoder->options);
    buffer_append(out, marker.data, marker.size);
    const char *line = out->data + start;
    if (memmem(line, out->size - start, marker.data, marker.size) == line + values->size)
        return true;
    error_set(err, "the string holds the eol_marker %s, so it would be read as more than one line",
              excerpt_of(marker).text);
    return error_in_column(err, encoder->schema->tuple->fields[0].name);
}

const struct format format_line = {
    .name = "line",
    .is_text = true,
    .own_schema = "tuple<rstring line>",
    .decoder_size = sizeof(struct line_decoder),
    .plan_decoder = plan_decoder,
    .decode = decode,
    .encoder_size = sizeof(struct encoder),
    .plan_encoder = plan_encoder,
    .encode = encode,
};
