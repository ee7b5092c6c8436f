/* Turns values into the bytes of a `bin` tuple, and refuses any that a TCPSource would take on trust and be harmed by.
 */
#pragma once

#include "codec/bin/layout.h"

/* On failure, `out` may have part of the tuple. */
MUST_CHECK bool bin_write_tuple(const struct bin_node *root, const struct value *values, size_t max_tuple_size,
                                struct buffer *out, struct error *err);
