/* One pass over a topic, from a position and perhaps up to another. It decides what each message means, and proves
 * that the topic is still the one in which the position was taken. It does no I/O. */
#pragma once

#include "codec/base/buffer.h"
#include "gateway/kafka/position.h"
#include "gateway/kafka/survey.h"

struct kafka_lane {
    struct kafka_place from;
    int64_t until;
    int64_t taken;   /* one past the last record that was handed on */
    int64_t scanned; /* there is no record from `taken` up to here */
    bool unproven;   /* the record that `from` names is yet to be seen */
};

struct kafka_scan {
    char *topic;
    struct kafka_lane *lanes;
    int32_t count;
    int32_t only; /* the other partitions have nothing to read */
    bool bounded;
    bool keeps_every_record; /* the topic is known not to be compacted */
};

enum kafka_verdict {
    KAFKA_TAKE,
    KAFKA_DROP,     /* it lies before the start */
    KAFKA_BEYOND,   /* its partition has nothing more for this scan */
    KAFKA_MISMATCH, /* see `err` */
};

/* `until` may be NULL. */
void kafka_scan_init(struct kafka_scan *scan, const char *topic, int32_t only, const struct kafka_position *from,
                     const struct kafka_position *until);
void kafka_scan_free(struct kafka_scan *scan);

/* Adds lanes up to `count`, each from offset 0. A bounded scan has nothing to read in them. */
void kafka_scan_widen(struct kafka_scan *scan, int32_t count);

/* Comes before the first message. Fails, naming the range, if the topic no longer has the start. */
MUST_CHECK bool kafka_scan_check(struct kafka_scan *scan, const struct kafka_survey *survey, struct error *err);

/* The offset to fetch a partition from, or RD_KAFKA_OFFSET_INVALID if nothing is needed from it. */
int64_t kafka_scan_first_offset(const struct kafka_scan *scan, int32_t partition);

MUST_CHECK enum kafka_verdict kafka_scan_judge(struct kafka_scan *scan, const rd_kafka_message_t *message,
                                               struct error *err);

/* Notes that every record of a partition before `offset` has been judged. */
MUST_CHECK bool kafka_scan_reach(struct kafka_scan *scan, int32_t partition, int64_t offset, struct error *err);

bool kafka_scan_is_done(const struct kafka_scan *scan);

/* Moves a position over the transaction markers and other gaps that follow it, wherever no record lies between. */
void kafka_scan_skip_gaps(const struct kafka_scan *scan, struct kafka_position *position);

/* The fingerprint of a record. */
uint64_t kafka_digest(int64_t timestamp, struct bytes value);
