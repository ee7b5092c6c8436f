/* Prints a job's rejects to standard output. */
#pragma once

#include "gateway/rejects/backlog.h"

struct reject_counts {
    size_t outstanding, replayed;
};

enum report_style {
    REPORT_NOTHING,
    REPORT_TEXT, /* each reject, then how many are outstanding for each reason */
    REPORT_JSON, /* each reject's line, with `file`, `replayed` and `refusals` added */
};

MUST_CHECK bool report_rejects(const struct backlog *backlog, enum report_style style, struct reject_counts *counts,
                               struct error *err);
