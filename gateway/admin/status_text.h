/* The service's report, for a person at a terminal. */
#pragma once

#include "gateway/core/json.h"

void status_text_write(const json_t *report, struct buffer *out);
