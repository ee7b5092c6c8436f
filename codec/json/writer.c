/* The place to write travels in a register: each function takes it and returns the next, or NULL on failure. */
#include "codec/json/writer.h"

#include <math.h>

#include "codec/scalar/base64.h"
#include "codec/scalar/block.h"
#include "codec/scalar/calendar.h"
#include "codec/scalar/decimal.h"
#include "codec/scalar/hex.h"
#include "codec/scalar/number.h"
#include "codec/scalar/utf8.h"
#include "codec/text/output.h"

/* Room for a long string is made piece by piece, since each byte might need a whole escape. */
enum { STRING_PIECE = 1024, LONGEST_ESCAPE = 6 };

typedef char *write_fn(const struct type *type, const struct value *value, char *at, const struct text_output *output);

static inline char *write_value(const struct type *type, const struct value *value, char *at,
                                const struct text_output *output);

static inline char *write_escape(char byte, char *at)
{
    static const char letters[128] = {
        ['"'] = '"', ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't',
    };
    at[0] = '\\';
    at[1] = letters[(uint8_t)byte];
    return at[1] ? at + 2 : hex_print((struct bytes){ &byte, 1 }, HEX_LOWER, mempcpy(at + 1, "u00", 3));
}

__attribute__((cold)) static char *refuse_text(struct bytes text, const char *fault, struct error *err)
{
    uint32_t code;
    struct bytes rest = bytes_after(text, (size_t)(fault - text.data));
    error_set(err, "JSON cannot hold %s: byte %td starts %s",
              wtf8_read(fault, fault + rest.size, &code) ? "a lone surrogate" : "text that is not UTF-8",
              fault - text.data + 1, excerpt_of(rest).text);
    return NULL;
}

/* Writes `text` from `from` on, and the closing quote. */
static char *finish_string(struct bytes text, const char *from, char *at, const struct text_output *output)
{
    const char *end = text.data + text.size;
    while (from < end) {
        size_t piece = end - from < STRING_PIECE ? (size_t)(end - from) : STRING_PIECE;
        at = make_room(output, at, piece * LONGEST_ESCAPE + VALUE_ROOM);
        for (const char *stop = from + piece; from < stop;) {
            block bytes = block_load(from, end);
            size_t plain = block_plain_size(bytes);
            block_store(at, bytes);
            at += plain;
            from += plain;
            if (plain == BLOCK_SIZE || from >= stop)
                continue;
            if (!(*from & 0x80)) {
                at = write_escape(*from++, at);
                continue;
            }
            size_t size = (size_t)(utf8_skip_multibyte(from, stop, end) - from);
            if (!size)
                return refuse_text(text, from, output->err);
            block_copy(at, from, size, end);
            at += size;
            from += size;
        }
    }
    return put('"', at);
}

static inline char *write_text(struct bytes text, char *at, const struct text_output *output)
{
    const char *from = text.data, *end = from + text.size;
    *at++ = '"';
    for (int blocks = 0; blocks < VALUE_ROOM / BLOCK_SIZE; blocks++, from += BLOCK_SIZE, at += BLOCK_SIZE) {
        block bytes = block_load(from, end);
        size_t plain = block_plain_size(bytes), left = (size_t)(end - from);
        block_store(at, bytes);
        if (plain >= left)
            return put('"', at + left);
        if (plain < BLOCK_SIZE)
            break;
    }
    return finish_string(text, from, at, output);
}

static char *write_string(const struct type *type, const struct value *value, char *at,
                          const struct text_output *output)
{
    return write_text(value_bytes(value), at, output);
}

static char *write_enum(const struct type *type, const struct value *value, char *at, const struct text_output *output)
{
    return write_text(bytes_of(type->names[value->natural]), at, output);
}

static char *write_blob(const struct type *type, const struct value *value, char *at, const struct text_output *output)
{
    at = make_room(output, at, base64_size(value->size) + VALUE_ROOM);
    return put('"', base64_print(value_bytes(value), put('"', at)));
}

static char *write_boolean(const struct type *type, const struct value *value, char *at,
                           const struct text_output *output)
{
    return put_boolean(value->boolean, at);
}

static char *write_signed(const struct type *type, const struct value *value, char *at,
                          const struct text_output *output)
{
    return int64_print(value->integer, at);
}

static char *write_unsigned(const struct type *type, const struct value *value, char *at,
                            const struct text_output *output)
{
    return uint64_print(value->natural, at);
}

static char *write_float32(const struct type *type, const struct value *value, char *at,
                           const struct text_output *output)
{
    float number = value->float32;
    return isfinite(number) ? float32_print(number, at) : put('"', float32_print(number, put('"', at)));
}

