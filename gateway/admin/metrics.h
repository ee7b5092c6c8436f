/* The service's report in Prometheus' text format. */
#pragma once

#include "gateway/core/json.h"

void metrics_write(const json_t *report, struct buffer *out);
