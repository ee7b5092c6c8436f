#pragma once

#include "codec/base/buffer.h"
#include "codec/base/error.h"

/* A reject's reason quotes the value at fault. This appends what reasons of one kind have in common: all but the
 * quotations, the numbers and what was "found". Of a database's refusal, only its kind is left. */
void reason_without_values(const char *reason, struct buffer *out);

/* Appends an error's text without the input that it quotes. An outage is about no row, and keeps its quotations. */
void error_without_values(const struct error *err, struct buffer *out);
