#include "gateway/kafka/producer_state.h"

/* In milliseconds. */
enum {
    ABORT_TIMEOUT = 2000,
    MARKER_TIME = 4, /* a transaction that begins before the last one's markers are written is put off for 20 ms */
};

/* The most that librdkafka adds to a key and a value when it checks message.max.bytes, with the wave's header. */
enum { MAX_RECORD_OVERHEAD = 64 };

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
    size_t size = kafka_record_size(record);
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
    producer->handlers->done(producer->owner);
}

static bool commit(void *context, struct error *err)
{
    struct kafka_producer *producer = context;
    rd_kafka_error_t *result = rd_kafka_commit_transaction(producer->client->handle, TRANSACTION_CALL_TIMEOUT);
    return producer_transaction_succeeded(producer, result, "confirm the commit", err);
}

static void on_committed(void *context, const struct error *failure)
{
    struct kafka_producer *producer = context;
    if (failure) {
        producer_fail_unless_explained(producer, failure);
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
        producer_fail_unless_explained(producer, &err);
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
           producer_transaction_succeeded(producer, rd_kafka_begin_transaction(producer->client->handle),
                                          "begin a transaction", err);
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
        producer_fail_unless_explained(producer, &err);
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
        producer_fail(producer, err);
}

static void on_report(void *context, rd_kafka_event_t *event)
{
    struct kafka_producer *producer = context;
    if (rd_kafka_event_error(event)) {
        producer_fail_undelivered(producer, event);
    } else {
        producer->progress_at = loop_now();
        if (!kafka_outbox_delivered(producer->outbox, event))
            producer->awaits_checkpoint = false;
        proceed(producer);
    }
}

static void say_farewell(void *context)
{
    struct kafka_producer *producer = context;
    rd_kafka_t *handle = producer->client->handle;
    if (producer->in_commit && producer->options.transactional && !producer->transaction_error)
        rd_kafka_error_destroy(rd_kafka_abort_transaction(handle, ABORT_TIMEOUT));
    /* librdkafka frees its last error twice if a request is refused while the handle is being destroyed. */
    rd_kafka_purge(handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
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

static const struct kafka_handlers client_handlers = {
    .result = on_report, .broken = on_broken, .farewell = say_farewell, .free = free_producer
};

struct kafka_producer *kafka_producer_new(const struct kafka_producer_options *options,
                                          const struct kafka_producer_handlers *handlers, void *owner,
                                          struct error *err)
{
    struct kafka_producer *producer = NEW(struct kafka_producer);
    *producer = (struct kafka_producer){ *options, handlers, owner, xstrdup(options->key) };
    producer->checkpoint_reader = kafka_checkpoint_reader_new(options, err);
    if (!producer->checkpoint_reader)
        goto fail;

    rd_kafka_conf_t *conf = kafka_producer_conf(options, &producer->limits);
    struct kafka_client_options client = { RD_KAFKA_PRODUCER, conf, options->kafka, options->topic, options->subject };
    producer->client = kafka_client_new(&client, &client_handlers, producer, err);
    if (!producer->client)
        goto fail;

    producer->outbox = kafka_outbox_new(producer->client, &producer->limits, options->marks_waves);
    producer->marker_wait = timer_new(proceed, producer);
    producer->cause_wait = timer_new(producer_fail_unexplained, producer);
    producer_open(producer);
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
    kafka_client_close(producer->client);
}
