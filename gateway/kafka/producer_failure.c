#include <inttypes.h>

#include "gateway/kafka/producer_state.h"

/* In milliseconds. */
enum { CAUSE_WAIT = 250 };

/* A broker that has long been silent is an outage, which no timeout would cure. */
static bool outlived_timeout(const struct kafka_producer *producer)
{
    int64_t timeout = producer->limits.transaction_timeout;
    int64_t now = loop_now();
    bool outage = kafka_outbox_awaits_reports(producer->outbox) && now - producer->progress_at > timeout / 2;
    return timeout && producer->in_commit && now - producer->began_at >= timeout && !outage;
}

static void extend_timeout(struct kafka_timeout *timeout, int64_t used, struct error *err)
{
    if (kafka_timeout_expired(timeout, used)) {
        error_wrap(err, "the transaction outlived its timeout of %" PRId64 " ms, so the next asks for %" PRId64 " ms",
                   used, timeout->next);
        return;
    }
    error_set(err,
              "a wave cannot be written within %" PRId64 " ms, and the broker's transaction.max.timeout.ms allows "
              "little more; raise that, or make the waves smaller",
              used);
}

void producer_fail(struct kafka_producer *producer, const struct error *cause)
{
    struct error err = *cause;
    if (err.transient && outlived_timeout(producer))
        extend_timeout(&producer->options.lessons->timeout, producer->limits.transaction_timeout, &err);
    producer->handlers->failed(producer->owner, &err, NULL);
}

void producer_fail_unless_explained(struct kafka_producer *producer, const struct error *symptom)
{
    if (producer->step == STEP_FAILING)
        return;
    producer->step = STEP_FAILING;
    producer->symptom = *symptom;
    timer_start(producer->cause_wait, CAUSE_WAIT);
}

void producer_fail_unexplained(void *context)
{
    struct kafka_producer *producer = context;
    producer_fail(producer, &producer->symptom);
}

/* A broker refuses a whole batch. Only a record that travelled alone is to blame; else batches must shrink. */
static void fail_as_too_large(struct kafka_producer *producer, rd_kafka_event_t *report, struct error *err)
{
    size_t count = rd_kafka_event_message_count(report);
    size_t size = 0;
    const struct kafka_record *record = NULL;
    for (const rd_kafka_message_t *message; (message = rd_kafka_event_message_next(report));) {
        size += message->key_len + message->len;
        record = kafka_outbox_record(message);
    }
    if (count > 1) {
        producer->options.lessons->max_batch_bytes = size / 2 + 1;
        error_transient(err, "a batch of %zu bytes is over the topic's max.message.bytes; making smaller ones", size);
    } else {
        error_set(err, "a %s of %zu bytes is too large for the topic's max.message.bytes",
                  record ? "message" : "position", size);
    }
    producer->handlers->failed(producer->owner, err, count == 1 && record ? &record->origin : NULL);
}

void producer_fail_undelivered(struct kafka_producer *producer, rd_kafka_event_t *report)
{
    rd_kafka_resp_err_t code = rd_kafka_event_error(report);
    struct error err;
    error_transient(&err, "%zu messages were not delivered: %s", rd_kafka_event_message_count(report),
                    rd_kafka_err2str(code));
    switch (code) {
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
        fail_as_too_large(producer, report, &err);
        break;
    case RD_KAFKA_RESP_ERR__PURGE_QUEUE:
    case RD_KAFKA_RESP_ERR__PURGE_INFLIGHT:
        producer_fail_unless_explained(producer, &err);
        break;
    case RD_KAFKA_RESP_ERR_INVALID_RECORD: /* the topic's rules will refuse it again */
        err.transient = false;
        producer_fail(producer, &err);
        break;
    default:
        producer_fail(producer, &err);
    }
}

bool producer_transaction_succeeded(struct kafka_producer *producer, rd_kafka_error_t *result, const char *action,
                                    struct error *err)
{
    if (!result)
        return true;
    producer->transaction_error = rd_kafka_error_code(result);
    error_transient(err, "cannot %s: %s", action,
                    producer->transaction_error == RD_KAFKA_RESP_ERR__TIMED_OUT
                        ? "the transaction coordinator does not answer"
                        : rd_kafka_error_string(result));
    rd_kafka_error_destroy(result);
    return false;
}
