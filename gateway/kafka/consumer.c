#include "gateway/kafka/consumer.h"

#include "gateway/core/log.h"
#include "gateway/core/loop.h"
#include "gateway/kafka/scan.h"

/* In milliseconds. */
enum { GROUP_COMMIT_DELAY = 500, LAST_COMMIT_TIMEOUT = 3000 };

struct kafka_consumer {
    struct kafka_consumer_options options;
    struct kafka_client *client;

    struct kafka_survey survey; /* belongs to the call that is under way */
    int64_t start_time;
    struct timer *next_survey;
    int64_t surveyed_at; /* the last time with success; 0 before any */
    struct kafka_position latest;

    bool started;
    struct kafka_scan scan;
    rd_kafka_topic_partition_list_t *assigned; /* NULL until the start has been checked */

    /* A quarter of the library's queue, and how much has been taken since its fetcher was last woken. */
    struct {
        size_t records, bytes;
    } wake_after, taken;

    struct timer *next_commit;
    bool committing;
    rd_kafka_topic_partition_list_t *last_commit;
};

static void fail(void *context, const struct error *err)
{
    struct kafka_consumer *consumer = context;
    consumer->options.handlers->failed(consumer->options.owner, err);
}

/* Telling the group */

/* NULL if there is nothing to tell. */
static rd_kafka_topic_partition_list_t *released_offsets(const struct kafka_consumer *consumer)
{
    if (!consumer->options.released->count)
        return NULL;
    struct kafka_position position = { 0 };
    kafka_position_copy(&position, consumer->options.released);
    kafka_scan_skip_gaps(&consumer->scan, &position);
    rd_kafka_topic_partition_list_t *offsets = kafka_partition_list(consumer->options.kafka->topic, position.count, 0);
    for (int32_t partition = 0; partition < position.count; partition++)
        offsets->elems[partition].offset = position.places[partition].next;
    kafka_position_free(&position);
    return offsets;
}

void kafka_consumer_note_release(struct kafka_consumer *consumer)
{
    if (!timer_is_running(consumer->next_commit))
        timer_start(consumer->next_commit, GROUP_COMMIT_DELAY);
}

/* One at a time and none before the start, because librdkafka begins no partition while a commit is open. */
static void commit_to_group(void *context)
{
    struct kafka_consumer *consumer = context;
    if (consumer->committing || !consumer->assigned) {
        kafka_consumer_note_release(consumer);
        return;
    }
    rd_kafka_topic_partition_list_t *offsets = released_offsets(consumer);
    if (!offsets)
        return;
    consumer->committing =
        !rd_kafka_commit_queue(consumer->client->handle, offsets, consumer->client->events, NULL, NULL);
    rd_kafka_topic_partition_list_destroy(offsets);
}

static void on_committed(void *context, rd_kafka_event_t *event)
{
    struct kafka_consumer *consumer = context;
    struct error err;
    consumer->committing = false;
    if (!kafka_succeeded(rd_kafka_event_error(event), "commit offsets to the group, so its lag is out of date", &err))
        kafka_client_warn(consumer->client, err.text);
}

static void say_farewell(void *context)
{
    struct kafka_consumer *consumer = context;
    if (!consumer->last_commit)
        return;
    rd_kafka_queue_t *replies = rd_kafka_queue_new(consumer->client->handle);
    if (!rd_kafka_commit_queue(consumer->client->handle, consumer->last_commit, replies, NULL, NULL))
        rd_kafka_event_destroy(rd_kafka_queue_poll(replies, LAST_COMMIT_TIMEOUT));
    rd_kafka_queue_destroy(replies);
    rd_kafka_topic_partition_list_destroy(consumer->last_commit);
}

/* Watching the topic */

static bool survey_all(void *context, struct error *err)
{
    struct kafka_consumer *consumer = context;
    return kafka_survey_all(&consumer->survey, consumer->client, consumer->start_time, err);
}

static void on_described(void *context, const struct error *failure)
{
    struct kafka_consumer *consumer = context;
    if (failure)
        fail(consumer, failure);
    else
        consumer->options.handlers->described(consumer->options.owner, &consumer->survey);
}

void kafka_consumer_describe(struct kafka_consumer *consumer, int64_t time)
{
    consumer->start_time = time;
    kafka_client_call(consumer->client, survey_all, on_described);
}

