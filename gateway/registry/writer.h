/* Writes rows as Avro messages, each behind the id that the registry has for its schema. */
#pragma once

#include "gateway/registry/options.h"

/* Follows a registry_writer_prepare that returned false. Without a failure, preparing for that schema now succeeds. */
typedef void registry_prepared_fn(void *context, const struct error *failure);

struct registry_writer *registry_writer_new(const struct registry_options *options, const struct avro_options *avro,
                                            registry_prepared_fn *on_prepared, void *context);
void registry_writer_free(struct registry_writer *writer); /* accepts NULL */

/* Whether it is ready for rows of the schema of `derived`, an avro encoder. If not, it asks the registry. */
MUST_CHECK bool registry_writer_prepare(struct registry_writer *writer, const struct encoder *derived);

/* The callback will not come. Accepts NULL. */
void registry_writer_cancel(struct registry_writer *writer);

/* Appends a message's value. After a failure the caller drops what was appended. */
MUST_CHECK bool registry_writer_encode(struct registry_writer *writer, const struct value *values, struct buffer *out,
                                       struct error *err);
