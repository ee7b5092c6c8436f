#include "gateway/kafka/subscription.h"

#include <sys/param.h>
#include <xxhash.h>

#include "gateway/core/loop.h"

struct topic {
    struct kafka_subscription *subscription;
    const char *name;
    uint32_t hash; /* the upper half of its lanes, which stay the same when the list changes */
    struct kafka_consumer *consumer;
    struct kafka_fetch_size fetch_size;
    struct kafka_position edges[EDGE_LATEST + 1];
    struct kafka_position cursor;
    struct kafka_position released;
};

struct kafka_subscription {
    struct kafka_subscription_options options;
    bool needs_group_offsets;
    json_t *sought; /* the position of the last seek; or NULL */
    size_t undescribed;
    size_t turn; /* the topic that was polled last */
    size_t count;
    struct topic topics[];
};

#define FOR_EACH_TOPIC(each, subscription)                                                                        \
    for (struct topic * (each) = (subscription)->topics; (each) < (subscription)->topics + (subscription)->count; \
         (each)++)

static uint32_t hash_of(const char *name)
{
    return XXH32(name, strlen(name), 0);
}

bool kafka_topics_differ(const char *one, const char *other)
{
    return hash_of(one) != hash_of(other);
}

struct kafka_subscription *kafka_subscription_new(const struct kafka_subscription_options *options)
{
    size_t count = options->topics.count;
    struct kafka_subscription *subscription = xcalloc(1, sizeof *subscription + count * sizeof(struct topic));
    subscription->options = *options;
    subscription->count = count;
    for (size_t i = 0; i < count; i++)
        subscription->topics[i] =
            (struct topic){ subscription, options->topics.items[i], hash_of(options->topics.items[i]) };
    return subscription;
}

/* Past the markers, so that a position is not lost when retention empties an idle partition. */
static const struct kafka_position *current_position(struct topic *topic)
{
    if (topic->consumer)
        kafka_consumer_skip_gaps(topic->consumer, &topic->cursor);
    return &topic->cursor;
}

static void drop_consumer(struct topic *topic)
{
    current_position(topic);
    kafka_consumer_close(topic->consumer);
    topic->consumer = NULL;
}

void kafka_subscription_rest(struct kafka_subscription *subscription)
{
    FOR_EACH_TOPIC (topic, subscription)
        drop_consumer(topic);
}

void kafka_subscription_free(struct kafka_subscription *subscription)
{
    kafka_subscription_rest(subscription);
    FOR_EACH_TOPIC (topic, subscription) {
        for (size_t i = 0; i < COUNT_OF(topic->edges); i++)
            kafka_position_free(&topic->edges[i]);
        kafka_position_free(&topic->cursor);
        kafka_position_free(&topic->released);
    }
    json_decref(subscription->sought);
    free(subscription);
}

static void on_failed(void *context, const struct error *err)
{
    struct kafka_subscription *subscription = ((struct topic *)context)->subscription;
    kafka_subscription_rest(subscription);
    subscription->options.handlers->failed(subscription->options.owner, err);
}

static void on_described(void *context, const struct kafka_survey *survey)
{
    struct topic *topic = context;
    struct kafka_subscription *subscription = topic->subscription;
    if (subscription->needs_group_offsets && !survey->group_has_offsets) {
        struct error err;
        error_set(&err, "group %s has no offsets in topic %s; correct the option group, or choose another start",
                  subscription->options.each.group, topic->name);
        on_failed(topic, &err);
        return;
    }
    kafka_position_set_offsets(&topic->edges[EDGE_START], survey->at_time, survey->topic.partition_count);
    kafka_position_set_offsets(&topic->edges[EDGE_EARLIEST], survey->earliest, survey->topic.partition_count);
    kafka_position_set_offsets(&topic->edges[EDGE_LATEST], survey->latest, survey->topic.partition_count);
    if (--subscription->undescribed == 0)
        subscription->options.handlers->described(subscription->options.owner, survey->cluster);
}

static void on_readable(void *context)
{
    struct kafka_subscription *subscription = ((struct topic *)context)->subscription;
    subscription->options.handlers->readable(subscription->options.owner);
}

static void on_outgrown(void *context);

