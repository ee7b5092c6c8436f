#include "codec/spl_text/write.h"

#include <math.h>

#include "codec/scalar/hex.h"
#include "codec/scalar/number.h"
#include "codec/scalar/utf8.h"
#include "codec/scalar/xml.h"
#include "codec/text/lines.h"
#include "codec/text/scalar_output.h"

#define NO_DELAY "0,"

enum { DELETE = 0x7f, SURROGATE_LEAD = 0xed, SURROGATE_SIZE = 3 };

struct writer {
    struct text_output output;
    bool for_streams;
};

static ALWAYS_INLINE char *write_value(const struct type *type, const struct value *value, char *at,
                                       const struct writer *writer);

static inline block needs_escape(block bytes, char also)
{
    return block_below(bytes, ' ') | (bytes == '"') | (bytes == '\\') | (bytes == DELETE) | (bytes == (int8_t)also);
}

static char *write_unit(uint32_t unit, char *at)
{
    return hex_print((struct bytes){ (char[]){ (char)(unit >> 8), (char)unit }, 2 }, HEX_LOWER, mempcpy(at, "\\u", 2));
}

/* Writes the byte or the lone surrogate that `text` starts with, and moves it on. */
static char *write_special(struct bytes *text, char *at, const struct writer *writer)
{
    char byte = *text->data;
    uint32_t code;
    if (byte & 0x80 && wtf8_read(text->data, text->data + text->size, &code) && is_surrogate(code)) {
        *text = bytes_after(*text, SURROGATE_SIZE);
        return writer->for_streams ? REFUSE(&writer->output, "Streams would replace a lone surrogate in text")
                                   : write_unit(code, at);
    }
    *text = bytes_after(*text, 1);
    if (byte & 0x80)
        return put(byte, at);
    const char *escaped = SPL_ESCAPED, *known = memchr(escaped, byte, strlen(SPL_ESCAPE_LETTERS));
    if (known || byte == '"' || byte == '\\')
        return put(known ? SPL_ESCAPE_LETTERS[known - escaped] : byte, put('\\', at));
    return write_unit((uint32_t)byte, at);
}

static inline char *write_string(const struct type *type, struct bytes text, char *at, const struct writer *writer)
{
    char also = type->kind == TYPE_USTRING ? (char)SURROGATE_LEAD : '"';
    for (*at++ = '"'; at; at = write_special(&text, at, writer)) {
        at = put_until(&text, needs_escape, also, make_room(&writer->output, at, text.size + VALUE_ROOM));
        if (LIKELY(!text.size))
            break;
    }
    return put('"', at);
}

static char *write_special_number(bool is_negative, bool is_infinite, char *at)
{
    return mempcpy(is_negative ? put('-', at) : at, is_infinite ? "inf" : "nan", 3);
}

static char *write_decimal(const struct decimal *decimal, char *at)
{
    if (decimal->form == DECIMAL_INFINITE || (decimal->form == DECIMAL_NAN && !decimal->coefficient))
        return write_special_number(decimal->negative, decimal->form == DECIMAL_INFINITE, at);
    return decimal_print(decimal, at);
}

static inline char *write_timestamp(const struct value *value, char *at)
{
    at = uint64_print(value->nanos, put(',', int64_print(value->seconds, put('(', at))));
    return value->machine ? put(')', int64_print(value->machine, put(',', at))) : mempcpy(at, ",0)", 3);
}

static char *write_item(const struct type *type, const struct value *value, char *at, const struct writer *writer)
{
    return at ? write_value(type, value, make_room(&writer->output, at, VALUE_ROOM), writer) : NULL;
}

static bool is_finite_complex(const struct type *type, const struct value *parts)
{
    return type->kind == TYPE_COMPLEX32 ? isfinite(parts[0].float32) && isfinite(parts[1].float32)
                                        : isfinite(parts[0].float64) && isfinite(parts[1].float64);
}

