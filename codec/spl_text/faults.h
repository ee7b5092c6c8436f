/* The faults of Streams' own reader of text. */
#pragma once

#include "codec/format.h"

/* Fails, giving the way round it, if a TCPSource or FileSource would misread rows of this schema in this format, or
 * stop at them. `options->punctuations` says that some would be sent. Any format may be asked about, and the schema may
 * be NULL. The faults that depend on a value are left to the encoder: see `for_streams` in format.h. */
MUST_CHECK bool spl_text_check_streams_can_read(const struct format *format, const struct schema *schema,
                                                const struct format_options *options, struct error *err);
