/* The search for a transaction timeout that is long enough for the job's waves. A broker does not tell its limit: it
 * only refuses a timeout that is over it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In milliseconds. A zeroed one has not left the configured timeout. */
struct kafka_timeout {
    int64_t next;      /* what the next producer asks for */
    int64_t too_short; /* the longest that a transaction has outlived */
    int64_t too_long;  /* the shortest that the broker has refused */
};

/* A transaction outlived `used`. Chooses a longer timeout, or returns false if the broker allows none. */
bool kafka_timeout_expired(struct kafka_timeout *timeout, int64_t used);

/* The broker refused `used`. Chooses a shorter timeout, or returns false if none is known that it accepts. */
bool kafka_timeout_refused(struct kafka_timeout *timeout, int64_t used);
