/* What a job has done lately, kept only for its report. All of it is bounded, and none of it is row data. */
#pragma once

#include "codec/batch.h"
#include "gateway/core/json.h"
#include "gateway/core/meter.h"

enum { RECENT_COMMITS = 12 };

/* A zeroed one says that there was none. */
struct last_error {
    int64_t at; /* on the loop's clock */
    struct error err;
};

struct history {
    struct meter rows_read;
    int64_t last_row_at; /* 0 before any */
    struct recent_commit {
        int64_t at, duration;
        uint64_t rows, waves;
    } commits[RECENT_COMMITS]; /* the newest first; `at` is 0 in those not used */
    uint64_t waves_in_commit;  /* marked ones, in the open commit */
    json_t *reject_reasons;    /* by kind: "output", "column", "reason" and "count" */
    struct last_error source_error;
    struct last_error failure; /* the latest that failed the job */
};

void last_error_set(struct last_error *last, const struct error *err);

void history_note_rows(struct history *history, uint64_t count);
void history_note_commit(struct history *history, int64_t opened_at, uint64_t rows);

/* `output` is NULL if no output gets the row. */
void history_note_reject(struct history *history, const char *output, const struct fault *fault);

void history_free(struct history *history);
