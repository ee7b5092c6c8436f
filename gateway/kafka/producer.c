#include "gateway/kafka/producer.h"

#include <inttypes.h>

#include "gateway/core/log.h"
#include "gateway/core/loop.h"
#include "gateway/kafka/checkpoint.h"

/* In milliseconds. */
enum {
    TRANSACTION_CALL_TIMEOUT = 15000, /* for one try: librdkafka can mix up the results of a call that is resumed */
    ABORT_TIMEOUT = 2000,
    CAUSE_WAIT = 250,
    MARKER_TIME = 4, /* a transaction that begins before the last one's markers are written is put off for 20 ms */
};

enum step {
    STEP_OPEN,
    STEP_NONE,
    STEP_SEND,       /* waits for room */
    STEP_ROWS,       /* a commit waits until the checkpoint may follow them */
    STEP_CHECKPOINT, /* a commit waits for the last reports */
    STEP_COMMIT,
    STEP_FAILING, /* waits for the cause */
};

/* The most that librdkafka adds to a key and a value when it checks message.max.bytes, with the wave's header. */
enum { MAX_RECORD_OVERHEAD = 64 };

struct kafka_producer {
    struct kafka_producer_options options;
    char *key;
    struct kafka_client *client;
    struct kafka_outbox *outbox;
    struct kafka_topic topic;
    struct kafka_limits limits;

    /* These belong to the call that is under way. */
    struct kafka_checkpoint_reader *checkpoint_reader;
    rd_kafka_topic_t *checkpoint_topic;
    struct buffer checkpoint;
    rd_kafka_resp_err_t transaction_error;
    struct kafka_topic surveyed;

    enum step step;
    bool in_commit; /* rows or a checkpoint have come since the last one */
    bool awaits_checkpoint;
    int64_t began_at;
    int64_t progress_at;
    struct error symptom;
    struct timer *cause_wait;
    struct timer *marker_wait;
    struct timer *next_survey;
};

/* Failures */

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

static void fail(struct kafka_producer *producer, const struct error *cause)
{
    struct error err = *cause;
    if (err.transient && outlived_timeout(producer))
        extend_timeout(&producer->options.lessons->timeout, producer->limits.transaction_timeout, &err);
    producer->options.handlers->failed(producer->options.owner, &err, NULL);
}

/* A failed delivery spoils the transaction before its own report arrives, so other errors wait a moment for that. */
static void fail_unless_explained(struct kafka_producer *producer, const struct error *symptom)
{
    if (producer->step == STEP_FAILING)
        return;
    producer->step = STEP_FAILING;
    producer->symptom = *symptom;
    timer_start(producer->cause_wait, CAUSE_WAIT);
}

static void on_unexplained(void *context)
{
    struct kafka_producer *producer = context;
    fail(producer, &producer->symptom);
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
    producer->options.handlers->failed(producer->options.owner, err, count == 1 && record ? &record->origin : NULL);
}

static void on_undelivered(struct kafka_producer *producer, rd_kafka_event_t *report)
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
        fail_unless_explained(producer, &err);
        break;
    case RD_KAFKA_RESP_ERR_INVALID_RECORD: /* the topic's rules will refuse it again */
        err.transient = false;
        fail(producer, &err);
        break;
    default:
        fail(producer, &err);
    }
}

