/* Back-off for something that has an outage. A zeroed one may be tried at once. */
#pragma once

#include <stdint.h>

#include "codec/base/error.h"

struct retry {
    int64_t at; /* on the loop's clock */
    int64_t delay;
    int64_t quiet_until;
    uint32_t cause_hash;
};

/* Sets the next attempt, and logs the cause unless it is the same as a moment ago. */
void retry_later(struct retry *retry, const char *subject, const struct error *cause);

/* Logs that the outage is over, if there was one. */
void retry_succeeded(struct retry *retry, const char *subject);