static bool replace_consumer(struct topic *topic, struct error *err)
{
    static const struct kafka_consumer_handlers handlers = { on_described, on_readable, on_outgrown, on_failed };
    struct kafka_consumer_options options = topic->subscription->options.each;
    options.topic = topic->name;
    options.fetch_size = &topic->fetch_size;
    options.released = &topic->released;
    options.handlers = &handlers;
    options.owner = topic;
    drop_consumer(topic);
    topic->consumer = kafka_consumer_new(&options, err);
    return topic->consumer != NULL;
}

static void on_outgrown(void *context)
{
    struct topic *topic = context;
    struct kafka_position from = { 0 };
    struct kafka_position until = { 0 };
    bool bounded = kafka_consumer_progress(topic->consumer, &from, &until);
    struct error err;
    if (replace_consumer(topic, &err))
        kafka_consumer_start(topic->consumer, &from, bounded ? &until : NULL);
    else
        on_failed(topic, &err);
    kafka_position_free(&from);
    kafka_position_free(&until);
}

void kafka_subscription_describe(struct kafka_subscription *subscription, int64_t time, bool is_new)
{
    subscription->needs_group_offsets = is_new && time == KAFKA_AT_GROUP;
    subscription->undescribed = subscription->count;
    FOR_EACH_TOPIC (topic, subscription) {
        struct error err;
        if (!replace_consumer(topic, &err)) {
            on_failed(topic, &err);
            return;
        }
        kafka_consumer_describe(topic->consumer, time);
        kafka_position_free(&topic->released);
    }
}

static void write_position(const struct topic *topic, const struct kafka_position *position, json_t *whole)
{
    json_object_set_new(whole, topic->name, kafka_position_to_json(position, topic->subscription->options.each.only));
}

static bool read_position(const struct topic *topic, const json_t *whole, struct kafka_position *position,
                          struct error *err)
{
    const json_t *own = json_object_get(whole, topic->name);
    if (own)
        return kafka_position_from_json(position, own, topic->subscription->options.each.only, err);
    kafka_position_copy(position, &topic->edges[EDGE_EARLIEST]);
    return true;
}

json_t *kafka_subscription_edge(struct kafka_subscription *subscription, enum source_edge edge)
{
    json_t *whole = allocated(json_object());
    FOR_EACH_TOPIC (topic, subscription)
        write_position(topic, &topic->edges[edge], whole);
    return whole;
}

/* A topic that has left the list keeps its place, since it may come back. */
json_t *kafka_subscription_position(struct kafka_subscription *subscription)
{
    json_t *whole = allocated(json_object());
    if (subscription->options.each.only == KAFKA_ALL_PARTITIONS)
        json_object_update(whole, subscription->sought);
    FOR_EACH_TOPIC (topic, subscription)
        write_position(topic, current_position(topic), whole);
    return whole;
}

uint64_t kafka_subscription_distance(struct kafka_subscription *subscription, const json_t *from, const json_t *to)
{
    uint64_t distance = 0;
    struct kafka_position first = { 0 }, last = { 0 };
    struct error reported_by_seek;
    FOR_EACH_TOPIC (topic, subscription) {
        if (!read_position(topic, from, &first, &reported_by_seek) ||
            !read_position(topic, to, &last, &reported_by_seek))
            continue;
        for (int32_t partition = 0; partition < last.count; partition++)
            distance += (uint64_t)MAX(last.places[partition].next - kafka_position_get(&first, partition).next, 0);
    }
    kafka_position_free(&first);
    kafka_position_free(&last);
    return distance;
}

void kafka_subscription_name_position(struct kafka_subscription *subscription, const json_t *position,
                                      struct buffer *out)
{
    struct kafka_position parsed = { 0 };
    struct error reported_by_seek;
    FOR_EACH_TOPIC (topic, subscription) {
        bool valid = read_position(topic, position, &parsed, &reported_by_seek);
        buffer_printf(out, "%stopic %s at offset%s", topic == subscription->topics ? "" : " and ", topic->name,
                      parsed.count > 1 ? "s" : "");
        for (int32_t partition = 0; valid && partition < parsed.count; partition++)
            buffer_printf(out, "%s %jd", partition ? "," : "", (intmax_t)parsed.places[partition].next);
    }
    kafka_position_free(&parsed);
}

