#include "gateway/kafka/metadata.h"

#include <strings.h>

#include "gateway/core/loop.h"

#define HEADER_PREFIX "header."

enum part { PART_KEY, PART_TOPIC, PART_PARTITION, PART_OFFSET, PART_TIMESTAMP, PART_HEADER };

static const struct {
    const char *name;
    struct type type;
} parts[] = {
    [PART_KEY] = { "key", { TYPE_RSTRING, .optional = true } },
    [PART_TOPIC] = { "topic", { TYPE_RSTRING } },
    [PART_PARTITION] = { "partition", { TYPE_INT32 } },
    [PART_OFFSET] = { "offset", { TYPE_INT64 } },
    [PART_TIMESTAMP] = { "timestamp", { TYPE_TIMESTAMP, .optional = true } },
    [PART_HEADER] = { HEADER_PREFIX, { TYPE_RSTRING, .optional = true } },
};

struct metadata_column {
    const char *name;
    enum part part;
    const char *header;
};

static bool parse_column(const struct pair *written, struct metadata_column *column)
{
    *column = (struct metadata_column){ written->name };
    while (column->part < PART_HEADER && strcasecmp(written->value, parts[column->part].name) != 0)
        column->part++;
    if (column->part < PART_HEADER)
        return true;
    if (strncasecmp(written->value, HEADER_PREFIX, strlen(HEADER_PREFIX)) != 0)
        return false;
    column->header = written->value + strlen(HEADER_PREFIX);
    if (strcmp(written->name, written->value) == 0)
        column->name = column->header;
    return *column->header;
}

bool kafka_metadata_check(struct kafka_metadata *metadata, const struct section *section, struct error *err)
{
    size_t count = metadata->written.count;
    struct field *fields = arena_calloc(section_arena(section), count + 1, sizeof *fields);
    metadata->columns = (struct type){ TYPE_TUPLE, .fields = fields, .count = (uint32_t)count };
    metadata->sources = arena_calloc(section_arena(section), count + 1, sizeof *metadata->sources);
    for (size_t i = 0; i < count; i++) {
        if (!parse_column(&metadata->written.items[i], &metadata->sources[i]))
            return section_error(section, "metadata", err,
                                 "expected key, topic, partition, offset, timestamp or header.NAME, found \"%s\"",
                                 metadata->written.items[i].value);
        fields[i] = (struct field){ metadata->sources[i].name, &parts[metadata->sources[i].part].type };
    }
    return true;
}

struct schema *kafka_metadata_extend(const struct kafka_metadata *metadata, struct schema *schema, struct error *err)
{
    struct error cause;
    struct schema *extended = schema_extend(schema, &metadata->columns, &cause);
    if (!extended)
        error_set(err, "%s; choose another name, as in metadata: {kafka_key: key}", cause.text);
    return extended;
}

bool kafka_find_header(const rd_kafka_message_t *message, const char *name, struct bytes *value)
{
    rd_kafka_headers_t *headers;
    return !rd_kafka_message_headers(message, &headers) &&
           !rd_kafka_header_get_last(headers, name, (const void **)&value->data, &value->size);
}

static struct value copy_or_null(struct bytes bytes, struct arena *arena)
{
    return bytes.data ? value_of_bytes((struct bytes){ arena_copy(arena, bytes), bytes.size }) : VALUE_NULL;
}

static struct value time_of(const rd_kafka_message_t *message)
{
    int64_t time = rd_kafka_message_timestamp(message, NULL);
    if (time < 0)
        return VALUE_NULL;
    return (struct value){ .seconds = time / SECOND, .nanos = (uint32_t)(time % SECOND) * 1000000 };
}

static struct value value_of(const struct metadata_column *column, const rd_kafka_message_t *message,
                             struct arena *arena)
{
    struct bytes header;
    switch (column->part) {
    case PART_KEY:
        return copy_or_null((struct bytes){ message->key, message->key_len }, arena);
    case PART_TOPIC:
        return copy_or_null(bytes_of(rd_kafka_topic_name(message->rkt)), arena);
    case PART_PARTITION:
        return (struct value){ .integer = message->partition };
    case PART_OFFSET:
        return (struct value){ .integer = message->offset };
    case PART_TIMESTAMP:
        return time_of(message);
    default:
        return kafka_find_header(message, column->header, &header) ? copy_or_null(header, arena) : VALUE_NULL;
    }
}

void kafka_metadata_add(const struct kafka_metadata *metadata, const rd_kafka_message_t *message, struct row *row,
                        size_t count, struct arena *arena)
{
    struct value *added = row_add_values(row, count, metadata->written.count, arena);
    for (size_t i = 0; i < metadata->written.count; i++)
        added[i] = value_of(&metadata->sources[i], message, arena);
}
