#pragma once

#include "codec/base/buffer.h"

/* A reject's reason quotes the value at fault. This appends what reasons of one kind have in common: all but the
 * quotations, the numbers and what was "found". */
void reason_without_values(const char *reason, struct buffer *out);
