#include <inttypes.h>

#include "gateway/core/log.h"
#include "gateway/kafka/producer_state.h"

static bool survey(void *context, struct error *err)
{
    struct kafka_producer *producer = context;
    if (!kafka_topic_require(producer->client, &producer->surveyed, err))
        return false;
    if (producer->surveyed.max_message_bytes) /* a broker that has refused is not pestered */
        kafka_topic_read_settings(producer->client, &producer->surveyed);
    return true;
}

static void adopt_survey(struct kafka_producer *producer)
{
    producer->topic = producer->surveyed;
    kafka_outbox_set_partitions(producer->outbox, producer->topic.partition_count);
}

static void on_surveyed(void *context, const struct error *failure)
{
    struct kafka_producer *producer = context;
    if (failure) {
        producer_fail(producer, failure);
        return;
    }
    if (producer->surveyed.partition_count > producer->topic.partition_count)
        log_info(producer->client->subject, "the topic now has %d partitions", producer->surveyed.partition_count);
    adopt_survey(producer);
}

static bool batches_are_too_large(const struct kafka_producer *producer)
{
    return producer->surveyed.max_message_bytes && producer->surveyed.max_message_bytes < producer->limits.batch_bytes;
}

static bool fence(struct kafka_producer *producer, struct error *err)
{
    if (!producer->options.transactional)
        return true;
    rd_kafka_error_t *result = rd_kafka_init_transactions(producer->client->handle, TRANSACTION_CALL_TIMEOUT);
    return producer_transaction_succeeded(producer, result, "start transactions", err);
}

static bool open_topic(void *context, struct error *err)
{
    struct kafka_producer *producer = context;
    struct kafka_client *client = producer->client;
    if (!kafka_topic_require(client, &producer->surveyed, err))
        return false;
    kafka_topic_read_settings(client, &producer->surveyed);
    if (batches_are_too_large(producer))
        return true;
    producer->checkpoint_topic = kafka_checkpoint_prepare(producer->checkpoint_reader, client, err);
    if (!producer->checkpoint_topic)
        return false;
    if (client->closing) /* it would fence its own successor */
        return true;
    return fence(producer, err) &&
           kafka_checkpoint_read(producer->checkpoint_reader, client, producer->key, &producer->checkpoint, err);
}

static void fail_to_open(struct kafka_producer *producer, const struct error *failure)
{
    struct error err = *failure;
    if (producer->transaction_error == RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT) {
        if (kafka_timeout_refused(&producer->options.lessons->timeout, producer->limits.transaction_timeout)) {
            producer->handlers->outdated(producer->owner);
            return;
        }
        error_set(&err,
                  "a transaction timeout of %" PRId64 " ms is over the broker's transaction.max.timeout.ms; lower the "
                  "property transaction.timeout.ms, or the job's max_delay",
                  producer->limits.transaction_timeout);
    } else if (producer->transaction_error == RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE) {
        error_set(&err, "%s; for brokers without transactions, set delivery: at_least_once", failure->text);
    }
    producer_fail(producer, &err);
}

static void on_opened(void *context, const struct error *failure)
{
    struct kafka_producer *producer = context;
    kafka_checkpoint_reader_close(producer->checkpoint_reader);
    producer->checkpoint_reader = NULL;
    if (failure) {
        fail_to_open(producer, failure);
    } else if (batches_are_too_large(producer)) {
        producer->options.lessons->max_batch_bytes = producer->surveyed.max_message_bytes;
        producer->handlers->outdated(producer->owner);
    } else {
        producer->step = STEP_NONE;
        adopt_survey(producer);
        kafka_client_watch(producer->client, survey, on_surveyed);
        producer->handlers->opened(producer->owner, buffer_bytes(&producer->checkpoint));
    }
}

void producer_open(struct kafka_producer *producer)
{
    kafka_client_call(producer->client, open_topic, on_opened);
}