static char *write_items(const struct type *type, const struct value *value, char *at, const struct writer *writer)
{
    const char *brackets = type_is_complex(type) ? "()" : type->kind == TYPE_LIST ? "[]" : "{}";
    size_t count = type_item_count(type, value);
    if (writer->for_streams && type_is_complex(type) && !is_finite_complex(type, value->items))
        return REFUSE(&writer->output,
                      "Streams cannot read inf or nan in a complex number in text; use format bin at both ends");
    if (count == 1 && type->element && type->element->kind == TYPE_BLOB && !value->items->size)
        return REFUSE(&writer->output, "a %s of one empty blob would be read as empty", type_kind_name(type->kind));
    *at++ = brackets[0];
    for (size_t i = 0; at && i < count; i++)
        at = write_item(type_of_item(type, i), &value->items[i], i ? put(type->key && i % 2 ? ':' : ',', at) : at,
                        writer);
    return put_closer(brackets[1], at, &writer->output);
}

static char *write_name(const char *name, char *at, const struct writer *writer)
{
    return stpcpy(make_room(&writer->output, at, strlen(name) + VALUE_ROOM), name);
}

static char *write_tuple(const struct type *type, const struct value *value, char *at, const struct writer *writer)
{
    for (size_t i = 0; at && i < type->count; i++) {
        at = put('=', write_name(type->fields[i].name, put(i ? ',' : '{', at), writer));
        if (!(at = write_item(type->fields[i].type, &value->items[i], at, writer)))
            error_in_column(writer->output.err, type->fields[i].name);
    }
    return put_closer('}', at, &writer->output);
}

static char *write_rare_value(const struct type *type, const struct value *value, char *at, const struct writer *writer)
{
    switch (type->kind) {
    case TYPE_DECIMAL32 ... TYPE_DECIMAL128:
        return write_decimal(value->decimal, at);
    case TYPE_XML:
        if (writer->for_streams && !xml_check(value_bytes(value), writer->output.err))
            return NULL;
        return put('x', write_string(type, value_bytes(value), at, writer));
    case TYPE_BLOB:
        at = make_room(&writer->output, at, 2 * (size_t)value->size + VALUE_ROOM);
        return hex_print(value_bytes(value), HEX_LOWER, at);
    case TYPE_ENUM:
        if (type->optional && strcmp(type->names[value->natural], "null") == 0)
            return REFUSE(&writer->output, "the name null in an optional enum would be read as no value");
        return write_name(type->names[value->natural], at, writer);
    case TYPE_TUPLE:
        return write_tuple(type, value, at, writer);
    default:
        return write_items(type, value, at, writer);
    }
}

static ALWAYS_INLINE char *write_value(const struct type *type, const struct value *value, char *at,
                                       const struct writer *writer)
{
    if (value_is_null(value))
        return mempcpy(at, "null", strlen("null"));
    switch (type->kind) {
    case TYPE_BOOLEAN ... TYPE_UINT64:
        return put_scalar(type, value, at, &writer->output);
    case TYPE_FLOAT32:
        return isfinite(value->float32) ? float32_print(value->float32, at)
                                        : write_special_number(signbit(value->float32), isinf(value->float32), at);
    case TYPE_FLOAT64:
        return isfinite(value->float64) ? float64_print(value->float64, at)
                                        : write_special_number(signbit(value->float64), isinf(value->float64), at);
    case TYPE_TIMESTAMP:
        return write_timestamp(value, at);
    case TYPE_RSTRING ... TYPE_USTRING:
        return write_string(type, value_bytes(value), at, writer);
    default:
        return write_rare_value(type, value, at, writer);
    }
}