/* Starts fetching the lanes from `first` on. */
static bool assign(struct kafka_consumer *consumer, int32_t first, struct error *err)
{
    rd_kafka_topic_partition_list_t *added = rd_kafka_topic_partition_list_new(0);
    for (int32_t partition = first; partition < consumer->scan.count; partition++) {
        int64_t offset = kafka_scan_first_offset(&consumer->scan, partition);
        if (offset == RD_KAFKA_OFFSET_INVALID)
            continue;
        kafka_client_gather(consumer->client, partition);
        rd_kafka_topic_partition_list_add(added, consumer->scan.topic, partition)->offset = offset;
        rd_kafka_topic_partition_list_add(consumer->assigned, consumer->scan.topic, partition);
    }
    rd_kafka_error_t *result = added->cnt ? rd_kafka_incremental_assign(consumer->client->handle, added) : NULL;
    bool succeeded = kafka_succeeded(rd_kafka_error_code(result), "start reading", err);
    rd_kafka_error_destroy(result);
    rd_kafka_topic_partition_list_destroy(added);
    return succeeded;
}

static void adopt_survey(struct kafka_consumer *consumer)
{
    consumer->surveyed_at = loop_now();
    kafka_position_set_offsets(&consumer->latest, consumer->survey.latest, consumer->survey.topic.partition_count);
    timer_start(consumer->next_survey, KAFKA_SURVEY_INTERVAL);
    kafka_consumer_note_release(consumer); /* a group's offsets expire unless they are renewed */
}

static bool has_shrunk(const struct kafka_consumer *consumer)
{
    for (int32_t partition = 0; partition < consumer->latest.count; partition++)
        if (partition >= consumer->survey.topic.partition_count ||
            consumer->survey.latest[partition] < consumer->latest.places[partition].next)
            return true;
    return false;
}

static bool follow_changes(struct kafka_consumer *consumer, struct error *err)
{
    if (has_shrunk(consumer))
        return error_transient(err, "topic %s has shrunk; checking the position", consumer->scan.topic);
    adopt_survey(consumer);
    int32_t known = consumer->scan.count;
    if (consumer->latest.count == known)
        return true;
    log_info(consumer->client->subject, "the topic now has %d partitions", consumer->latest.count);
    kafka_scan_widen(&consumer->scan, consumer->latest.count);
    return assign(consumer, known, err);
}

static void on_surveyed(void *context, const struct error *failure)
{
    struct kafka_consumer *consumer = context;
    struct error err;
    if (failure && failure->transient) { /* the library reconnects by itself */
        kafka_client_warn(consumer->client, failure->text);
        timer_start(consumer->next_survey, KAFKA_SURVEY_INTERVAL);
    } else if (failure || !follow_changes(consumer, &err)) {
        fail(consumer, failure ? failure : &err);
    }
}

static bool survey_end(void *context, struct error *err)
{
    struct kafka_consumer *consumer = context;
    return kafka_survey_end(&consumer->survey, consumer->client, err);
}

static void start_survey(void *context)
{
    struct kafka_consumer *consumer = context;
    kafka_client_call(consumer->client, survey_end, on_surveyed);
}

int64_t kafka_consumer_lag(const struct kafka_consumer *consumer, const struct kafka_position *position)
{
    int64_t lag = 0;
    for (int32_t partition = 0; partition < consumer->latest.count; partition++) {
        int64_t behind = consumer->latest.places[partition].next - kafka_position_get(position, partition).next;
        lag += behind > 0 ? behind : 0;
    }
    return lag;
}

int64_t kafka_consumer_silence(const struct kafka_consumer *consumer)
{
    return consumer->surveyed_at ? loop_now() - consumer->surveyed_at : 0;
}

/* Starting and ending */

static bool survey_start(void *context, struct error *err)
{
    struct kafka_consumer *consumer = context;
    if (!kafka_survey_range(&consumer->survey, consumer->client, err))
        return false;
    kafka_topic_read_settings(consumer->client, &consumer->survey.topic);
    return true;
}

