/* `wavegate journal inspect`. */
#pragma once

#include "codec/base/buffer.h"
#include "codec/base/error.h"

/* Appends a description of each file, with its records, schemas and damage. This blocks. */
MUST_CHECK bool journal_inspect(const char *folder, struct buffer *out, struct error *err);
