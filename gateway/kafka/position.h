/* A place in a topic: for each partition the next offset, and a fingerprint of the record before it. Offsets alone
 * could not tell the topic from a namesake that has grown past them. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "codec/base/error.h"

/* Where a reader takes one partition or all, this stands for all. */
enum { KAFKA_ALL_PARTITIONS = -1 };

static inline bool kafka_takes_partition(int32_t only, int32_t partition)
{
    return only == KAFKA_ALL_PARTITIONS || only == partition;
}

struct kafka_place {
    int64_t next;
    bool has_last;
    int64_t last; /* the offset of the last record before `next` */
    uint64_t digest;
};

/* A zeroed position has no partitions. One that it lacks was added later, and stands at offset 0. */
struct kafka_position {
    struct kafka_place *places;
    int32_t count;
};

/* Adds the partition, and any before it, if need be. */
struct kafka_place *kafka_position_at(struct kafka_position *position, int32_t partition);

static inline struct kafka_place kafka_position_get(const struct kafka_position *position, int32_t partition)
{
    return partition < position->count ? position->places[partition] : (struct kafka_place){ 0 };
}

/* Each replaces what `position` held. */
void kafka_position_copy(struct kafka_position *position, const struct kafka_position *from);
void kafka_position_set_offsets(struct kafka_position *position, const int64_t *offsets, int32_t count);
MUST_CHECK bool kafka_position_from_json(struct kafka_position *position, const json_t *json, int32_t only,
                                         struct error *err);

/* An object with a member for each partition, or for the `only` one. */
json_t *kafka_position_to_json(const struct kafka_position *position, int32_t only);
void kafka_position_free(struct kafka_position *position);
