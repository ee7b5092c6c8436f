#include "gateway/kafka/fetch_size.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { FIRST_SIZE = 8 << 10, QUIET_SIZE = 32 << 10, LEAST_SIZE = 1 << 10 };
enum { RECORD_MEMORY = 300, FETCH_MEMORY = 8 << 20, ENOUGH_EVIDENCE = 1 << 20, WORTHWHILE_FACTOR = 3 };

/* In milliseconds. */
enum { FIRST_INTERVAL = 250, LATER_INTERVAL = 10000, FIRST_PHASE = 2000 };

int64_t kafka_fetch_size_begin(struct kafka_fetch_size *size, int64_t *interval)
{
    *size = (struct kafka_fetch_size){ size->chosen };
    *interval = size->chosen ? LATER_INTERVAL : FIRST_INTERVAL;
    return size->chosen ? size->chosen : FIRST_SIZE;
}

/* The totals come last, after a member for every partition that is not worth parsing. */
static int64_t total(const char *totals, const char *name)
{
    const char *at = totals ? strstr(totals, name) : NULL;
    return at ? strtoll(at + strlen(name), NULL, 10) : 0;
}

static struct kafka_traffic read_traffic(const char *statistics)
{
    const char *totals = strstr(statistics, "\"rx_bytes\":");
    return (struct kafka_traffic){ total(totals, "\"rx_bytes\":"),
                                   total(totals, "\"rxmsg_bytes\":") + RECORD_MEMORY * total(totals, "\"rxmsgs\":") };
}

/* A quiet topic gives no evidence, and frequent statistics would keep an idle service awake. */
static bool settle_if_quiet(struct kafka_fetch_size *size)
{
    if (size->chosen || ++size->reports < FIRST_PHASE / FIRST_INTERVAL)
        return false;
    size->chosen = QUIET_SIZE;
    return true;
}

bool kafka_fetch_size_learn(struct kafka_fetch_size *size, const char *statistics)
{
    struct kafka_traffic now = read_traffic(statistics);
    if (now.unpacked > size->reported.unpacked) { /* an idle consumer receives bytes too */
        size->evidence.received += now.received - size->reported.received;
        size->evidence.unpacked += now.unpacked - size->reported.unpacked;
    }
    size->reported = now;
    if (size->evidence.unpacked < ENOUGH_EVIDENCE)
        return settle_if_quiet(size);
    double fitting = (double)FETCH_MEMORY * (double)size->evidence.received / (double)size->evidence.unpacked;
    int64_t best = (int64_t)MAX(LEAST_SIZE, MIN(KAFKA_LARGEST_FETCH, fitting));
    size->evidence = (struct kafka_traffic){ 0 };
    if (best < size->chosen * WORTHWHILE_FACTOR && best * WORTHWHILE_FACTOR > size->chosen)
        return false;
    size->chosen = best;
    return true;
}
