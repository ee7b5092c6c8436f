#include "gateway/kafka/timeout.h"

enum { GROWTH = 4, USUAL_BROKER_LIMIT = 15 * 60 * 1000 };

/* Halves the range that is left, and stays at its lower end once another step would gain under a tenth. */
static int64_t between(const struct kafka_timeout *timeout)
{
    int64_t step = (timeout->too_long - timeout->too_short) / 2;
    return timeout->too_short + (step < timeout->too_short / 10 ? 0 : step);
}

bool kafka_timeout_expired(struct kafka_timeout *timeout, int64_t used)
{
    int64_t ceiling = used < USUAL_BROKER_LIMIT ? USUAL_BROKER_LIMIT : INT32_MAX;
    timeout->too_short = used;
    if (timeout->too_long)
        timeout->next = between(timeout);
    else
        timeout->next = used * GROWTH < ceiling ? used * GROWTH : ceiling;
    return timeout->next > used;
}

bool kafka_timeout_refused(struct kafka_timeout *timeout, int64_t used)
{
    if (!timeout->too_short || used <= timeout->too_short)
        return false;
    timeout->too_long = used;
    timeout->next = between(timeout);
    return true;
}
