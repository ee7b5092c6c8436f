/* What the avro format offers beyond codec/format.h. */
#pragma once

#include "codec/format.h"

/* From the first plain bytes of a file. */
MUST_CHECK struct schema *avro_schema_from_header(struct bytes start, struct error *err);

/* A decoder for messages that were written by `document`, which is one line of JSON. Rows have `schema`, or if that is
 * NULL the writer's own. */
MUST_CHECK struct decoder *avro_message_decoder_new(const char *document, struct schema *schema, size_t max_tuple_size,
                                                    struct error *err);

/* The Avro schema that an encoder writes by. A message's prefix is not the encoder's to write. */
const char *avro_encoder_schema(const struct encoder *encoder);
