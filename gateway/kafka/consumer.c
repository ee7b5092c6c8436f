#include "gateway/kafka/consumer.h"

#include "gateway/core/log.h"
#include "gateway/core/loop.h"
#include "gateway/kafka/bookmarks.h"

struct kafka_consumer {
    struct kafka_consumer_options options;
    struct kafka_client *client;

    struct kafka_survey survey; /* belongs to the call that is under way */
    int64_t start_time;
    struct kafka_position latest;
    int64_t surveyed_at; /* the last time with success; 0 before any */

    bool started;
    struct kafka_scan scan;
    struct kafka_fetch fetch; /* zeroed until the start has been checked */
    struct kafka_bookmarks *bookmarks;
};

static bool has_begun(const struct kafka_consumer *consumer)
{
    return consumer->fetch.client != NULL;
}

static void fail(void *context, const struct error *err)
{
    struct kafka_consumer *consumer = context;
    consumer->options.handlers->failed(consumer->options.owner, err);
}

static void set_bookmarks(struct kafka_consumer *consumer)
{
    const struct kafka_consumer_options *options = &consumer->options;
    if (!options->released->count)
        return;
    struct kafka_position position = { 0 };
    kafka_position_copy(&position, options->released);
    kafka_scan_skip_gaps(&consumer->scan, &position);
    if (options->member)
        kafka_member_set_bookmark(options->member, options->topic, options->only,
                                  kafka_position_get(&position, options->only).next);
    for (int32_t partition = 0; !options->member && partition < position.count; partition++)
        kafka_bookmarks_set(consumer->bookmarks, options->topic, partition, position.places[partition].next);
    kafka_position_free(&position);
}

/* Not before the start, which an open commit would hold up. */
void kafka_consumer_note_release(struct kafka_consumer *consumer)
{
    if (has_begun(consumer))
        set_bookmarks(consumer);
}

static void on_committed(void *context, rd_kafka_event_t *event)
{
    struct kafka_consumer *consumer = context;
    kafka_bookmarks_take_result(consumer->bookmarks, event);
}

static void say_farewell(void *context)
{
    struct kafka_consumer *consumer = context;
    kafka_bookmarks_flush_and_free(consumer->bookmarks);
}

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

static void adopt_survey(struct kafka_consumer *consumer)
{
    consumer->surveyed_at = loop_now();
    kafka_position_set_offsets(&consumer->latest, consumer->survey.latest, consumer->survey.topic.partition_count);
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
    if (consumer->options.only == KAFKA_ALL_PARTITIONS)
        log_info(consumer->client->subject, "topic %s now has %d partitions", consumer->scan.topic,
                 consumer->latest.count);
    kafka_scan_widen(&consumer->scan, consumer->latest.count);
    return kafka_fetch_assign(&consumer->fetch, known, err);
}

static void on_surveyed(void *context, const struct error *failure)
{
    struct kafka_consumer *consumer = context;
    struct error err;
    if (failure || !follow_changes(consumer, &err))
        fail(consumer, failure ? failure : &err);
}

static bool survey_end(void *context, struct error *err)
{
    struct kafka_consumer *consumer = context;
    return kafka_survey_end(&consumer->survey, consumer->client, err);
}

int64_t kafka_consumer_lag(const struct kafka_consumer *consumer, const struct kafka_position *position)
{
    int64_t lag = 0;
    for (int32_t partition = 0; partition < consumer->latest.count; partition++) {
        int64_t behind = consumer->latest.places[partition].next - kafka_position_get(position, partition).next;
        lag += behind > 0 && kafka_takes_partition(consumer->options.only, partition) ? behind : 0;
    }
    return lag;
}

int64_t kafka_consumer_silence(const struct kafka_consumer *consumer)
{
    return consumer->surveyed_at ? loop_now() - consumer->surveyed_at : 0;
}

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
    kafka_fetch_init(&consumer->fetch, consumer->client, &consumer->scan);
    adopt_survey(consumer);
    kafka_client_watch(consumer->client, survey_end, on_surveyed);
    return kafka_fetch_assign(&consumer->fetch, 0, err);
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
    kafka_scan_init(&consumer->scan, consumer->options.topic, consumer->options.only, from, until);
    kafka_client_call(consumer->client, survey_start, on_start_surveyed);
}

bool kafka_consumer_has_started(const struct kafka_consumer *consumer)
{
    return consumer->started;
}

static void on_readable(void *context)
{
    struct kafka_consumer *consumer = context;
    if (has_begun(consumer))
        consumer->options.handlers->readable(consumer->options.owner);
}

