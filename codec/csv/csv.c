/* The format csv, which is RFC 4180; and its writer. */
#include "codec/csv/fields.h"
#include "codec/csv/read.h"
#include "codec/json/writer.h"
#include "codec/scalar/utf8.h"
#include "codec/text/scalar_output.h"

struct csv_encoder {
    struct encoder base;
    char separator;
    struct buffer json; /* of one nested value */
};

static inline block needs_quotes(block bytes, char separator)
{
    return block_below(bytes, '\r' + 1) | (bytes == '"') | (bytes == (int8_t)separator);
}

static char *write_quoted(struct bytes text, char *at, const struct text_output *output)
{
    at = put('"', make_room(output, at, 2 * text.size + VALUE_ROOM));
    for (const char *quote; text.size && (quote = memchr(text.data, '"', text.size));) {
        size_t size = (size_t)(quote + 1 - text.data);
        at = put('"', mempcpy(at, text.data, size));
        text = bytes_after(text, size);
    }
    return put('"', text.size ? mempcpy(at, text.data, text.size) : at);
}

/* Quotes also keep an empty string from being null, and a start that could be padding or a byte-order mark. */
static inline char *write_text(struct bytes text, char separator, char *at, const struct text_output *output)
{
    struct bytes rest = text;
    at = make_room(output, at, text.size + VALUE_ROOM);
    char *end = put_until(&rest, needs_quotes, separator, at);
    if (UNLIKELY(rest.size || (text.size && ((uint8_t)*at <= ' ' || *at == '\xef'))))
        return write_quoted(text, at, output);
    memcpy(end, "\"\"", 2); /* whether a string is empty is often a toss-up, so nothing branches on it */
    return end + (text.size ? 0 : 2);
}

static char *write_nested(struct csv_encoder *self, const struct type *type, const struct value *value, char *at,
                          const struct text_output *output)
{
    self->json.size = 0;
    if (!json_write_value(type, value, &self->json, output->err))
        return NULL;
    return write_text(buffer_bytes(&self->json), self->separator, at, output);
}

static inline char *write_field(struct csv_encoder *self, const struct type *type, const struct value *value, char *at,
                                const struct text_output *output)
{
    if (value_is_null(value))
        return at;
    switch (type->kind) {
    case TYPE_RSTRING ... TYPE_XML:
        if (type->kind == TYPE_USTRING && !utf8_is_valid(value_bytes(value)))
            return REFUSE(output, "CSV cannot hold a lone surrogate: %s", excerpt_of(value_bytes(value)).text);
        return write_text(value_bytes(value), self->separator, at, output);
    case TYPE_BLOB:
        return value->size ? put_scalar(type, value, at, output) : mempcpy(at, "\"\"", 2);
    case TYPE_ENUM:
        return write_text(bytes_of(type->names[value->natural]), self->separator, at, output);
    case TYPE_COMPLEX32 ... TYPE_COMPLEX64:
    case TYPE_LIST ... TYPE_TUPLE:
        return write_nested(self, type, value, at, output);
    default:
        return put_scalar(type, value, at, output);
    }
}

static bool encode(struct encoder *encoder, const struct value *values, struct buffer *out, struct error *err)
{
    struct csv_encoder *self = CONTAINER_OF(encoder, struct csv_encoder, base);
    const struct text_output output = { out, err };
    const struct field *field = encoder->schema->tuple->fields, *last = field + encoder->schema->tuple->count;
    char *at = buffer_reserve(out, VALUE_ROOM), separator = self->separator;
    for (; field < last; field++, values++) {
        at = write_field(self, field->type, values, make_room(&output, at, VALUE_ROOM), &output);
        if (UNLIKELY(!at))
            return error_in_column(err, field->name);
        *at++ = separator;
    }
    at[-1] = '\n';
    return finish_output(at - encoder->options.message, out);
}

static void encode_names(struct encoder *encoder, struct buffer *out)
{
    char separator = CONTAINER_OF(encoder, struct csv_encoder, base)->separator;
    const struct type *tuple = encoder->schema->tuple;
    const struct text_output output = { out };
    char *at = buffer_reserve(out, VALUE_ROOM);
    for (uint32_t i = 0; i < tuple->count; i++)
        at = put(i + 1 < tuple->count ? separator : '\n',
                 write_text(bytes_of(tuple->fields[i].name), separator, at, &output));
    finish_output(at, out);
}

static bool plan_encoder(struct encoder *encoder, struct error *err)
{
    struct csv_encoder *self = CONTAINER_OF(encoder, struct csv_encoder, base);
    self->separator = encoder->options.separator ? encoder->options.separator : ',';
    return csv_check_separator(self->separator, err);
}

static void free_encoder(struct encoder *encoder)
{
    buffer_free(&CONTAINER_OF(encoder, struct csv_encoder, base)->json);
}

const struct format format_csv = {
    .name = "csv",
    .is_text = true,
    .drops_machine_id = true,
    .decoder_size = sizeof(struct csv_decoder),
    .plan_decoder = csv_plan_decoder,
    .decode = csv_decode,
    .encoder_size = sizeof(struct csv_encoder),
    .plan_encoder = plan_encoder,
    .encode = encode,
    .encode_header = encode_names,
    .free_encoder = free_encoder,
};
