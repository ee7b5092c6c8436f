/* The option `metadata`: what a message has beside its value, as columns after the value's own. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "gateway/config/option.h"

/* A zeroed one adds no columns. */
struct kafka_metadata {
    struct pair_list written;
    struct type columns; /* a tuple, with a field for each of those */
    struct metadata_column *sources;
};

MUST_CHECK bool kafka_metadata_check(struct kafka_metadata *metadata, const struct section *section, struct error *err);

/* A new reference to the schema of rows whose values have this one. Fails if a name is taken. */
MUST_CHECK struct schema *kafka_metadata_extend(const struct kafka_metadata *metadata, struct schema *schema,
                                                struct error *err);

/* Puts the metadata after a row's first `count` values, or into its fault. */
void kafka_metadata_add(const struct kafka_metadata *metadata, const rd_kafka_message_t *message, struct row *row,
                        size_t count, struct arena *arena);

/* The last header of that name. `value` has no data if the header is null. */
bool kafka_find_header(const rd_kafka_message_t *message, const char *name, struct bytes *value);
