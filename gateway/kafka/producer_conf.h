/* How a producer is configured: by the user's properties, the job, and what its predecessors have learned. */
#pragma once

#include "gateway/kafka/options.h"
#include "gateway/kafka/timeout.h"

/* What one producer learns for the next. Zero is nothing. */
struct kafka_lessons {
    size_t max_batch_bytes;
    struct kafka_timeout timeout;
};

/* What the gateway keeps to by itself. */
struct kafka_limits {
    size_t queue_records;
    size_t queue_memory;
    size_t batch_records;
    size_t batch_bytes;
    size_t message_bytes;
    bool compresses;
    int64_t transaction_timeout; /* 0 without transactions */
};

/* All that it points to but `key` must last as long as the producer. */
struct kafka_producer_options {
    const struct kafka_options *kafka;
    const char *topic;
    const char *key; /* of the checkpoint, and in the transactional id */
    const char *subject;
    const char *compression;
    bool transactional;
    bool marks_waves;
    bool writes_share; /* of a shared job: it is one of many, so it queues less */
    int64_t wave_time; /* how long the job may take to fill a commit that has begun */
    struct kafka_lessons *lessons;
};

rd_kafka_conf_t *kafka_producer_conf(const struct kafka_producer_options *options, struct kafka_limits *limits);
