/* The topics of one source: a consumer for each, and one position over them all. A position is an object with a member
 * for each topic. A topic that it lacks was added to the list later, and stands at its earliest record. */
#pragma once

#include "gateway/engine/source.h"
#include "gateway/kafka/consumer.h"

/* Each gets `owner`. */
struct kafka_subscription_handlers {
    void (*described)(void *owner, const char *cluster);
    void (*readable)(void *owner);
    void (*failed)(void *owner, const struct error *err); /* it is quiet from then on, until it is asked again */
};

/* All that it points to must last as long as the subscription. */
struct kafka_subscription_options {
    struct kafka_consumer_options each; /* as far as the consumers are alike */
    struct text_list topics;
    const struct kafka_subscription_handlers *handlers;
    void *owner;
};

/* Does no I/O. */
struct kafka_subscription *kafka_subscription_new(const struct kafka_subscription_options *options);
void kafka_subscription_free(struct kafka_subscription *subscription);

/* Finds the edges, with the start at `time`, as kafka_survey_all takes it. Only a job that `is_new` depends on that
 * start, and fails if it is a group's and the group has no offsets. */
void kafka_subscription_describe(struct kafka_subscription *subscription, int64_t time, bool is_new);

/* Closes the connections, until it is next asked to describe or seek. */
void kafka_subscription_rest(struct kafka_subscription *subscription);

/* These do what their namesakes in a source_type do. `until` may be NULL. */
json_t *kafka_subscription_edge(struct kafka_subscription *subscription, enum source_edge edge);
uint64_t kafka_subscription_distance(struct kafka_subscription *subscription, const json_t *from, const json_t *to);
void kafka_subscription_name_position(struct kafka_subscription *subscription, const json_t *position,
                                      struct buffer *out);
MUST_CHECK bool kafka_subscription_seek(struct kafka_subscription *subscription, const json_t *from,
                                        const json_t *until, struct error *err);
json_t *kafka_subscription_position(struct kafka_subscription *subscription);
json_t *kafka_subscription_locate(struct kafka_subscription *subscription, struct origin origin);
void kafka_subscription_release(struct kafka_subscription *subscription, const json_t *position);

/* For a subscription to one partition: its offset in a position. */
int64_t kafka_subscription_offset(const struct kafka_subscription *subscription, const json_t *position);

/* Hands on records that have arrived. Unless it fails, READ_END and READ_WAIT say what follows the last of them. */
MUST_CHECK enum read_result kafka_subscription_poll(struct kafka_subscription *subscription, kafka_record_fn *take,
                                                    void *context, struct error *err);

/* Of the record that `take` has borrowed. A lane stands for a topic and a partition. */
struct origin kafka_subscription_origin(const struct kafka_subscription *subscription,
                                        const rd_kafka_message_t *message);

/* The cursor's place in a lane, for the caller to move. */
struct kafka_place *kafka_subscription_cursor(struct kafka_subscription *subscription, uint64_t lane);

/* Adds the lag, and how long the brokers have been silent, to a source's report. */
void kafka_subscription_report(struct kafka_subscription *subscription, json_t *counters);

/* Whether lanes can tell these topics apart, as they do unless a name is repeated or a hash collides. */
bool kafka_topics_differ(const char *one, const char *other);
