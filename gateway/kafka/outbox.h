/* A producer's records, from their encoding to their delivery reports. The library is handed them in batches and
 * copies none, so the outbox must outlive its handle.
 *
 * Records are added in rounds:   begin, then add and end_wave in any order, then send.
 */
#pragma once

#include "codec/batch.h"
#include "gateway/kafka/client.h"

/* Rows without a key go to one partition until they fill a batch of this many. */
enum { KAFKA_BATCH_RECORDS = 1250 };

/* A key and a value that lie one after the other in the round's buffer. */
struct kafka_record {
    struct origin origin;
    size_t offset;
    uint32_t key_size;
    uint32_t value_size;
    bool keyed;
};

struct kafka_outbox_options {
    bool marks_waves; /* hold each partition's last record back, until it is known whether it ends a wave */
    size_t max_records;
    size_t max_memory;
};

struct kafka_outbox *kafka_outbox_new(struct kafka_client *client, struct kafka_outbox_options options);
void kafka_outbox_free(struct kafka_outbox *outbox);

/* Comes before the first round. Partitions are only ever added. */
void kafka_outbox_set_partitions(struct kafka_outbox *outbox, int32_t count);

/* Begins a round of at most `count` records, and returns the buffer to encode them into. */
struct buffer *kafka_outbox_begin(struct kafka_outbox *outbox, size_t count);
void kafka_outbox_add(struct kafka_outbox *outbox, const struct kafka_record *record);
void kafka_outbox_end_wave(struct kafka_outbox *outbox);

/* After a failure of either, the outbox is good only for freeing. */
MUST_CHECK bool kafka_outbox_send(struct kafka_outbox *outbox, struct error *err);

/* Before a commit: also sends what was held back. */
MUST_CHECK bool kafka_outbox_send_rest(struct kafka_outbox *outbox, struct error *err);

/* The record that a delivery report's message is about, or NULL if it is not the outbox's. */
const struct kafka_record *kafka_outbox_record(const rd_kafka_message_t *message);

/* Lets go of the records in a report of success. */
void kafka_outbox_delivered(struct kafka_outbox *outbox, rd_kafka_event_t *report);

/* Whether reports are awaited, and whether so many that the next round should wait for them. */
bool kafka_outbox_is_waiting(const struct kafka_outbox *outbox);
bool kafka_outbox_is_full(const struct kafka_outbox *outbox);

/* What a broker compares with max.message.bytes when the record travels alone, uncompressed and with no header. */
size_t kafka_record_wire_size(const struct kafka_record *record);