/* Frees the result of a transaction call. */
static bool transaction_succeeded(struct kafka_producer *producer, rd_kafka_error_t *result, const char *action,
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

/* Writing */

struct kafka_outbox *kafka_producer_outbox(struct kafka_producer *producer)
{
    return producer->outbox;
}

const struct kafka_topic *kafka_producer_topic(const struct kafka_producer *producer)
{
    return &producer->topic;
}

bool kafka_producer_fits(const struct kafka_producer *producer, const struct kafka_record *record, struct error *err)
{
    size_t size = record->key_size + record->value_size;
    if (size + MAX_RECORD_OVERHEAD > producer->limits.message_bytes)
        return error_set(err, "a message of %zu bytes is too large for the property message.max.bytes, %zu", size,
                         producer->limits.message_bytes);
    size_t limit = producer->topic.max_message_bytes;
    if (LIKELY(size + 2 * MAX_RECORD_OVERHEAD < limit) || !limit || producer->limits.compresses ||
        kafka_record_wire_size(record) <= limit)
        return true;
    return error_set(err,
                     "a message of %zu bytes (%zu as it is sent) is too large for the topic's max.message.bytes, %zu",
                     size, kafka_record_wire_size(record), limit);
}

static void answer(struct kafka_producer *producer)
{
    producer->step = STEP_NONE;
    producer->options.handlers->done(producer->options.owner);
}

static bool commit(void *context, struct error *err)
{
    struct kafka_producer *producer = context;
    rd_kafka_error_t *result = rd_kafka_commit_transaction(producer->client->handle, TRANSACTION_CALL_TIMEOUT);
    return transaction_succeeded(producer, result, "confirm the commit", err);
}

static void on_committed(void *context, const struct error *failure)
{
    struct kafka_producer *producer = context;
    if (failure) {
        fail_unless_explained(producer, failure);
        return;
    }
    producer->in_commit = false;
    if (producer->options.transactional)
        timer_start(producer->marker_wait, MARKER_TIME);
    answer(producer);
}

/* Without a transaction the checkpoint must not overtake the rows. */
static bool send_what_is_due(struct kafka_producer *producer, struct error *err)
{
    struct kafka_outbox *outbox = producer->outbox;
    if (timer_is_running(producer->marker_wait))
        return true;
    if (!kafka_outbox_awaits_reports(outbox))
        producer->progress_at = loop_now();
    if (!kafka_outbox_send(outbox, producer->step == STEP_ROWS, err))
        return false;
    if (producer->step != STEP_ROWS || kafka_outbox_has_unsent(outbox) ||
        (!producer->options.transactional && kafka_outbox_awaits_reports(outbox)))
        return true;
    producer->step = STEP_CHECKPOINT;
    producer->awaits_checkpoint = true;
    return kafka_checkpoint_write(producer->checkpoint_topic, producer->key, buffer_bytes(&producer->checkpoint), err);
}

/* Takes the step that is under way as far as it can go now. */
static void proceed(void *context)
{
    struct kafka_producer *producer = context;
    struct error err;
    if (producer->step == STEP_FAILING)
        return;
    if (!send_what_is_due(producer, &err)) {
        fail_unless_explained(producer, &err);
    } else if (producer->step == STEP_SEND && !kafka_outbox_is_full(producer->outbox)) {
        answer(producer);
    } else if (producer->step == STEP_CHECKPOINT && !producer->awaits_checkpoint &&
               !kafka_outbox_awaits_reports(producer->outbox)) {
        producer->step = STEP_COMMIT;
        if (producer->options.transactional)
            kafka_client_call(producer->client, commit, on_committed);
        else
            on_committed(producer, NULL);
    }
}

static bool begin(struct kafka_producer *producer, struct error *err)
{
    producer->in_commit = true;
    producer->began_at = loop_now();
    return !producer->options.transactional ||
           transaction_succeeded(producer, rd_kafka_begin_transaction(producer->client->handle), "begin a transaction",
                                 err);
}

static void take_step(struct kafka_producer *producer, enum step step)
{
    struct error err;
    if (producer->step == STEP_FAILING)
        return;
    producer->step = step;
    if (producer->in_commit || begin(producer, &err))
        proceed(producer);
    else
        fail_unless_explained(producer, &err);
}

void kafka_producer_send(struct kafka_producer *producer)
{
    kafka_outbox_finish(producer->outbox);
    take_step(producer, STEP_SEND);
}

void kafka_producer_commit(struct kafka_producer *producer, const char *checkpoint)
{
    producer->checkpoint.size = 0;
    buffer_append_text(&producer->checkpoint, checkpoint);
    kafka_outbox_close_wave(producer->outbox);
    take_step(producer, STEP_ROWS);
}

static void on_broken(void *context, const struct error *err)
{
    struct kafka_producer *producer = context;
    if (producer->step != STEP_OPEN) /* the opening call fails too, and knows more */
        fail(producer, err);
}

static void on_report(void *context, rd_kafka_event_t *event)
{
    struct kafka_producer *producer = context;
    if (rd_kafka_event_error(event)) {
        on_undelivered(producer, event);
    } else {
        producer->progress_at = loop_now();
        if (!kafka_outbox_delivered(producer->outbox, event))
            producer->awaits_checkpoint = false;
        proceed(producer);
    }
}

/* Watching the topic */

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
    timer_start(producer->next_survey, KAFKA_SURVEY_INTERVAL);
}

