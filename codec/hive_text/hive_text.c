/* The format and its writer, which refuses whatever Hive would read as something else. */
#include "codec/hive_text/hive_text.h"

#include "codec/scalar/utf8.h"
#include "codec/text/scalar_output.h"

enum { FIRST_GREGORIAN_DAY = -141427, DAYS_SKIPPED = 10 }; /* 1582-10-15 */

struct writer {
    struct text_output output;
    char separator;
};

static ALWAYS_INLINE char *write_value(const struct type *type, const struct value *value, unsigned level, char *at,
                                       const struct writer *writer);

static bool check_type(const struct type *type, unsigned level, struct error *err)
{
    if (!type_is_composite(type) && !type_is_complex(type))
        return true;
    level += type->key ? 2 : 1;
    if (level > HIVE_LEVELS)
        return error_set(err,
                         "Hive's text has delimiters for %d levels, of which a map takes two, and the type needs more",
                         HIVE_LEVELS);
    if (type->key && (type_is_composite(type->key) || type_is_complex(type->key)))
        return error_set(err, "Hive has no map with keys of the type %s", type_kind_name(type->key->kind));
    for (uint32_t i = 0; type->kind == TYPE_TUPLE && i < type->count; i++)
        if (!check_type(type->fields[i].type, level, err))
            return error_in_column(err, type->fields[i].name);
    return !type->element || check_type(type->element, level, err);
}

bool hive_check(const struct schema *schema, const struct format_options *options, struct error *err)
{
    return separator_check(hive_separator(options), "\\ +-.:/=\2\3\4\5\6\7\10", err) &&
           check_type(schema->tuple, 0, err);
}

static inline block needs_care(block bytes, char separator)
{
    return hive_special_bytes(bytes, separator) | (bytes < 0);
}

/* Writes the byte or the characters that `text` starts with, and moves it on. */
static char *write_special(struct bytes *text, char *at, const struct writer *writer)
{
    char byte = *text->data;
    if (byte & 0x80) {
        const char *end = text->data + text->size, *start = text->data;
        size_t size = (size_t)(utf8_skip_multibyte(start, end, end) - start);
        if (!size)
            return REFUSE(&writer->output, "Hive would replace text that is not UTF-8: %s", excerpt_of(*text).text);
        if (without_byte_order_mark(*text).size < text->size) /* Hadoop drops one that starts a file */
            *at++ = '\\';
        *text = bytes_after(*text, size);
        return mempcpy(at, start, size);
    }
    *text = bytes_after(*text, 1);
    if (is_line_end(byte))
        return put(byte == '\n' ? 'n' : 'r', put('\\', at));
    bool is_delimiter = byte == writer->separator || (byte >= hive_delimiter(1) && byte < hive_delimiter(HIVE_LEVELS));
    return put(byte, is_delimiter || byte == '\\' ? put('\\', at) : at);
}

static inline char *write_text(struct bytes text, char *at, const struct writer *writer)
{
    for (; at; at = write_special(&text, at, writer)) {
        at = put_until(&text, needs_care, writer->separator, make_room(&writer->output, at, text.size + VALUE_ROOM));
        if (LIKELY(!text.size))
            break;
    }
    return at;
}

static char *write_decimal(const struct decimal *decimal, char *at, const struct writer *writer)
{
    struct decimal exact = decimal_reduced(decimal);
    char *end = decimal_print(decimal, at);
    if (decimal->form == DECIMAL_FINITE && exact.exponent >= -DECIMAL_MAX_DIGITS &&
        (exact.exponent <= 0 || decimal_rescale(&exact, 0)))
        return end;
    return REFUSE(&writer->output, "%.*s does not fit Hive's DECIMAL, which is finite and has at most 38 digits",
                  (int)(end - at), at);
}

