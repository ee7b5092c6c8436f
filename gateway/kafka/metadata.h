/* The option `metadata`: what a message has beside its value, as columns after the value's own. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "gateway/config/option.h"

/* A zeroed one adds no columns. */
struct kafka_metadata {
    struct pair_list written;
    struct metadata_column *columns; /* one for each of those */
};

MUST_CHECK bool kafka_metadata_check(struct kafka_metadata *metadata, const struct section *section, struct error *err);

/* A new reference to the schema of rows whose values have this one. Fails if a name is taken. */
MUST_CHECK struct schema *kafka_metadata_extend(const struct kafka_metadata *metadata, struct schema *schema,
                                                struct error *err);

/* A copy in `arena` of the first `count` values, with the metadata after them. */
const struct value *kafka_metadata_append(const struct kafka_metadata *metadata, const rd_kafka_message_t *message,
                                          const struct value *values, size_t count, struct arena *arena);

/* The last header of that name. `value` has no data if the header is null. */
bool kafka_find_header(const rd_kafka_message_t *message, const char *name, struct bytes *value);
