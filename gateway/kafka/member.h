/* An instance's seat in a consumer group. It reads nothing: it learns which partitions are the instance's, and commits
 * their offsets. So no amount of idling or back-pressure keeps it from polling. */
#pragma once

#include <jansson.h>

#include "gateway/kafka/options.h"

/* Each gets `owner`. */
struct kafka_member_handlers {
    /* As of now the instance has these partitions and no others: an array of "TOPIC-PARTITION". */
    void (*assigned)(void *owner, json_t *partitions);
    void (*failed)(void *owner, const struct error *err); /* only a new member can go on */
};

/* All that it points to must last until the member is closed. */
struct kafka_member_options {
    const struct kafka_options *kafka;
    struct text_list topics;
    const char *group;
    const char *subject;
    const struct kafka_member_handlers *handlers;
    void *owner;
};

MUST_CHECK struct kafka_member *kafka_member_new(const struct kafka_member_options *options, struct error *err);

/* Leaves the group. Accepts NULL. */
void kafka_member_close(struct kafka_member *member);

/* Has `assigned` called again, once the coordinator has been heard to agree with it. */
void kafka_member_confirm(struct kafka_member *member);

/* As kafka_bookmarks_set, if the partition is the instance's. */
void kafka_member_set_bookmark(struct kafka_member *member, const char *topic, int32_t partition, int64_t offset);

/* For how long it has been waiting for an assignment; 0 if it has one. */
int64_t kafka_member_wait(const struct kafka_member *member);
