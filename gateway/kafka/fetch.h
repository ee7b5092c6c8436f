/* Fetches what a scan needs, and hands on the records that it accepts. */
#pragma once

#include "gateway/kafka/scan.h"

struct kafka_fetch {
    struct kafka_client *client;
    struct kafka_scan *scan;
    rd_kafka_topic_partition_list_t *assigned;

    /* A quarter of the library's queue, and how much has been taken since its fetcher was last woken. */
    struct {
        size_t records, bytes;
    } wake_after, taken;
};

void kafka_fetch_init(struct kafka_fetch *fetch, struct kafka_client *client, struct kafka_scan *scan);

/* Accepts one that is still zeroed. */
void kafka_fetch_free(struct kafka_fetch *fetch);

/* Starts fetching the scan's lanes from `first` on. */
MUST_CHECK bool kafka_fetch_assign(struct kafka_fetch *fetch, int32_t first, struct error *err);

/* Borrows a record, and returns whether there is room for another. */
typedef bool kafka_record_fn(void *context, const rd_kafka_message_t *message);

enum kafka_poll_result { KAFKA_POLL_DRY, KAFKA_POLL_FULL, KAFKA_POLL_FAILED };

/* Hands on the records that have arrived. A failure is final. */
MUST_CHECK enum kafka_poll_result kafka_fetch_poll(struct kafka_fetch *fetch, kafka_record_fn *take, void *context,
                                                   struct error *err);
