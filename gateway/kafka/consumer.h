/* Reads a topic's committed records once, from a position. The partitions are assigned directly: the group only hears
 * how far the job has come, for the sake of lag tools. To read from elsewhere, make another consumer. */
#pragma once

#include "gateway/kafka/fetch.h"
#include "gateway/kafka/fetch_size.h"
#include "gateway/kafka/member.h"

/* Each gets `owner`, and may close the consumer. */
struct kafka_consumer_handlers {
    void (*described)(void *owner, const struct kafka_survey *survey);
    void (*readable)(void *owner);
    void (*outgrown)(void *owner); /* a new consumer would fetch better; see kafka_consumer_progress */
    void (*failed)(void *owner, const struct error *err);
};

/* All that it points to must last until the consumer is closed. */
struct kafka_consumer_options {
    const struct kafka_options *kafka;
    const char *topic;
    int32_t only;        /* the partition to read, or KAFKA_ALL_PARTITIONS */
    bool is_one_of_many; /* in its job, so it fetches less ahead */
    const char *group;
    struct kafka_member *member; /* through which the group is told, if the instance is in it; or NULL */
    const char *subject;
    struct kafka_fetch_size *fetch_size;   /* what one consumer learns for the next */
    const struct kafka_position *released; /* what the group is told; nothing while it has no partitions */
    const struct kafka_consumer_handlers *handlers;
    void *owner;
};

rd_kafka_conf_t *kafka_consumer_conf(const struct kafka_consumer_options *options);

MUST_CHECK struct kafka_consumer *kafka_consumer_new(const struct kafka_consumer_options *options, struct error *err);

/* Accepts NULL. */
void kafka_consumer_close(struct kafka_consumer *consumer);

/* Optional, and answered before the start. `time` is for kafka_survey_all. */
void kafka_consumer_describe(struct kafka_consumer *consumer, int64_t time);

/* Once. `until` may be NULL. */
void kafka_consumer_start(struct kafka_consumer *consumer, const struct kafka_position *from,
                          const struct kafka_position *until);
bool kafka_consumer_has_started(const struct kafka_consumer *consumer);

/* Where another consumer would go on from this one, and whether it would end at `until`. */
bool kafka_consumer_progress(const struct kafka_consumer *consumer, struct kafka_position *from,
                             struct kafka_position *until);

/* As kafka_fetch_poll. If the records run out, `readable` tells of more. */
MUST_CHECK enum kafka_poll_result kafka_consumer_poll(struct kafka_consumer *consumer, kafka_record_fn *take,
                                                      void *context, struct error *err);

/* Whether every record before `until` has been handed on. */
bool kafka_consumer_is_done(const struct kafka_consumer *consumer);

/* Moves a position over the transaction markers and other gaps that are known to follow it. */
void kafka_consumer_skip_gaps(const struct kafka_consumer *consumer, struct kafka_position *position);

/* Tells the group of a change to `released`, soon. */
void kafka_consumer_note_release(struct kafka_consumer *consumer);

/* How many offsets lay after `position` when the topic was last seen. */
int64_t kafka_consumer_lag(const struct kafka_consumer *consumer, const struct kafka_position *position);

/* How long ago the brokers last said where the topic ends. They are asked every KAFKA_WATCH_INTERVAL. */
int64_t kafka_consumer_silence(const struct kafka_consumer *consumer);