static char *write_float64(const struct type *type, const struct value *value, char *at,
                           const struct text_output *output)
{
    double number = value->float64;
    return isfinite(number) ? float64_print(number, at) : put('"', float64_print(number, put('"', at)));
}

static char *write_decimal(const struct type *type, const struct value *value, char *at,
                           const struct text_output *output)
{
    return put('"', decimal_print(value->decimal, put('"', at)));
}

static char *write_calendar(const struct type *type, const struct value *value, char *at,
                            const struct text_output *output)
{
    return put('"', calendar_print(type->kind, value, put('"', at), output->err));
}

static inline char *write_item(const struct type *type, const struct value *value, char *at,
                               const struct text_output *output)
{
    return at ? write_value(type, value, make_room(output, at, VALUE_ROOM), output) : NULL;
}

static char *write_array(const struct type *type, const struct value *value, char *at, const struct text_output *output)
{
    const struct type *element = type_of_item(type, 0);
    *at++ = '[';
    for (size_t i = 0, count = type_item_count(type, value); at && i < count; i++)
        at = write_item(element, &value->items[i], i ? put(',', at) : at, output);
    return put_closer(']', at, output);
}

static char *write_map(const struct type *type, const struct value *value, char *at, const struct text_output *output)
{
    bool object = json_is_object_map(type);
    *at++ = object ? '{' : '[';
    for (size_t i = 0; at && i < value->size; i++) {
        at = i ? put(',', at) : at;
        at = write_item(type->key, &value->items[2 * i], object ? at : put('[', at), output);
        at = write_item(type->element, &value->items[2 * i + 1], put(object ? ':' : ',', at), output);
        at = object ? at : put(']', at);
    }
    return put_closer(object ? '}' : ']', at, output);
}

static char *write_key(const struct type *tuple, size_t index, char *at, const struct text_output *output)
{
    *at++ = index ? ',' : '{';
    at = make_room(output, at, VALUE_ROOM);
    return put(':', write_text(bytes_of(tuple->fields[index].name), at, output));
}

static char *write_tuple(const struct type *type, const struct value *value, char *at, const struct text_output *output)
{
    for (size_t i = 0; at && i < type->count; i++) {
        at = write_item(type->fields[i].type, &value->items[i], write_key(type, i, at, output), output);
        if (!at)
            error_in_column(output->err, type->fields[i].name);
    }
    return put_closer('}', at, output);
}

static inline char *write_value(const struct type *type, const struct value *value, char *at,
                                const struct text_output *output)
{
    static write_fn *const writers[] = {
        [TYPE_BOOLEAN] = write_boolean,
        [TYPE_INT8... TYPE_INT64] = write_signed,
        [TYPE_UINT8... TYPE_UINT64] = write_unsigned,
        [TYPE_FLOAT32] = write_float32,
        [TYPE_FLOAT64] = write_float64,
        [TYPE_DECIMAL32... TYPE_DECIMAL] = write_decimal,
        [TYPE_COMPLEX32... TYPE_COMPLEX64] = write_array,
        [TYPE_TIMESTAMP... TYPE_DATETIME] = write_calendar,
        [TYPE_RSTRING... TYPE_XML] = write_string,
        [TYPE_BLOB] = write_blob,
        [TYPE_ENUM] = write_enum,
        [TYPE_LIST... TYPE_SET] = write_array,
        [TYPE_MAP] = write_map,
        [TYPE_TUPLE] = write_tuple,
    };
    if (value_is_null(value))
        return mempcpy(at, "null", strlen("null"));
    return writers[type->kind](type, value, at, output);
}

bool json_render_key(const struct type *tuple, size_t index, struct arena *arena, struct bytes *key, struct error *err)
{
    struct buffer text = { 0 };
    bool written =
        finish_output(write_key(tuple, index, buffer_reserve(&text, 1), &(struct text_output){ &text, err }), &text);
    *key = block_padded(buffer_bytes(&text), arena);
    buffer_free(&text);
    return written || error_wrap(err, "the name of field %zu", index + 1);
}

bool json_write_value(const struct type *type, const struct value *value, struct buffer *out, struct error *err)
{
    return finish_output(write_value(type, value, buffer_reserve(out, VALUE_ROOM), &(struct text_output){ out, err }),
                         out);
}

bool json_write_row(const struct type *tuple, const struct bytes *keys, const struct value *values, struct buffer *out,
                    struct error *err)
{
    const struct text_output output = { out, err };
    const struct field *field = tuple->fields, *last = field + tuple->count;
    char *at = buffer_reserve(out, VALUE_ROOM);
    for (; field < last; field++, keys++, values++) {
        at = write_value(field->type, values, put_key(*keys, at, &output), &output);
        if (UNLIKELY(!at))
            return error_in_column(err, field->name);
    }
    return finish_output(put('}', at), out);
}
