/* Reads Avro messages, each by its writer's schema. A batch has one schema, so a message with another than the last is
 * held back. It begins the next batch, once the registry has answered. */
#pragma once

#include "gateway/engine/source.h"
#include "gateway/kafka/metadata.h"
#include "gateway/registry/options.h"

/* It calls source_readable and source_failed. */
struct registry_reader *registry_reader_new(struct source *source, const struct registry_options *options,
                                            const struct kafka_metadata *metadata);
void registry_reader_free(struct registry_reader *reader); /* accepts NULL */

/* Gives an empty batch its decoder, and the rows that were held back. Polling may go on only after READ_ROWS, which
 * here does not say that there are any. */
enum read_result registry_reader_begin(struct registry_reader *reader, struct batch *batch, struct error *err);

/* Where a message's rows go: `batch`, or another if they are held back, after which polling must stop. */
struct batch *registry_reader_place(struct registry_reader *reader, const rd_kafka_message_t *message,
                                    struct batch *batch);

/* Makes `row`, of the batch that was chosen, from a message that is no tombstone. `raw` is that batch's copy of it. */
void registry_reader_decode(struct registry_reader *reader, const rd_kafka_message_t *message, struct bytes raw,
                            struct batch *batch, struct row *row);

/* Forgets what is held back, as reading starts elsewhere. Accepts NULL. */
void registry_reader_rewind(struct registry_reader *reader);
