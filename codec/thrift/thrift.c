#include "codec/thrift/thrift.h"

#include "codec/scalar/utf8.h"

enum { LENGTH_SIZE = 4, ID_SIZE = 2 };

static const char version[] = { '\x80', 1, 0 };

/* After the first failure nothing more is taken. */
struct reader {
    struct bytes rest;
    enum decode_result result;
    const char *fault;
};

uint64_t thrift_load_number(const char *at, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8U | (uint8_t)at[i];
    return number;
}

static bool is_sound(const struct reader *reader)
{
    return reader->result == DECODE_ROW;
}

static void refuse(struct reader *reader, const char *fault)
{
    if (is_sound(reader))
        *reader = (struct reader){ reader->rest, DECODE_CORRUPT, fault };
}

static struct bytes take(struct reader *reader, size_t size)
{
    if (is_sound(reader) && size > reader->rest.size)
        reader->result = DECODE_SHORT;
    if (!is_sound(reader))
        return bytes_of("");
    struct bytes taken = { reader->rest.data, size };
    reader->rest = bytes_after(reader->rest, size);
    return taken;
}

static uint64_t take_number(struct reader *reader, size_t size)
{
    struct bytes taken = take(reader, size);
    return thrift_load_number(taken.data, taken.size);
}

static size_t take_length(struct reader *reader)
{
    uint64_t length = take_number(reader, LENGTH_SIZE);
    if (length > INT32_MAX)
        refuse(reader, "a negative length");
    return length;
}

/* 0 if it varies. */
static size_t size_of(enum thrift_type type)
{
    static const uint8_t sizes[] = {
        [THRIFT_BOOL] = 1, [THRIFT_BYTE] = 1, [THRIFT_I16] = 2, [THRIFT_I32] = 4, [THRIFT_I64] = 8, [THRIFT_DOUBLE] = 8,
    };
    return type < COUNT_OF(sizes) ? sizes[type] : 0;
}

static void skip(struct reader *reader, enum thrift_type type, unsigned depth);

static void skip_fields(struct reader *reader, unsigned depth)
{
    for (enum thrift_type type; (type = take_number(reader, 1)) != THRIFT_ABSENT;) {
        take(reader, ID_SIZE);
        skip(reader, type, depth);
    }
}

/* Every member takes at least a byte, so a huge count ends with the input. */
static void skip_members(struct reader *reader, bool has_keys, unsigned depth)
{
    enum thrift_type key = take_number(reader, has_keys);
    enum thrift_type element = take_number(reader, 1);
    for (size_t left = take_length(reader); left && is_sound(reader); left--) {
        if (has_keys)
            skip(reader, key, depth);
        skip(reader, element, depth);
    }
}

static void skip(struct reader *reader, enum thrift_type type, unsigned depth)
{
    if (depth > THRIFT_MAX_DEPTH)
        refuse(reader, "values nested too deeply");
    else if (size_of(type))
        take(reader, size_of(type));
    else if (type == THRIFT_STRING)
        take(reader, take_length(reader));
    else if (type == THRIFT_STRUCT)
        skip_fields(reader, depth + 1);
    else if (type >= THRIFT_MAP && type <= THRIFT_LIST)
        skip_members(reader, type == THRIFT_MAP, depth + 1);
    else
        refuse(reader, "a value of an unknown type");
}

static struct thrift_value take_value(struct reader *reader, enum thrift_type type)
{
    struct bytes start = reader->rest;
    skip(reader, type, 0);
    return is_sound(reader) ? (struct thrift_value){ type, { start.data, start.size - reader->rest.size } }
                            : (struct thrift_value){ THRIFT_ABSENT, bytes_of("") };
}

enum decode_result thrift_read_message(struct bytes input, struct thrift_message *message, struct error *err)
{
    struct reader reader = { input, DECODE_ROW };
    if (!bytes_equal(take(&reader, sizeof version), (struct bytes){ version, sizeof version }))
        refuse(&reader, "another protocol");
    message->kind = take_number(&reader, 1);
    message->name = take(&reader, take_length(&reader));
    message->sequence = (int32_t)take_number(&reader, LENGTH_SIZE);
    message->body = take_value(&reader, THRIFT_STRUCT);
    if (reader.result == DECODE_CORRUPT)
        error_set(err, "expected a Thrift message, found %s: %s", reader.fault, excerpt_of(input).text);
    return reader.result;
}

