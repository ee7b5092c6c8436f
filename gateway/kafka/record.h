/* A message on its way out, as bytes in a buffer: the key, the value, and then any extras. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "codec/batch.h"

struct kafka_record {
    struct origin origin;
    size_t offset;
    size_t value_size;
    uint32_t key_size;
    uint32_t extras_size; /* no less than what they add to the message */
    bool keyed;
    bool is_tombstone; /* its value is null */
};

static inline size_t kafka_record_size(const struct kafka_record *record)
{
    return record->key_size + record->value_size + record->extras_size;
}

/* The extras are a time in milliseconds, with 0 for that of sending, and then headers. `value` is NULL for a null. */
void kafka_extras_append_time(struct buffer *out, int64_t time);
void kafka_extras_append_header(struct buffer *out, struct bytes name, const struct bytes *value);

/* Returns the time, and adds the headers to `headers`. */
int64_t kafka_extras_read(struct bytes extras, rd_kafka_headers_t *headers);

/* What a broker compares with max.message.bytes when the record travels alone, uncompressed and ending no wave. */
size_t kafka_record_wire_size(const struct kafka_record *record);
