/* The inside of a producer, shared by its files and by nothing else.
 *
 *   producer.c          the steps of a commit
 *   producer_open.c     opening, and watching the topic
 *   producer_failure.c  finding the cause of a failure, and what to learn from it
 */
#pragma once

#include "gateway/core/loop.h"
#include "gateway/kafka/checkpoint.h"
#include "gateway/kafka/producer.h"

/* In milliseconds, for one try: librdkafka can mix up the results of a call that is resumed. */
enum { TRANSACTION_CALL_TIMEOUT = 15000 };

enum step {
    STEP_OPEN,
    STEP_NONE,
    STEP_SEND,       /* waits for room */
    STEP_ROWS,       /* a commit waits until the checkpoint may follow them */
    STEP_CHECKPOINT, /* a commit waits for the last reports */
    STEP_COMMIT,
    STEP_FAILING, /* waits for the cause */
};

struct kafka_producer {
    struct kafka_producer_options options;
    const struct kafka_producer_handlers *handlers;
    void *owner;
    char *key;
    struct kafka_client *client;
    struct kafka_outbox *outbox;
    struct kafka_topic topic;
    struct kafka_limits limits;

    /* These belong to the call that is under way. */
    struct kafka_checkpoint_reader *checkpoint_reader;
    rd_kafka_topic_t *checkpoint_topic;
    struct buffer checkpoint;
    rd_kafka_resp_err_t transaction_error;
    struct kafka_topic surveyed;

    enum step step;
    bool in_commit; /* rows or a checkpoint have come since the last one */
    bool awaits_checkpoint;
    int64_t began_at;
    int64_t progress_at;
    struct error symptom;
    struct timer *cause_wait;
    struct timer *marker_wait;
};

/* producer_open.c */

/* Ends with `opened`, `outdated` or `failed`. */
void producer_open(struct kafka_producer *producer);

/* producer_failure.c */

void producer_fail(struct kafka_producer *producer, const struct error *cause);
void producer_fail_undelivered(struct kafka_producer *producer, rd_kafka_event_t *report);

/* A failed delivery spoils the transaction before its own report arrives, so other errors wait a moment for that. */
void producer_fail_unless_explained(struct kafka_producer *producer, const struct error *symptom);

/* For `cause_wait`. */
void producer_fail_unexplained(void *context);

/* Frees the result of a transaction call. */
MUST_CHECK bool producer_transaction_succeeded(struct kafka_producer *producer, rd_kafka_error_t *result,
                                               const char *action, struct error *err);
