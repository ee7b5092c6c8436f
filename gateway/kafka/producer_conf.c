#include "gateway/kafka/producer_conf.h"

static size_t size_of(const rd_kafka_conf_t *conf, const char *name)
{
    return (size_t)kafka_conf_number(conf, name);
}

static void use_transactions(rd_kafka_conf_t *conf, const struct kafka_producer_options *options,
                             struct kafka_limits *limits)
{
    int64_t timeout = options->lessons->timeout.next ? options->lessons->timeout.next
                                                     : kafka_conf_number(conf, "transaction.timeout.ms");
    if (options->wave_time > timeout / 2)
        timeout = options->wave_time < INT32_MAX / 2 ? options->wave_time * 2 : INT32_MAX;
    limits->transaction_timeout = timeout;
    kafka_conf_set_number(conf, "transaction.timeout.ms", timeout);

    char *id = xformat("wavegate.%s", options->key);
    kafka_conf_set(conf, "transactional.id", id);
    free(id);
    kafka_conf_set(conf, "max.in.flight", "5"); /* the broker keeps this many in order */
}

static bool compresses(const struct kafka_producer_options *options)
{
    const char *codec = kafka_options_property(options->kafka, "compression.codec");
    if (!codec)
        codec = kafka_options_property(options->kafka, "compression.type");
    if (!codec)
        codec = options->compression;
    return strcmp(codec, "none") != 0;
}

rd_kafka_conf_t *kafka_producer_conf(const struct kafka_producer_options *options, struct kafka_limits *limits)
{
    const struct pair defaults[] = {
        { "queue.buffering.max.messages",
          options->writes_share ? "5000" : "25000" }, /* a short queue stays in the processor's cache */
        { "queue.buffering.max.kbytes", options->writes_share ? "2048" : "12288" },
        { "message.max.bytes", "1000000000" }, /* the topic has the say */
        { "retry.backoff.ms", "20" },
        { "compression.codec", options->compression },
        { 0 },
    };
    const struct kafka_lessons *lessons = options->lessons;
    rd_kafka_conf_t *conf = kafka_conf_new(options->kafka, defaults);
    if (lessons->max_batch_bytes && lessons->max_batch_bytes < size_of(conf, "batch.size"))
        kafka_conf_set_number(conf, "batch.size", (int64_t)lessons->max_batch_bytes);
    size_t queue_records = size_of(conf, "queue.buffering.max.messages");
    *limits = (struct kafka_limits){
        .queue_records = queue_records ? queue_records : SIZE_MAX,
        .queue_memory = size_of(conf, "queue.buffering.max.kbytes") * KIB,
        .batch_records = size_of(conf, "batch.num.messages"),
        .batch_bytes = size_of(conf, "batch.size"),
        .message_bytes = size_of(conf, "message.max.bytes"),
        .compresses = compresses(options),
    };

    /* The outbox queues and batches. The library only waits until a batch has been handed over whole. */
    kafka_conf_set_number(conf, "queue.buffering.max.messages", INT32_MAX);
    kafka_conf_set_number(conf, "queue.buffering.max.kbytes", INT32_MAX);
    kafka_conf_set(conf, "linger.ms", "1");

    kafka_conf_set(conf, "max.in.flight", "1");                  /* or a retry could overtake */
    kafka_conf_set(conf, "isolation.level", "read_uncommitted"); /* see kafka_checkpoint_read */
    if (options->transactional)
        use_transactions(conf, options, limits);
    return conf;
}
