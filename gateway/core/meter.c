#include "gateway/core/meter.h"

#include <sys/param.h>

#include "codec/base/memory.h"
#include "gateway/core/loop.h"

/* One more than is shown, for the second under way. */
enum { SLOTS = METER_SECONDS + 1 };

/* Never below SLOTS, even just after a boot. */
static int64_t this_second(void)
{
    return loop_now() / SECOND + SLOTS;
}

void meter_add(struct meter *meter, uint64_t count)
{
    if (!count)
        return;
    int64_t now = this_second();
    for (int64_t second = MAX(meter->last_second, now - SLOTS) + 1; second <= now; second++)
        meter->counts[second % SLOTS] = 0;
    meter->counts[now % SLOTS] += count;
    meter->last_second = now;
    if (!meter->first_second)
        meter->first_second = now;
}

static uint64_t count_in(const struct meter *meter, int64_t second)
{
    return second <= meter->last_second ? meter->counts[second % SLOTS] : 0;
}

double meter_rate(const struct meter *meter, int64_t seconds)
{
    int64_t now = this_second();
    int64_t first = MAX(now - seconds, meter->first_second);
    uint64_t sum = 0;
    for (int64_t second = first; second < now; second++)
        sum += count_in(meter, second);
    return first < now ? (double)sum / (double)(now - first) : 0;
}

json_t *meter_history(const struct meter *meter)
{
    json_t *history = allocated(json_array());
    for (int64_t now = this_second(), second = now - METER_SECONDS; second < now; second++)
        json_array_append_new(history, json_integer((json_int_t)count_in(meter, second)));
    return history;
}
