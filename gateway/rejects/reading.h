/* How the bytes of a record that could not be decoded are to be read: the members of its reject that say so. */
#pragma once

#include "codec/format.h"
#include "gateway/core/json.h"

/* Appends the members, each with a comma before it. */
void reading_print(const struct decoder *decoder, const struct fault *fault, struct buffer *out);

/* A new object of just those of a reject's members that make a decoder. */
json_t *reading_of(const json_t *members);

/* A decoder for single records, as INPUT_IS_MESSAGE. */
MUST_CHECK struct decoder *reading_new_decoder(const json_t *reading, struct schema *schema, size_t max_tuple_size,
                                               struct error *err);
