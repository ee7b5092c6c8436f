/* A producer's records, from their encoding to their delivery reports. The library copies none, so the outbox must
 * outlive its handle.
 *
 * Each partition has one batch with the library at a time. It would not send a second any sooner, and its thread spins
 * for as long as it holds a batch that is due and cannot go.
 *
 * Records are added in rounds:   begin, then add and end_wave in any order, then finish.
 */
#pragma once

#include "gateway/kafka/client.h"
#include "gateway/kafka/producer_conf.h"
#include "gateway/kafka/record.h"

/* With `marks_waves`, each partition's last record is held back until it is known whether it ends a wave. */
struct kafka_outbox *kafka_outbox_new(struct kafka_client *client, const struct kafka_limits *limits, bool marks_waves);
void kafka_outbox_free(struct kafka_outbox *outbox);

/* Comes before the first round. Partitions are only ever added. */
void kafka_outbox_set_partitions(struct kafka_outbox *outbox, int32_t count);

/* Begins a round of at most `count` records, and returns the buffer to encode them into. */
struct buffer *kafka_outbox_begin(struct kafka_outbox *outbox, size_t count);
struct kafka_record *kafka_outbox_draft(struct kafka_outbox *outbox, const struct row *row);
void kafka_outbox_add(struct kafka_outbox *outbox); /* the last draft, once it is filled in */
void kafka_outbox_end_wave(struct kafka_outbox *outbox);
void kafka_outbox_finish(struct kafka_outbox *outbox);

/* Before a commit: holds nothing back any more. */
void kafka_outbox_close_wave(struct kafka_outbox *outbox);

/* Hands the library a batch for each partition that has none with it, if the batch is worth a request or there is a
 * `hurry`. After a failure the outbox is good only for freeing. */
MUST_CHECK bool kafka_outbox_send(struct kafka_outbox *outbox, bool hurry, struct error *err);

/* The record that a delivery report's message is about, or NULL if it is not the outbox's. */
const struct kafka_record *kafka_outbox_record(const rd_kafka_message_t *message);

/* Lets go of the records in a report of success. Returns false if the report is about another topic. */
bool kafka_outbox_delivered(struct kafka_outbox *outbox, rd_kafka_event_t *report);

bool kafka_outbox_has_unsent(const struct kafka_outbox *outbox);
bool kafka_outbox_awaits_reports(const struct kafka_outbox *outbox);

/* Whether the next round should wait for reports. */
bool kafka_outbox_is_full(const struct kafka_outbox *outbox);