static bool begin_fetching(struct kafka_consumer *consumer, struct error *err)
{
    if (!kafka_scan_check(&consumer->scan, &consumer->survey, err))
        return false;
    adopt_survey(consumer);
    consumer->assigned = rd_kafka_topic_partition_list_new(consumer->scan.count);
    return assign(consumer, 0, err);
}

static void on_start_surveyed(void *context, const struct error *failure)
{
    struct kafka_consumer *consumer = context;
    struct error err;
    if (failure || !begin_fetching(consumer, &err))
        fail(consumer, failure ? failure : &err);
    else
        consumer->options.handlers->readable(consumer->options.owner); /* it may be done already */
}

void kafka_consumer_start(struct kafka_consumer *consumer, const struct kafka_position *from,
                          const struct kafka_position *until)
{
    consumer->started = true;
    kafka_scan_init(&consumer->scan, consumer->options.kafka->topic, from, until);
    kafka_client_call(consumer->client, survey_start, on_start_surveyed);
}

bool kafka_consumer_has_started(const struct kafka_consumer *consumer)
{
    return consumer->started;
}

static void on_readable(void *context)
{
    struct kafka_consumer *consumer = context;
    if (consumer->assigned)
        consumer->options.handlers->readable(consumer->options.owner);
}

/* The topic may be another by the time that they are back, and only a new start would find that out. */
static void on_cut_off(void *context)
{
    struct kafka_consumer *consumer = context;
    struct error err;
    error_transient(&err, "the connections to all brokers are lost");
    if (consumer->assigned)
        fail(consumer, &err);
}

static void free_consumer(void *context)
{
    struct kafka_consumer *consumer = context;
    kafka_scan_free(&consumer->scan);
    kafka_position_free(&consumer->latest);
    kafka_survey_free(&consumer->survey);
    free(consumer);
}

static const struct kafka_handlers handlers = {
    on_committed, fail, on_cut_off, on_readable, say_farewell, free_consumer
};

/* The library unpacks a fetch whole and adds some 300 bytes to each record, so only small fetches keep memory small. */
static const struct pair defaults[] = {
    { "queued.min.messages", "20000" },
    { "queued.max.messages.kbytes", "8192" },
    { "fetch.max.bytes", "524288" },
    { "fetch.wait.max.ms", "250" },
    { "fetch.queue.backoff.ms", "10" },
    { "fetch.error.backoff.ms", "100" },
    { 0 },
};

struct kafka_consumer *kafka_consumer_new(const struct kafka_consumer_options *options, struct error *err)
{
    rd_kafka_conf_t *conf = kafka_conf_new(options->kafka, defaults);
    kafka_conf_set(conf, "group.id", options->group);
    kafka_conf_set(conf, "message.max.bytes", "1000"); /* limits nothing here, but may not exceed fetch.max.bytes */
    kafka_conf_set(conf, "enable.auto.commit", "false");
    kafka_conf_set(conf, "enable.auto.offset.store", "false");
    kafka_conf_set(conf, "auto.offset.reset", "error");
    kafka_conf_set(conf, "enable.partition.eof", "true");
    kafka_conf_set(conf, "consume.callback.max.messages", "128");

    struct kafka_consumer *consumer = NEW(struct kafka_consumer);
    consumer->options = *options;
    consumer->wake_after.records = (size_t)kafka_conf_number(conf, "queued.min.messages") / 4;
    consumer->wake_after.bytes = (size_t)kafka_conf_number(conf, "queued.max.messages.kbytes") * KIB / 4;
    consumer->client =
        kafka_client_new(RD_KAFKA_CONSUMER, conf, options->kafka->topic, options->subject, &handlers, consumer, err);
    if (!consumer->client) {
        free_consumer(consumer);
        return NULL;
    }
    consumer->next_survey = timer_new(start_survey, consumer);
    consumer->next_commit = timer_new(commit_to_group, consumer);
    return consumer;
}

void kafka_consumer_close(struct kafka_consumer *consumer)
{
    if (!consumer)
        return;
    timer_free(consumer->next_survey);
    timer_free(consumer->next_commit);
    consumer->last_commit = released_offsets(consumer);
    if (consumer->assigned)
        rd_kafka_topic_partition_list_destroy(consumer->assigned);
    kafka_client_close(consumer->client);
}

/* Reading */

