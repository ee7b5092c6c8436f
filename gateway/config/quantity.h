/* Numbers as users write them, read exactly: "42", "1.5s", "64 MiB". */
#pragma once

#include "gateway/config/option.h"

/* `type` is OPTION_INTEGER, OPTION_DURATION or OPTION_SIZE. Fails on what is too large, or is not a whole number of
 * milliseconds or bytes. */
MUST_CHECK bool parse_quantity(enum option_type type, const char *text, int64_t *value);
