/* Questions and requests about a client's topic. They wait for the brokers, so they belong in a kafka_client_call. */
#pragma once

#include "gateway/kafka/client.h"

enum kafka_cleanup { KAFKA_CLEANUP_UNKNOWN, KAFKA_CLEANUP_DELETE, KAFKA_CLEANUP_COMPACT, KAFKA_CLEANUP_BOTH };

struct kafka_topic {
    int32_t partition_count; /* 0 if the topic does not exist */
    int32_t broker;          /* the one that answered */
    /* Zero until kafka_topic_read_settings learns them. */
    size_t max_message_bytes;
    enum kafka_cleanup cleanup;
    int64_t max_time_before, max_time_after; /* how far a record's time may lie from the broker's clock */
};

static inline bool kafka_topic_is_compacted(const struct kafka_topic *topic)
{
    return topic->cleanup == KAFKA_CLEANUP_COMPACT || topic->cleanup == KAFKA_CLEANUP_BOTH;
}

/* Sets `partition_count` and `broker`. */
MUST_CHECK bool kafka_topic_look_up(struct kafka_client *client, struct kafka_topic *topic, struct error *err);

/* The same, but a topic that is still missing after a moment is an error, and not a transient one. */
MUST_CHECK bool kafka_topic_require(struct kafka_client *client, struct kafka_topic *topic, struct error *err);

/* Follows a look-up. Changes nothing if the broker cannot or will not tell. */
void kafka_topic_read_settings(struct kafka_client *client, struct kafka_topic *topic);

/* Creates the topic, compacted and with one partition. It is no failure if another client was quicker. */
MUST_CHECK bool kafka_topic_create_compacted(struct kafka_client *client, struct error *err);

/* A new list of partitions 0 to `count` - 1, each with `offset`. Does not wait. */
rd_kafka_topic_partition_list_t *kafka_partition_list(const char *topic, int32_t count, int64_t offset);

/* Finds an offset in each partition: at RD_KAFKA_OFFSET_BEGINNING, at RD_KAFKA_OFFSET_END, or the first at or after a
 * time in milliseconds, which is RD_KAFKA_OFFSET_END if there is none. `offsets` is resized to hold them. */
MUST_CHECK bool kafka_topic_offsets(struct kafka_client *client, int32_t count, int64_t when, int64_t **offsets,
                                    struct error *err);
