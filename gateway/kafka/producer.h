/* Writes records and a checkpoint to a topic, commit by commit. A producer lasts until its first failure: the next one
 * fences it, and reads the checkpoint to learn how its last commit ended.
 *
 * One step at a time:   new, then (begin, add..., send)... and commit, over and over. Each is answered once.
 */
#pragma once

#include "gateway/kafka/outbox.h"
#include "gateway/kafka/topic.h"

/* Each gets `owner`, and may close the producer. */
struct kafka_producer_handlers {
    void (*opened)(void *owner, struct bytes checkpoint); /* which is empty if there is none */
    void (*done)(void *owner);                            /* answers a send or a commit */
    void (*outdated)(void *owner);                        /* instead of `opened`: start over with the lessons */
    /* At any time, and the last word. `culprit` is a record that the broker will never take, or NULL. */
    void (*failed)(void *owner, const struct error *err, const struct origin *culprit);
};

MUST_CHECK struct kafka_producer *kafka_producer_new(const struct kafka_producer_options *options,
                                                     const struct kafka_producer_handlers *handlers, void *owner,
                                                     struct error *err);

/* Aborts what is not committed, as far as the broker can be reached. Accepts NULL. */
void kafka_producer_close(struct kafka_producer *producer);

/* Where the records go, and the topic as it was last seen. */
struct kafka_outbox *kafka_producer_outbox(struct kafka_producer *producer);
const struct kafka_topic *kafka_producer_topic(const struct kafka_producer *producer);

/* Fails if the record is known to be too large. */
MUST_CHECK bool kafka_producer_fits(const struct kafka_producer *producer, const struct kafka_record *record,
                                    struct error *err);

/* Finishes the outbox's round, and answers when there is room for another. */
void kafka_producer_send(struct kafka_producer *producer);

void kafka_producer_commit(struct kafka_producer *producer, const char *checkpoint);
