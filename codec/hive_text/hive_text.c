/* The format and its writer, which refuses whatever Hive would read as something else. */
#include "codec/hive_text/hive_text.h"

#include "codec/name_index.h"
#include "codec/scalar/utf8.h"
#include "codec/text/scalar_output.h"

enum { FIRST_GREGORIAN_DAY = -141427, DAYS_SKIPPED = 10 }; /* 1582-10-15 */

static const char reserved_bytes[] = "\\ +-.:/=\2\3\4\5\6\7\10";

const struct hive_dialect hive_own_dialect = {
    { 1, 2, 3, 4, 5, 6, 7, 8 }, '\\', true, { HIVE_NULL, sizeof HIVE_NULL - 1 }
};

struct hive_encoder {
    struct encoder base;
    struct hive_dialect dialect;
    bool is_foreign;
};

struct writer {
    struct text_output output;
    char separator;
    bool is_foreign; /* the dialect differs from our own in more than the separator, so any value may clash with it */
    const struct hive_dialect *dialect;
};

static ALWAYS_INLINE char *write_value(const struct type *type, const struct value *value, unsigned level, char *at,
                                       const struct writer *writer);

static bool is_scalar(const struct type *type)
{
    return !type_is_composite(type) && !type_is_complex(type);
}

/* Raises `*deepest` to the number of levels that the type takes. */
static bool check_type(const struct type *type, unsigned level, unsigned *deepest, struct error *err)
{
    if (is_scalar(type))
        return true;
    level += type->key ? 2 : 1;
    *deepest = level > *deepest ? level : *deepest;
    if (level > HIVE_LEVELS)
        return error_set(err,
                         "Hive's text has delimiters for %d levels, of which a map takes two, and the type needs more",
                         HIVE_LEVELS);
    if (type->key && !is_scalar(type->key))
        return error_set(err, "Hive has no map with keys of the type %s", type_kind_name(type->key->kind));
    for (uint32_t i = 0; type->kind == TYPE_TUPLE && i < type->count; i++)
        if (!check_type(type->fields[i].type, level, deepest, err))
            return error_in_column(err, type->fields[i].name);
    return !type->element || check_type(type->element, level, deepest, err);
}

bool hive_check(const struct schema *schema, const struct format_options *options, struct error *err)
{
    unsigned levels = 0;
    return separator_check(hive_separator(options), reserved_bytes, err) && check_type(schema->tuple, 0, &levels, err);
}

static bool check_dialect(const struct schema *schema, const struct hive_dialect *dialect, struct error *err)
{
    unsigned levels = 0;
    if (!check_type(schema->tuple, 0, &levels, err))
        return false;
    for (unsigned level = 0; level < levels; level++) {
        char byte = dialect->delimiters[level];
        if (byte == dialect->escape || memchr(dialect->delimiters, byte, level) || byte == 'n' || byte == 'r' ||
            memchr(dialect->null_text.data, byte, dialect->null_text.size))
            return error_set(err, "the table's delimiter %s has a second meaning there",
                             excerpt_of((struct bytes){ &byte, 1 }).text);
    }
    return !is_identifier_character(dialect->escape) || error_set(err, "the table's escape is a letter or a digit");
}

static inline block needs_care(block bytes, char separator)
{
    return hive_special_bytes(bytes, separator) | (bytes < 0);
}

static char *refuse_encoding(struct bytes text, const struct writer *writer)
{
    return REFUSE(&writer->output, "Hive would replace text that is not UTF-8: %s", excerpt_of(text).text);
}

/* Writes the byte or the characters that `text` starts with, and moves it on. */
static char *write_special(struct bytes *text, char *at, const struct writer *writer)
{
    char byte = *text->data;
    if (byte & 0x80) {
        const char *end = text->data + text->size, *start = text->data;
        size_t size = (size_t)(utf8_skip_multibyte(start, end, end) - start);
        if (!size)
            return refuse_encoding(*text, writer);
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
        at =
            make_room(&writer->output, i ? put(writer->dialect->delimiters[level + (is_map & i)], at) : at, VALUE_ROOM);
        if (!(at = write_value(type_of_item(type, i), &value->items[i], level + 1 + is_map, at, writer))) {
            if (type->kind == TYPE_TUPLE)
                error_in_column(writer->output.err, type->fields[i].name);
            return NULL;
        }
    }
    struct bytes text = text_between(buffer->data + start, at);
    if (bytes_equal(text, writer->dialect->null_text))
        return REFUSE(&writer->output, "Hive would read %s %s%s as null", count ? "a" : "an empty",
                      type_kind_name(type->kind), count ? " of one null" : "");
    if (!text.size && count && type->element)
        return REFUSE(&writer->output, "Hive would read a %s of one empty value as empty", type_kind_name(type->kind));
    return at;
}

