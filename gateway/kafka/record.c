#include "gateway/kafka/record.h"

enum { NULL_SIZE = -1 };

void kafka_extras_append_time(struct buffer *out, int64_t time)
{
    buffer_append(out, &time, sizeof time);
}

static void append_sized(struct buffer *out, const struct bytes *bytes)
{
    int32_t size = bytes ? (int32_t)bytes->size : NULL_SIZE;
    buffer_append(out, &size, sizeof size);
    if (bytes)
        buffer_append(out, bytes->data, bytes->size);
}

void kafka_extras_append_header(struct buffer *out, struct bytes name, const struct bytes *value)
{
    append_sized(out, &name);
    append_sized(out, value);
}

static struct bytes take_sized(struct bytes *rest)
{
    int32_t size;
    memcpy(&size, rest->data, sizeof size);
    struct bytes taken =
        size == NULL_SIZE ? (struct bytes){ 0 } : (struct bytes){ rest->data + sizeof size, (size_t)size };
    *rest = bytes_after(*rest, sizeof size + taken.size);
    return taken;
}

int64_t kafka_extras_read(struct bytes extras, rd_kafka_headers_t *headers)
{
    int64_t time = 0;
    if (!extras.size)
        return time;
    memcpy(&time, extras.data, sizeof time);
    for (struct bytes rest = bytes_after(extras, sizeof time); rest.size;) {
        struct bytes name = take_sized(&rest);
        struct bytes value = take_sized(&rest);
        rd_kafka_header_add(headers, name.data, (ssize_t)name.size, value.data, (ssize_t)value.size);
    }
    return time;
}

/* A length and the bytes that it counts. The length is a zig-zag varint. */
static size_t with_length(size_t size)
{
    size_t length_size = 1;
    for (size_t rest = size * 2; rest >= 128; rest /= 128)
        length_size++;
    return length_size + size;
}

size_t kafka_record_wire_size(const struct kafka_record *record)
{
    enum { BATCH_HEADER = 61, FIXED_FIELDS = 4 }; /* attributes, time, offset and header count: a byte each */
    return BATCH_HEADER + with_length(FIXED_FIELDS + with_length(record->key_size) + with_length(record->value_size) +
                                      record->extras_size);
}
