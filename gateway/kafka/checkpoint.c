#include "gateway/kafka/checkpoint.h"

#include <stdio.h>

#include "gateway/core/loop.h"
#include "gateway/kafka/topic.h"

/* Always the first, so that adding partitions hides no checkpoint. */
enum { PARTITION = 0 };

enum { POLL_TIME = 5, STALL_LIMIT = 10000 };

struct kafka_checkpoint_reader {
    struct kafka_client *client;
};

static const struct pair consumer_defaults[] = {
    { "fetch.error.backoff.ms", "20" },
    { "fetch.queue.backoff.ms", "10" },
    { 0 },
};

static const struct kafka_handlers handlers = { .free = free };

struct kafka_checkpoint_reader *kafka_checkpoint_reader_new(const struct kafka_producer_options *options,
                                                            struct error *err)
{
    /* One for each target, because a crashed writer's open transaction holds up every reader of the partition. Names
     * that are cut short may share a topic, which the keys allow. Shares have another, because
     * an instance reads the job's own position before it can take shares over and end their transactions. */
    char topic[KAFKA_MAX_TOPIC_NAME + 1];
    snprintf(topic, sizeof topic, "wavegate-%s.%s", options->writes_share ? "shares" : "positions", options->topic);

    rd_kafka_conf_t *conf = kafka_conf_new(options->kafka, consumer_defaults);
    kafka_conf_set(conf, "allow.auto.create.topics", "false"); /* the broker would not make it compacted */
    kafka_conf_set(conf, "enable.auto.commit", "false");
    kafka_conf_set(conf, "topic.auto.commit.enable", "false");
    kafka_conf_set(conf, "auto.offset.reset", "earliest");
    kafka_conf_set(conf, "enable.partition.eof", "true");
    kafka_conf_set(conf, "fetch.wait.max.ms", "5");

    struct kafka_checkpoint_reader *reader = NEW(struct kafka_checkpoint_reader);
    struct kafka_client_options client = { RD_KAFKA_CONSUMER, conf, options->kafka, topic, options->subject };
    reader->client = kafka_client_new(&client, &handlers, reader, err);
    if (reader->client)
        return reader;
    free(reader);
    return NULL;
}

void kafka_checkpoint_reader_close(struct kafka_checkpoint_reader *reader)
{
    if (reader)
        kafka_client_close(reader->client);
}

static bool ensure_topic(struct kafka_client *client, struct error *err)
{
    struct kafka_topic topic = { 0 };
    if (!kafka_topic_look_up(client, &topic, err))
        return false;
    if (!topic.partition_count)
        return kafka_topic_create_compacted(client, err) && kafka_topic_require(client, &topic, err);

    kafka_topic_read_settings(client, &topic);
    if (topic.cleanup == KAFKA_CLEANUP_DELETE || topic.cleanup == KAFKA_CLEANUP_BOTH)
        return error_set(err, "topic %s would let positions expire; set its cleanup.policy to compact",
                         rd_kafka_topic_name(client->topic));
    return true;
}

rd_kafka_topic_t *kafka_checkpoint_prepare(struct kafka_checkpoint_reader *reader, struct kafka_client *producer,
                                           struct error *err)
{
    if (!ensure_topic(reader->client, err))
        return NULL;
    return allocated(rd_kafka_topic_new(producer->handle, rd_kafka_topic_name(reader->client->topic), NULL));
}

/* The consumer's own idea of the end stops at another writer's open transaction, and may lie before our last commit. */
static bool find_end(struct kafka_client *consumer, struct kafka_client *producer, int64_t *end, struct error *err)
{
    struct kafka_client uncommitted = { .handle = producer->handle, .topic = consumer->topic };
    int64_t *ends = NULL;
    bool found = kafka_topic_offsets(&uncommitted, PARTITION + 1, RD_KAFKA_OFFSET_END, &ends, err);
    if (found)
        *end = ends[PARTITION];
    free(ends);
    return found;
}

/* Moves `reached` past the message. */
static bool take(const rd_kafka_message_t *message, const char *key, struct buffer *checkpoint, int64_t *reached,
                 struct error *err)
{
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        *reached = message->offset;
        return true;
    }
    if (message->err)
        return error_transient(err, "%s", rd_kafka_message_errstr(message));
    if (bytes_equal((struct bytes){ message->key, message->key_len }, bytes_of(key))) {
        checkpoint->size = 0;
        buffer_append(checkpoint, message->payload, message->len);
    }
    *reached = message->offset + 1;
    return true;
}

static bool scan(struct kafka_client *consumer, const struct kafka_client *producer, int64_t end, const char *key,
                 struct buffer *checkpoint, struct error *err)
{
    int64_t deadline = loop_now() + STALL_LIMIT;
    for (int64_t reached = 0; reached < end;) {
        rd_kafka_message_t *message = rd_kafka_consume(consumer->topic, PARTITION, POLL_TIME);
        if (message) {
            bool taken = take(message, key, checkpoint, &reached, err);
            rd_kafka_message_destroy(message);
            if (!taken)
                return false;
            deadline = loop_now() + STALL_LIMIT;
        } else if (producer->closing || loop_now() > deadline) {
            return error_transient(err, "its broker does not answer, or another writer has left a transaction open");
        }
    }
    return true;
}

bool kafka_checkpoint_read(struct kafka_checkpoint_reader *reader, struct kafka_client *producer, const char *key,
                           struct buffer *checkpoint, struct error *err)
{
    struct kafka_client *consumer = reader->client;
    int64_t end = 0;
    if (!find_end(consumer, producer, &end, err))
        return false;
    if (end == 0)
        return true;
    if (rd_kafka_consume_start(consumer->topic, PARTITION, 0) != 0)
        return kafka_succeeded(rd_kafka_last_error(), "read the position", err);
    bool scanned = scan(consumer, producer, end, key, checkpoint, err);
    rd_kafka_consume_stop(consumer->topic, PARTITION);
    return scanned || error_wrap(err, "cannot read the position from topic %s", rd_kafka_topic_name(consumer->topic));
}

bool kafka_checkpoint_write(rd_kafka_topic_t *topic, const char *key, struct bytes checkpoint, struct error *err)
{
    return rd_kafka_produce(topic, PARTITION, RD_KAFKA_MSG_F_COPY, (void *)checkpoint.data, checkpoint.size, key,
                            strlen(key), NULL) == 0 ||
           kafka_succeeded(rd_kafka_last_error(), "write the position", err);
}
