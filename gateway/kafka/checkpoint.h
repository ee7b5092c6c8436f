/* The compacted topic in which the outputs to one topic keep their checkpoints, each under its own key. */
#pragma once

#include "gateway/kafka/client.h"
#include "gateway/kafka/producer_conf.h"

/* Reads one key's checkpoint through a consumer of its own. */
struct kafka_checkpoint_reader;

MUST_CHECK struct kafka_checkpoint_reader *kafka_checkpoint_reader_new(const struct kafka_producer_options *options,
                                                                       struct error *err);

/* Accepts NULL. */
void kafka_checkpoint_reader_close(struct kafka_checkpoint_reader *reader);

/* Off the loop. Creates the topic if it is missing, and returns `producer`'s handle for it, or NULL. */
MUST_CHECK rd_kafka_topic_t *kafka_checkpoint_prepare(struct kafka_checkpoint_reader *reader,
                                                      struct kafka_client *producer, struct error *err);

/* Off the loop, and only once earlier writers are fenced. Leaves `checkpoint` empty if there is none. `producer` must
 * have isolation.level=read_uncommitted. */
MUST_CHECK bool kafka_checkpoint_read(struct kafka_checkpoint_reader *reader, struct kafka_client *producer,
                                      const char *key, struct buffer *checkpoint, struct error *err);

/* Queues a copy. Its delivery report has no opaque. */
MUST_CHECK bool kafka_checkpoint_write(rd_kafka_topic_t *topic, const char *key, struct bytes checkpoint,
                                       struct error *err);