/* Why a string cannot go without quotes, or NULL. */
static const char *unquoted_fault(const struct spl_encoder *self, const struct type *type, struct bytes text,
                                  bool is_first)
{
    if (!text.size)
        return NULL;
    const char *end = text.data + text.size;
    if (find_line_end_or(self->syntax.separator, text.data, end) != end)
        return "holds the separator or a line end";
    if (type->kind == TYPE_USTRING && !utf8_is_valid(text))
        return "holds a lone surrogate";
    if (is_first && without_byte_order_mark(text).size < text.size)
        return "starts with a byte-order mark";
    if (is_first && self->base.options.punctuations &&
        memmem(text.data, text.size, SPL_PUNCTUATION, strlen(SPL_PUNCTUATION)) == text.data)
        return "looks like a punctuation";
    if (self->base.options.for_streams && *text.data && strchr(is_first ? " \t\"'#" : " \t\"'", *text.data))
        return "starts with a blank, a quote or #, which Streams would not read as part of it";
    return NULL;
}

static char *write_unquoted(const struct spl_encoder *self, size_t column, struct bytes text, char *at,
                            const struct writer *writer)
{
    const char *fault = unquoted_fault(self, self->base.schema->tuple->fields[column].type, text, !column);
    if (fault)
        return REFUSE(&writer->output, "the string %s %s; set quote_strings to true", excerpt_of(text).text, fault);
    at = make_room(&writer->output, at, text.size + VALUE_ROOM);
    return text.size ? mempcpy(at, text.data, text.size) : at;
}

/* Streams skips an empty line, and reads an empty optional as null. */
static bool check_empty_fields(const struct spl_encoder *self, const struct value *values, struct error *err)
{
    const struct type *tuple = self->base.schema->tuple;
    for (uint32_t i = 0; i < tuple->count; i++) {
        const struct type *type = tuple->fields[i].type;
        if ((type->optional || tuple->count == 1) && !values[i].size &&
            (type->kind == TYPE_BLOB || spl_is_unquoted(&self->syntax, type))) {
            error_set(err, "Streams would %s this empty field in csv; use format txt or bin",
                      tuple->count == 1 ? "skip the line of" : "read null for");
            return error_in_column(err, tuple->fields[i].name);
        }
    }
    return true;
}

bool spl_encode(struct encoder *encoder, const struct value *values, struct buffer *out, struct error *err)
{
    const struct spl_encoder *self = CONTAINER_OF(encoder, struct spl_encoder, base);
    const struct writer writer = { { out, err }, encoder->options.for_streams };
    const struct type *tuple = encoder->schema->tuple;
    if (writer.for_streams && !self->syntax.has_names && !check_empty_fields(self, values, err))
        return false;
    if (encoder->options.delay_field)
        buffer_append_text(out, NO_DELAY);
    char *at = buffer_reserve(out, VALUE_ROOM);
    for (uint32_t i = 0; i < tuple->count; i++) {
        const struct type *type = tuple->fields[i].type;
        at = put_key(self->syntax.keys[i], at, &writer.output);
        at = UNLIKELY(spl_is_unquoted(&self->syntax, type))
                 ? write_unquoted(self, i, value_bytes(&values[i]), at, &writer)
                 : write_value(type, &values[i], at, &writer);
        if (UNLIKELY(!at))
            return error_in_column(err, tuple->fields[i].name);
    }
    at = self->syntax.has_names ? put('}', at) : at;
    return finish_output(encoder->options.message ? at : put('\n', at), out);
}

void spl_encode_punctuation(struct encoder *encoder, enum row_kind kind, struct buffer *out)
{
    buffer_printf(out, "%s" SPL_PUNCTUATION "%s%s", encoder->options.delay_field ? NO_DELAY : "",
                  kind == ROW_WINDOW ? SPL_WINDOW : SPL_FINAL, encoder->options.message ? "" : "\n");
}

bool spl_plan_encoder(struct encoder *encoder, struct error *err)
{
    struct spl_encoder *self = CONTAINER_OF(encoder, struct spl_encoder, base);
    return spl_syntax_plan(&self->syntax, encoder->format, encoder->schema, &encoder->options, &encoder->plan, err);
}
