#include "gateway/kafka/producer_conf.h"

static const struct pair defaults[] = {
    { "queue.buffering.max.messages", "25000" }, /* a short queue stays in the processor's cache */
    { "queue.buffering.max.kbytes", "12288" },
    { "message.max.bytes", "1000000000" }, /* the topic has the say */
    { "retry.backoff.ms", "20" },
    { 0 },
};

static size_t size_of(const rd_kafka_conf_t *conf, const char *name)
{
    return (size_t)kafka_conf_number(conf, name);
}

rd_kafka_conf_t *kafka_producer_conf(const struct kafka_options *options, const struct kafka_lessons *lessons,
                                     struct kafka_limits *limits)
{
    rd_kafka_conf_t *conf = kafka_conf_new(options, defaults);
    if (lessons->max_batch_bytes && lessons->max_batch_bytes < size_of(conf, "batch.size"))
        kafka_conf_set_number(conf, "batch.size", (int64_t)lessons->max_batch_bytes);
    size_t queue_records = size_of(conf, "queue.buffering.max.messages");
    *limits = (struct kafka_limits){
        .queue_records = queue_records ? queue_records : SIZE_MAX,
        .queue_memory = size_of(conf, "queue.buffering.max.kbytes") * KIB,
        .batch_records = size_of(conf, "batch.num.messages"),
        .batch_bytes = size_of(conf, "batch.size"),
        .message_bytes = size_of(conf, "message.max.bytes"),
        .compresses = kafka_options_compress(options),
    };

    /* The outbox queues and batches. The library only waits until a batch has been handed over whole. */
    kafka_conf_set_number(conf, "queue.buffering.max.messages", INT32_MAX);
    kafka_conf_set_number(conf, "queue.buffering.max.kbytes", INT32_MAX);
    kafka_conf_set(conf, "linger.ms", "1");

    kafka_conf_set(conf, "max.in.flight", "1");                  /* or a retry could overtake */
    kafka_conf_set(conf, "isolation.level", "read_uncommitted"); /* see kafka_checkpoint_read */
    return conf;
}

void kafka_producer_conf_transactions(rd_kafka_conf_t *conf, const char *key, int64_t wave_time,
                                      const struct kafka_lessons *lessons, struct kafka_limits *limits)
{
    int64_t timeout = lessons->timeout.next ? lessons->timeout.next : kafka_conf_number(conf, "transaction.timeout.ms");
    if (wave_time > timeout / 2)
        timeout = wave_time < INT32_MAX / 2 ? wave_time * 2 : INT32_MAX;
    limits->transaction_timeout = timeout;
    kafka_conf_set_number(conf, "transaction.timeout.ms", timeout);

    char *id = xformat("wavegate.%s", key);
    kafka_conf_set(conf, "transactional.id", id);
    free(id);
    kafka_conf_set(conf, "max.in.flight", "5"); /* the broker keeps this many in order */
}
