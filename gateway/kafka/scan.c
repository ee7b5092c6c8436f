#include "gateway/kafka/scan.h"

#include <inttypes.h>
#include <xxhash.h>

#define REMEDY "choose where to go on with wavegate reset"

uint64_t kafka_digest(int64_t timestamp, struct bytes value)
{
    /* 53 bits are exact in every reader of JSON. */
    return XXH3_64bits_withSeed(value.data, value.size, (uint64_t)timestamp) >> 11;
}

void kafka_scan_widen(struct kafka_scan *scan, int32_t count)
{
    if (count > scan->count)
        scan->lanes = xrealloc(scan->lanes, (size_t)count, sizeof *scan->lanes);
    for (; scan->count < count; scan->count++) {
        bool endless = !scan->bounded && kafka_takes_partition(scan->only, scan->count);
        scan->lanes[scan->count] = (struct kafka_lane){ .until = endless ? INT64_MAX : 0 };
    }
}

void kafka_scan_init(struct kafka_scan *scan, const char *topic, int32_t only, const struct kafka_position *from,
                     const struct kafka_position *until)
{
    *scan = (struct kafka_scan){ .topic = xstrdup(topic), .only = only, .bounded = until != NULL };
    kafka_scan_widen(scan, until && until->count > from->count ? until->count : from->count);
    for (int32_t partition = 0; partition < scan->count; partition++) {
        if (!kafka_takes_partition(only, partition))
            continue;
        struct kafka_lane *lane = &scan->lanes[partition];
        lane->from = kafka_position_get(from, partition);
        lane->taken = lane->scanned = lane->from.next;
        if (until)
            lane->until = kafka_position_get(until, partition).next;
    }
}

void kafka_scan_free(struct kafka_scan *scan)
{
    free(scan->topic);
    free(scan->lanes);
}

static bool check_lane(struct kafka_scan *scan, int32_t partition, int64_t earliest, int64_t latest, struct error *err)
{
    struct kafka_lane *lane = &scan->lanes[partition];
    int64_t next = lane->from.next;
    int64_t furthest = scan->bounded && lane->until > next ? lane->until : next;
    if (furthest > latest)
        return error_set(err,
                         "topic %s, partition %d: the job stands at offset %" PRId64 ", but the partition runs from "
                         "%" PRId64 " to %" PRId64 ", so it was recreated or has lost records; " REMEDY,
                         scan->topic, partition, furthest, earliest, latest);
    if (next < earliest && next < lane->until)
        return error_set(err,
                         "topic %s, partition %d: offsets %" PRId64 " to %" PRId64 " were deleted before the job had "
                         "read them; " REMEDY,
                         scan->topic, partition, next, earliest - 1);
    lane->unproven = lane->from.has_last && lane->from.last >= earliest;
    return true;
}

bool kafka_scan_check(struct kafka_scan *scan, const struct kafka_survey *survey, struct error *err)
{
    const struct kafka_topic *topic = &survey->topic;
    if (topic->partition_count < scan->count)
        return error_set(err, "topic %s had %d partitions and now has %d, so it was recreated; " REMEDY, scan->topic,
                         scan->count, topic->partition_count);
    scan->keeps_every_record = topic->cleanup == KAFKA_CLEANUP_DELETE;
    kafka_scan_widen(scan, topic->partition_count);
    for (int32_t partition = 0; partition < scan->count; partition++)
        if (!check_lane(scan, partition, survey->earliest[partition], survey->latest[partition], err))
            return false;
    return true;
}

static bool lane_is_done(const struct kafka_lane *lane)
{
    return !lane->unproven && lane->scanned >= lane->until;
}

int64_t kafka_scan_first_offset(const struct kafka_scan *scan, int32_t partition)
{
    const struct kafka_lane *lane = &scan->lanes[partition];
    if (lane_is_done(lane))
        return RD_KAFKA_OFFSET_INVALID;
    return lane->unproven ? lane->from.last : lane->from.next;
}

static bool mismatch(const struct kafka_scan *scan, int32_t partition, struct error *err)
{
    return error_set(err,
                     "topic %s, partition %d: offsets 0 to %" PRId64 " are not the records that the job read there, so "
                     "the topic was recreated or rewritten; " REMEDY,
                     scan->topic, partition, scan->lanes[partition].from.next - 1);
}

bool kafka_scan_reach(struct kafka_scan *scan, int32_t partition, int64_t offset, struct error *err)
{
    struct kafka_lane *lane = &scan->lanes[partition];
    if (lane->unproven && offset > lane->from.last) {
        if (scan->keeps_every_record)
            return mismatch(scan, partition, err);
        lane->unproven = false;
    }
    if (offset > lane->until)
        offset = lane->until;
    if (offset > lane->scanned)
        lane->scanned = offset;
    return true;
}

/* Before the start there may be only the record that the position names. */
static bool prove(struct kafka_scan *scan, const rd_kafka_message_t *message, struct error *err)
{
    struct kafka_lane *lane = &scan->lanes[message->partition];
    struct bytes value = { message->payload, message->len };
    lane->unproven = false;
    if (message->offset == lane->from.last &&
        kafka_digest(rd_kafka_message_timestamp(message, NULL), value) == lane->from.digest)
        return true;
    return mismatch(scan, message->partition, err);
}

enum kafka_verdict kafka_scan_judge(struct kafka_scan *scan, const rd_kafka_message_t *message, struct error *err)
{
    struct kafka_lane *lane = &scan->lanes[message->partition];
    int64_t offset = message->offset;
    if (UNLIKELY(offset < lane->taken)) {
        bool is_evidence = lane->from.has_last && offset >= lane->from.last && offset < lane->from.next;
        return !is_evidence || prove(scan, message, err) ? KAFKA_DROP : KAFKA_MISMATCH;
    }
    if (UNLIKELY(lane->unproven || offset >= lane->until) && !kafka_scan_reach(scan, message->partition, offset, err))
        return KAFKA_MISMATCH;
    if (offset >= lane->until)
        return KAFKA_BEYOND;
    lane->taken = lane->scanned = offset + 1;
    return KAFKA_TAKE;
}

bool kafka_scan_is_done(const struct kafka_scan *scan)
{
    for (int32_t partition = 0; partition < scan->count; partition++)
        if (!lane_is_done(&scan->lanes[partition]))
            return false;
    return scan->bounded;
}

void kafka_scan_skip_gaps(const struct kafka_scan *scan, struct kafka_position *position)
{
    for (int32_t partition = scan->count - 1; partition >= 0; partition--) {
        const struct kafka_lane *lane = &scan->lanes[partition];
        struct kafka_place *place = kafka_position_at(position, partition);
        if (place->next >= lane->taken && place->next < lane->scanned)
            place->next = lane->scanned;
    }
}