static bool seek_topic(struct topic *topic, const json_t *from, const json_t *until, struct error *err)
{
    if ((!topic->consumer || kafka_consumer_has_started(topic->consumer)) && !replace_consumer(topic, err))
        return false;
    struct kafka_position limit = { 0 };
    bool valid =
        read_position(topic, from, &topic->cursor, err) && (!until || read_position(topic, until, &limit, err));
    if (valid)
        kafka_consumer_start(topic->consumer, &topic->cursor, until ? &limit : NULL);
    kafka_position_free(&limit);
    return valid;
}

bool kafka_subscription_seek(struct kafka_subscription *subscription, const json_t *from, const json_t *until,
                             struct error *err)
{
    json_decref(subscription->sought);
    subscription->sought = json_incref((json_t *)from);
    FOR_EACH_TOPIC (topic, subscription)
        if (!seek_topic(topic, from, until, err))
            return false;
    return true;
}

void kafka_subscription_release(struct kafka_subscription *subscription, const json_t *position)
{
    FOR_EACH_TOPIC (topic, subscription) {
        struct error err;
        if (!read_position(topic, position, &topic->released, &err)) /* a seek reports it */
            kafka_position_free(&topic->released);
        if (topic->consumer)
            kafka_consumer_note_release(topic->consumer);
    }
}

int64_t kafka_subscription_offset(const struct kafka_subscription *subscription, const json_t *position)
{
    struct kafka_position parsed = { 0 };
    struct error reported_by_seek;
    bool valid = read_position(subscription->topics, position, &parsed, &reported_by_seek);
    int64_t offset = valid ? kafka_position_get(&parsed, subscription->options.each.only).next : 0;
    kafka_position_free(&parsed);
    return offset;
}

/* The topics take turns, so that a busy one starves no other. */
enum read_result kafka_subscription_poll(struct kafka_subscription *subscription, kafka_record_fn *take, void *context,
                                         struct error *err)
{
    bool done = true;
    for (size_t i = 0; i < subscription->count; i++) {
        subscription->turn = (subscription->turn + 1) % subscription->count;
        struct kafka_consumer *consumer = subscription->topics[subscription->turn].consumer;
        if (!consumer) /* the owner has heard why */
            return READ_WAIT;
        enum kafka_poll_result result = kafka_consumer_poll(consumer, take, context, err);
        if (result == KAFKA_POLL_FULL)
            return READ_ROWS;
        if (result == KAFKA_POLL_FAILED) {
            kafka_subscription_rest(subscription);
            return READ_FAILED;
        }
        done = done && kafka_consumer_is_done(consumer);
    }
    return done ? READ_END : READ_WAIT;
}

struct origin kafka_subscription_origin(const struct kafka_subscription *subscription,
                                        const rd_kafka_message_t *message)
{
    uint64_t hash = subscription->topics[subscription->turn].hash;
    return (struct origin){ hash << 32 | (uint32_t)message->partition, (uint64_t)message->offset };
}

static struct topic *topic_of(struct kafka_subscription *subscription, uint64_t lane)
{
    struct topic *topic = subscription->topics;
    while (topic->hash != lane >> 32)
        topic++;
    return topic;
}

struct kafka_place *kafka_subscription_cursor(struct kafka_subscription *subscription, uint64_t lane)
{
    return kafka_position_at(&topic_of(subscription, lane)->cursor, (int32_t)lane);
}

json_t *kafka_subscription_locate(struct kafka_subscription *subscription, struct origin origin)
{
    return json_pack("{ss si sI}", "topic", topic_of(subscription, origin.lane)->name, "partition",
                     (int32_t)origin.lane, "offset", (json_int_t)origin.offset);
}

void kafka_subscription_report(struct kafka_subscription *subscription, json_t *counters)
{
    int64_t lag = 0;
    int64_t silence = 0;
    FOR_EACH_TOPIC (topic, subscription) {
        if (!topic->consumer)
            return;
        lag += kafka_consumer_lag(topic->consumer, current_position(topic));
        silence = MAX(silence, kafka_consumer_silence(topic->consumer));
    }
    json_object_set_new(counters, "lag", json_integer(lag));
    json_object_set_new(counters, "poll_age_seconds", json_real((double)silence / SECOND));
    if (silence > KAFKA_WATCH_INTERVAL + 2 * KAFKA_REQUEST_TIMEOUT)
        json_object_set_new(counters, "problem", json_string("the brokers have stopped answering"));
}
