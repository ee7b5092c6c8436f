/* Counts something by the second, for rates and charts. It needs no timer. A zeroed meter is ready. */
#pragma once

#include <jansson.h>
#include <stdint.h>

enum { METER_SECONDS = 60 };

struct meter {
    int64_t first_second, last_second; /* in which anything was added */
    uint64_t counts[METER_SECONDS + 1];
};

void meter_add(struct meter *meter, uint64_t count);

/* The mean of the last whole seconds, at most METER_SECONDS of them and none before the first count. */
double meter_rate(const struct meter *meter, int64_t seconds);

/* A new array with the counts of the last METER_SECONDS whole seconds, oldest first. */
json_t *meter_history(const struct meter *meter);
