/* The SPL for the operator at the far end of a link. */
#pragma once

#include "gateway/config/config.h"

/* Each appends one operator invocation, for a source or an output that has type: streams. */
void invocation_for_source(const struct job_config *job, struct buffer *out);
void invocation_for_output(const struct job_config *job, const struct output_config *output, struct buffer *out);