/* A fetcher that has found the queue full sleeps for a second, unless it is given a request to send. This one's answer
 * is of no interest, so it is not waited for. */
static void wake_fetchers(struct kafka_consumer *consumer)
{
    rd_kafka_topic_partition_list_t *question =
        kafka_partition_list(consumer->scan.topic, consumer->scan.count, RD_KAFKA_OFFSET_END);
    rd_kafka_offsets_for_times(consumer->client->handle, question, 0);
    rd_kafka_topic_partition_list_destroy(question);
    consumer->taken.records = consumer->taken.bytes = 0;
}

static void stop_fetching(struct kafka_consumer *consumer, int32_t partition)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(list, consumer->scan.topic, partition);
    rd_kafka_pause_partitions(consumer->client->handle, list);
    rd_kafka_topic_partition_list_destroy(list);
}

/* The library hides transaction markers, but its position steps over them. */
static bool note_progress(struct kafka_consumer *consumer, struct error *err)
{
    rd_kafka_position(consumer->client->handle, consumer->assigned);
    for (int i = 0; i < consumer->assigned->cnt; i++) {
        const rd_kafka_topic_partition_t *at = &consumer->assigned->elems[i];
        if (!kafka_scan_reach(&consumer->scan, at->partition, at->offset, err))
            return false;
    }
    return true;
}

static bool handle_notice(struct kafka_consumer *consumer, const rd_kafka_message_t *notice, struct error *err)
{
    if (notice->err == RD_KAFKA_RESP_ERR__PARTITION_EOF)
        return kafka_scan_reach(&consumer->scan, notice->partition, notice->offset, err);
    /* If the offset is gone, the next start finds that out and names the range. */
    return error_transient(err, "cannot read topic %s, partition %d: %s", consumer->scan.topic, notice->partition,
                           rd_kafka_message_errstr(notice));
}

struct poll {
    struct kafka_consumer *consumer;
    kafka_record_fn *take;
    void *context;
    struct error *err;
    bool full;
    bool failed;
};

static void handle_message(struct poll *poll, const rd_kafka_message_t *message)
{
    struct kafka_consumer *consumer = poll->consumer;
    if (UNLIKELY(message->err)) {
        poll->failed = !handle_notice(consumer, message, poll->err);
        return;
    }
    consumer->taken.records++;
    consumer->taken.bytes += message->len;
    enum kafka_verdict verdict = kafka_scan_judge(&consumer->scan, message, poll->err);
    if (LIKELY(verdict == KAFKA_TAKE))
        poll->full = !poll->take(poll->context, message);
    else if (verdict == KAFKA_BEYOND)
        stop_fetching(consumer, message->partition);
    poll->failed = verdict == KAFKA_MISMATCH;
}

static void on_message(rd_kafka_message_t *message, void *context)
{
    struct poll *poll = context;
    handle_message(poll, message);
    if (poll->full || poll->failed)
        rd_kafka_yield(poll->consumer->client->handle);
}

/* Serving a partition serves the queue that it is forwarded to. Unlike the calls that take that queue, this one takes
 * its lock once for many messages, yet leaves the rest where the fetchers count them. */
static bool serve_some(struct poll *poll)
{
    const struct kafka_consumer *consumer = poll->consumer;
    return rd_kafka_consume_callback(consumer->client->topic, consumer->assigned->elems[0].partition, 0, on_message,
                                     poll) > 0;
}

bool kafka_consumer_poll(struct kafka_consumer *consumer, kafka_record_fn *take, void *context, struct error *err)
{
    if (!consumer->assigned || !consumer->assigned->cnt)
        return true;
    struct poll poll = { consumer, take, context, err };
    while (!poll.full && !poll.failed && serve_some(&poll))
        continue;
    if (consumer->taken.records > consumer->wake_after.records || consumer->taken.bytes > consumer->wake_after.bytes)
        wake_fetchers(consumer);
    return !poll.failed && (poll.full || note_progress(consumer, err));
}

bool kafka_consumer_is_done(const struct kafka_consumer *consumer)
{
    return consumer->assigned && kafka_scan_is_done(&consumer->scan);
}

void kafka_consumer_skip_gaps(const struct kafka_consumer *consumer, struct kafka_position *position)
{
    kafka_scan_skip_gaps(&consumer->scan, position);
}