static void on_surveyed(void *context, const struct error *failure)
{
    struct kafka_producer *producer = context;
    if (!failure) {
        if (producer->surveyed.partition_count > producer->topic.partition_count)
            log_info(producer->client->subject, "the topic now has %d partitions", producer->surveyed.partition_count);
        adopt_survey(producer);
    } else if (failure->transient) {
        kafka_client_warn(producer->client, failure->text);
        timer_start(producer->next_survey, KAFKA_SURVEY_INTERVAL);
    } else {
        fail(producer, failure);
    }
}

static void start_survey(void *context)
{
    struct kafka_producer *producer = context;
    kafka_client_call(producer->client, survey, on_surveyed);
}

/* Opening */

static bool batches_are_too_large(const struct kafka_producer *producer)
{
    return producer->surveyed.max_message_bytes && producer->surveyed.max_message_bytes < producer->limits.batch_bytes;
}

static bool fence(struct kafka_producer *producer, struct error *err)
{
    if (!producer->options.transactional)
        return true;
    rd_kafka_error_t *result = rd_kafka_init_transactions(producer->client->handle, TRANSACTION_CALL_TIMEOUT);
    return transaction_succeeded(producer, result, "start transactions", err);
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
            producer->options.handlers->outdated(producer->options.owner);
            return;
        }
        error_set(&err,
                  "a transaction timeout of %" PRId64 " ms is over the broker's transaction.max.timeout.ms; lower the "
                  "property transaction.timeout.ms, or the job's max_delay",
                  producer->limits.transaction_timeout);
    } else if (producer->transaction_error == RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE) {
        error_set(&err, "%s; for brokers without transactions, set delivery: at_least_once", failure->text);
    }
    fail(producer, &err);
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
        producer->options.handlers->outdated(producer->options.owner);
    } else {
        producer->step = STEP_NONE;
        adopt_survey(producer);
        producer->options.handlers->opened(producer->options.owner, buffer_bytes(&producer->checkpoint));
    }
}

static void say_farewell(void *context)
{
    struct kafka_producer *producer = context;
    rd_kafka_t *handle = producer->client->handle;
    if (producer->in_commit && producer->options.transactional && !producer->transaction_error)
        rd_kafka_error_destroy(rd_kafka_abort_transaction(handle, ABORT_TIMEOUT));
    if (producer->checkpoint_topic)
        rd_kafka_topic_destroy(producer->checkpoint_topic);
}

static void free_producer(void *context)
{
    struct kafka_producer *producer = context;
    kafka_checkpoint_reader_close(producer->checkpoint_reader);
    if (producer->outbox)
        kafka_outbox_free(producer->outbox);
    buffer_free(&producer->checkpoint);
    free(producer->key);
    free(producer);
}

static const struct kafka_handlers handlers = {
    .result = on_report, .broken = on_broken, .farewell = say_farewell, .free = free_producer
};

struct kafka_producer *kafka_producer_new(const struct kafka_producer_options *options, struct error *err)
{
    struct kafka_producer *producer = NEW(struct kafka_producer);
    producer->options = *options;
    producer->key = xstrdup(options->key);
    producer->checkpoint_reader = kafka_checkpoint_reader_new(options->kafka, options->subject, err);
    if (!producer->checkpoint_reader)
        goto fail;

    rd_kafka_conf_t *conf = kafka_producer_conf(options->kafka, options->lessons, &producer->limits);
    if (options->transactional)
        kafka_producer_conf_transactions(conf, options->key, options->wave_time, options->lessons, &producer->limits);
    producer->client =
        kafka_client_new(RD_KAFKA_PRODUCER, conf, options->kafka->topic, options->subject, &handlers, producer, err);
    if (!producer->client)
        goto fail;

    producer->outbox = kafka_outbox_new(producer->client, &producer->limits, options->marks_waves);
    producer->marker_wait = timer_new(proceed, producer);
    producer->cause_wait = timer_new(on_unexplained, producer);
    producer->next_survey = timer_new(start_survey, producer);
    kafka_client_call(producer->client, open_topic, on_opened);
    return producer;
fail:
    free_producer(producer);
    return NULL;
}

void kafka_producer_close(struct kafka_producer *producer)
{
    if (!producer)
        return;
    timer_free(producer->marker_wait);
    timer_free(producer->cause_wait);
    timer_free(producer->next_survey);
    kafka_client_close(producer->client);
}