static inline char *write_calendar(enum type_kind kind, const struct value *value, char *at,
                                   const struct writer *writer)
{
    int64_t day = kind == TYPE_DATE ? value->integer : floor_divide(value->seconds, SECONDS_PER_DAY);
    if (UNLIKELY(day < FIRST_GREGORIAN_DAY && day >= FIRST_GREGORIAN_DAY - DAYS_SKIPPED))
        return REFUSE(&writer->output, "Hive would move a date from 1582-10-05 to 1582-10-14 on by ten days");
    char *end = calendar_print(kind, value, at, writer->output.err);
    at[HIVE_DATE_SIZE] = ' ';
    return end;
}

static char *write_items(const struct type *type, const struct value *value, unsigned level, char *at,
                         const struct writer *writer)
{
    const struct buffer *buffer = writer->output.buffer;
    size_t start = (size_t)(at - buffer->data), count = type_item_count(type, value), is_map = type->key != NULL;
    for (size_t i = 0; i < count; i++) {
        if (is_map && i % 2 == 0 && value_is_null(&value->items[i]))
            return REFUSE(&writer->output, "Hive would drop a map's entry whose key is null");
        at = make_room(&writer->output, i ? put(hive_delimiter(level + (is_map & i)), at) : at, VALUE_ROOM);
        if (!(at = write_value(type_of_item(type, i), &value->items[i], level + 1 + is_map, at, writer))) {
            if (type->kind == TYPE_TUPLE)
                error_in_column(writer->output.err, type->fields[i].name);
            return NULL;
        }
    }
    struct bytes text = text_between(buffer->data + start, at);
    if (bytes_equal(text, bytes_of(HIVE_NULL)))
        return REFUSE(&writer->output, "Hive would read a %s of one null as null", type_kind_name(type->kind));
    if (!text.size && count && type->element)
        return REFUSE(&writer->output, "Hive would read a %s of one empty value as empty", type_kind_name(type->kind));
    return at;
}

static ALWAYS_INLINE char *write_value(const struct type *type, const struct value *value, unsigned level, char *at,
                                       const struct writer *writer)
{
    if (value_is_null(value))
        return mempcpy(at, HIVE_NULL, strlen(HIVE_NULL));
    switch (type->kind) {
    case TYPE_RSTRING ... TYPE_XML:
        return write_text(value_bytes(value), at, writer);
    case TYPE_ENUM:
        return write_text(bytes_of(type->names[value->natural]), at, writer);
    case TYPE_DECIMAL32 ... TYPE_DECIMAL:
        return write_decimal(value->decimal, at, writer);
    case TYPE_TIMESTAMP:
    case TYPE_DATETIME:
        return write_calendar(TYPE_DATETIME, value, at, writer);
    case TYPE_DATE:
        return write_calendar(TYPE_DATE, value, at, writer);
    case TYPE_COMPLEX32 ... TYPE_COMPLEX64:
    case TYPE_LIST ... TYPE_TUPLE:
        return write_items(type, value, level, at, writer);
    default:
        return put_scalar(type, value, at, &writer->output);
    }
}

static bool encode(struct encoder *encoder, const struct value *values, struct buffer *out, struct error *err)
{
    const struct writer writer = { { out, err }, hive_separator(&encoder->options) };
    const struct type *tuple = encoder->schema->tuple;
    char *at = buffer_reserve(out, VALUE_ROOM);
    for (uint32_t i = 0; i < tuple->count; i++) {
        at = write_value(tuple->fields[i].type, &values[i], 1, make_room(&writer.output, at, VALUE_ROOM), &writer);
        if (UNLIKELY(!at))
            return error_in_column(err, tuple->fields[i].name);
        *at++ = writer.separator;
    }
    at[-1] = '\n';
    return finish_output(at - encoder->options.message, out);
}

static bool plan_encoder(struct encoder *encoder, struct error *err)
{
    return hive_check(encoder->schema, &encoder->options, err);
}

const struct format format_hive_text = {
    .name = "hive_text",
    .is_text = true,
    .drops_machine_id = true,
    .decoder_size = sizeof(struct hive_decoder),
    .plan_decoder = hive_plan_decoder,
    .decode = text_decode,
    .encoder_size = sizeof(struct encoder),
    .plan_encoder = plan_encoder,
    .encode = encode,
};