static ALWAYS_INLINE char *write_present(const struct type *type, const struct value *value, unsigned level, char *at,
                                         const struct writer *writer)
{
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

/* Only the delimiters of the levels around a value can end it. */
static bool has_meaning(char byte, unsigned level, const struct hive_dialect *dialect)
{
    return is_line_end(byte) || (byte && byte == dialect->escape) || memchr(dialect->delimiters, byte, level);
}

static char *write_foreign_text(struct bytes text, unsigned level, char *at, const struct writer *writer)
{
    const struct hive_dialect *dialect = writer->dialect;
    if (!utf8_is_valid(text))
        return refuse_encoding(text, writer);
    at = make_room(&writer->output, at, 2 * text.size + VALUE_ROOM);
    bool has_mark = without_byte_order_mark(text).size < text.size;
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        if (has_meaning(byte, level, dialect) || (has_mark && !i)) {
            if (!dialect->escape || (is_line_end(byte) && !dialect->escapes_line_ends))
                return REFUSE(&writer->output, "the table would misread %s, since it does not set %s",
                              excerpt_of(text).text, dialect->escape ? "serialization.escape.crlf" : "escape.delim");
            *at++ = dialect->escape;
        }
        *at++ = byte == '\n' ? 'n' : byte == '\r' ? 'r' : byte;
    }
    return at;
}

/* Hive decodes escapes only in strings. */
static char *write_foreign(const struct type *type, const struct value *value, unsigned level, char *at,
                           const struct writer *writer)
{
    struct bytes null_text = writer->dialect->null_text;
    if (value_is_null(value))
        return mempcpy(make_room(&writer->output, at, null_text.size + VALUE_ROOM), null_text.data, null_text.size);
    if (!is_scalar(type))
        return write_items(type, value, level, at, writer);
    size_t start = (size_t)(at - writer->output.buffer->data);
    bool is_text = type_is_string(type) || type->kind == TYPE_XML;
    at = is_text ? write_foreign_text(value_bytes(value), level, at, writer)
                 : write_present(type, value, level, at, writer);
    if (!at)
        return NULL;
    struct bytes text = text_between(writer->output.buffer->data + start, at);
    for (size_t i = 0; !is_text && i < text.size; i++)
        if (has_meaning(text.data[i], level, writer->dialect))
            return REFUSE(&writer->output, "the table would split %s at its '%c'", excerpt_of(text).text, text.data[i]);
    return bytes_equal(text, null_text)
               ? REFUSE(&writer->output, "the table would read %s as null", excerpt_of(text).text)
               : at;
}

static ALWAYS_INLINE char *write_value(const struct type *type, const struct value *value, unsigned level, char *at,
                                       const struct writer *writer)
{
    if (UNLIKELY(writer->is_foreign))
        return write_foreign(type, value, level, at, writer);
    return value_is_null(value) ? mempcpy(at, HIVE_NULL, strlen(HIVE_NULL))
                                : write_present(type, value, level, at, writer);
}

static bool encode(struct encoder *encoder, const struct value *values, struct buffer *out, struct error *err)
{
    const struct hive_encoder *self = CONTAINER_OF(encoder, struct hive_encoder, base);
    const struct writer writer = { { out, err }, self->dialect.delimiters[0], self->is_foreign, &self->dialect };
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

static bool is_foreign(const struct hive_dialect *dialect)
{
    const struct hive_dialect *own = &hive_own_dialect;
    struct error ignored;
    return !separator_check(dialect->delimiters[0], reserved_bytes, &ignored) ||
           memcmp(dialect->delimiters + 1, own->delimiters + 1, HIVE_LEVELS - 1) != 0 ||
           dialect->escape != own->escape || !dialect->escapes_line_ends ||
           !bytes_equal(dialect->null_text, own->null_text);
}

static bool plan_encoder(struct encoder *encoder, struct error *err)
{
    struct hive_encoder *self = CONTAINER_OF(encoder, struct hive_encoder, base);
    const struct hive_dialect *given = encoder->options.hive_dialect;
    if (!given) {
        self->dialect = hive_own_dialect;
        self->dialect.delimiters[0] = hive_separator(&encoder->options);
        return hive_check(encoder->schema, &encoder->options, err);
    }
    self->dialect = *given;
    self->dialect.null_text.data = arena_copy(&encoder->plan, given->null_text);
    self->is_foreign = is_foreign(given);
    return check_dialect(encoder->schema, given, err);
}

const struct format format_hive_text = {
    .name = "hive_text",
    .is_text = true,
    .drops_machine_id = true,
    .decoder_size = sizeof(struct hive_decoder),
    .plan_decoder = hive_plan_decoder,
    .decode = text_decode,
    .encoder_size = sizeof(struct hive_encoder),
    .plan_encoder = plan_encoder,
    .encode = encode,
};