struct thrift_value thrift_field(struct thrift_value structure, int id)
{
    struct reader reader = { structure.bytes, structure.type == THRIFT_STRUCT ? DECODE_ROW : DECODE_CORRUPT };
    for (enum thrift_type type; (type = take_number(&reader, 1)) != THRIFT_ABSENT;) {
        int found = (int16_t)take_number(&reader, ID_SIZE);
        struct thrift_value value = take_value(&reader, type);
        if (found == id)
            return value;
    }
    return (struct thrift_value){ THRIFT_ABSENT, bytes_of("") };
}

int64_t thrift_integer(struct thrift_value value)
{
    size_t size = size_of(value.type);
    if (!size || value.type == THRIFT_DOUBLE)
        return 0;
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    return (int64_t)((thrift_load_number(value.bytes.data, size) ^ sign) - sign);
}

struct bytes thrift_string(struct thrift_value value)
{
    return value.type == THRIFT_STRING ? bytes_after(value.bytes, LENGTH_SIZE) : bytes_of("");
}

struct thrift_items thrift_items_of(struct thrift_value list)
{
    struct reader reader = { list.bytes, list.type >= THRIFT_SET ? DECODE_ROW : DECODE_CORRUPT };
    enum thrift_type type = take_number(&reader, 1);
    size_t count = take_length(&reader);
    return (struct thrift_items){ type, count, reader.rest };
}

struct thrift_value thrift_take_item(struct thrift_items *items)
{
    struct reader reader = { items->rest, items->count ? DECODE_ROW : DECODE_SHORT };
    struct thrift_value item = take_value(&reader, items->type);
    items->count -= items->count > 0;
    items->rest = reader.rest;
    return item;
}

void thrift_append_number(struct buffer *out, uint64_t number, size_t size)
{
    while (size--)
        buffer_append_byte(out, (char)(number >> 8 * size));
}

static void append_string(struct buffer *out, struct bytes text)
{
    thrift_append_number(out, text.size, LENGTH_SIZE);
    buffer_append(out, text.data, text.size);
}

static void begin_field(struct buffer *out, int id, enum thrift_type type)
{
    buffer_append_byte(out, (char)type);
    thrift_append_number(out, (uint64_t)id, ID_SIZE);
}

void thrift_begin_call(struct buffer *out, const char *name, int32_t sequence)
{
    buffer_append(out, version, sizeof version);
    buffer_append_byte(out, THRIFT_CALL);
    append_string(out, bytes_of(name));
    thrift_append_number(out, (uint64_t)sequence, LENGTH_SIZE);
}

void thrift_begin_struct(struct buffer *out, int id)
{
    begin_field(out, id, THRIFT_STRUCT);
}

void thrift_end_struct(struct buffer *out)
{
    buffer_append_byte(out, THRIFT_ABSENT);
}

void thrift_put_integer(struct buffer *out, int id, enum thrift_type type, int64_t number)
{
    begin_field(out, id, type);
    thrift_append_number(out, (uint64_t)number, size_of(type));
}

void thrift_put_string(struct buffer *out, int id, struct bytes text)
{
    begin_field(out, id, THRIFT_STRING);
    append_string(out, text);
}

void thrift_put_value(struct buffer *out, int id, struct thrift_value value)
{
    begin_field(out, id, value.type);
    buffer_append(out, value.bytes.data, value.bytes.size);
}

void thrift_put_string_map(struct buffer *out, int id, const char *const *keys_and_values, size_t pair_count)
{
    begin_field(out, id, THRIFT_MAP);
    buffer_append(out, (char[]){ THRIFT_STRING, THRIFT_STRING }, 2);
    thrift_append_number(out, pair_count, LENGTH_SIZE);
    for (size_t i = 0; i < 2 * pair_count; i++)
        append_string(out, bytes_of(keys_and_values[i]));
}