/* The topic may be another by the time that they are back, and only a new start would find that out. */
static void on_cut_off(void *context)
{
    struct kafka_consumer *consumer = context;
    struct error err;
    error_transient(&err, "the connections to all brokers are lost");
    if (has_begun(consumer))
        fail(consumer, &err);
}

bool kafka_consumer_progress(const struct kafka_consumer *consumer, struct kafka_position *from,
                             struct kafka_position *until)
{
    for (int32_t partition = consumer->scan.count - 1; partition >= 0; partition--) {
        const struct kafka_lane *lane = &consumer->scan.lanes[partition];
        *kafka_position_at(from, partition) = lane->unproven ? lane->from : (struct kafka_place){ lane->scanned };
        kafka_position_at(until, partition)->next = lane->until;
    }
    return consumer->scan.bounded;
}

static void on_statistics(void *context, const char *json)
{
    struct kafka_consumer *consumer = context;
    const struct kafka_consumer_options *options = &consumer->options;
    if (has_begun(consumer) && !kafka_options_property(options->kafka, "fetch.max.bytes") &&
        kafka_fetch_size_learn(options->fetch_size, json))
        options->handlers->outgrown(options->owner);
}

static void free_consumer(void *context)
{
    struct kafka_consumer *consumer = context;
    kafka_fetch_free(&consumer->fetch);
    kafka_scan_free(&consumer->scan);
    kafka_position_free(&consumer->latest);
    kafka_survey_free(&consumer->survey);
    free(consumer);
}

static const struct kafka_handlers handlers = { on_committed, fail,          on_cut_off,   on_readable,
                                                say_farewell, free_consumer, on_statistics };

rd_kafka_conf_t *kafka_consumer_conf(const struct kafka_consumer_options *options)
{
    const struct pair defaults[] = {
        { "queued.min.messages", options->is_one_of_many ? "4000" : "20000" },
        { "queued.max.messages.kbytes", options->is_one_of_many ? "1024" : "8192" },
        { "fetch.wait.max.ms", "250" },
        { "fetch.queue.backoff.ms", "10" },
        { "fetch.error.backoff.ms", "100" },
        { 0 },
    };
    rd_kafka_conf_t *conf = kafka_conf_new(options->kafka, defaults);
    if (!kafka_options_property(options->kafka, "fetch.max.bytes")) {
        int64_t interval;
        kafka_conf_set_number(conf, "fetch.max.bytes", kafka_fetch_size_begin(options->fetch_size, &interval));
        kafka_conf_set_number(conf, "statistics.interval.ms", interval);
    }
    kafka_conf_set(conf, "group.id", options->group);
    kafka_conf_set(conf, "message.max.bytes", "1000"); /* limits nothing here, but may not exceed fetch.max.bytes */
    kafka_conf_set(conf, "enable.auto.commit", "false");
    kafka_conf_set(conf, "enable.auto.offset.store", "false");
    kafka_conf_set(conf, "auto.offset.reset", "error");
    kafka_conf_set(conf, "enable.partition.eof", "true");
    kafka_conf_set(conf, "consume.callback.max.messages", "128");
    return conf;
}

struct kafka_consumer *kafka_consumer_new(const struct kafka_consumer_options *options, struct error *err)
{
    struct kafka_consumer *consumer = NEW(struct kafka_consumer);
    consumer->options = *options;
    struct kafka_client_options client = { RD_KAFKA_CONSUMER, kafka_consumer_conf(options), options->kafka,
                                           options->topic, options->subject };
    consumer->client = kafka_client_new(&client, &handlers, consumer, err);
    if (!consumer->client) {
        free_consumer(consumer);
        return NULL;
    }
    consumer->bookmarks = kafka_bookmarks_new(consumer->client);
    return consumer;
}

void kafka_consumer_close(struct kafka_consumer *consumer)
{
    if (!consumer)
        return;
    set_bookmarks(consumer);
    kafka_bookmarks_close(consumer->bookmarks);
    kafka_client_close(consumer->client);
}

enum kafka_poll_result kafka_consumer_poll(struct kafka_consumer *consumer, kafka_record_fn *take, void *context,
                                           struct error *err)
{
    return has_begun(consumer) ? kafka_fetch_poll(&consumer->fetch, take, context, err) : KAFKA_POLL_DRY;
}

bool kafka_consumer_is_done(const struct kafka_consumer *consumer)
{
    return has_begun(consumer) && kafka_scan_is_done(&consumer->scan);
}

void kafka_consumer_skip_gaps(const struct kafka_consumer *consumer, struct kafka_position *position)
{
    kafka_scan_skip_gaps(&consumer->scan, position);
}
