/* `wavegate check --connect` asks each source and output to try its endpoint. A probe runs on the loop, perhaps while
 * the job runs in another process: it moves no data, fences no writer and creates nothing. It answers once, also from
 * within the call, and frees what it made. One that takes too long is abandoned when the process exits. */
#pragma once

#include "codec/base/error.h"

struct probe {
    const char *subject; /* for the log */
    bool has_answered;
    bool has_passed;
    struct error finding; /* what was found, or what is wrong */
    void (*on_answer)(struct probe *probe);
};

/* Says what was found, such as "topic trades has 3 partitions". */
void probe_passed(struct probe *probe, const char *format, ...) PRINTF_LIKE(2);
void probe_failed(struct probe *probe, const struct error *err);
