#include "gateway/engine/history.h"

#include "gateway/core/loop.h"
#include "gateway/rejects/reason.h"

enum { MAX_REJECT_KINDS = 32 };

void last_error_set(struct last_error *last, const struct error *err)
{
    struct buffer text = { 0 };
    error_without_values(err, &text);
    last->at = loop_now();
    error_set(&last->err, "%s", buffer_text(&text));
    buffer_free(&text);
}

void history_note_rows(struct history *history, uint64_t count)
{
    meter_add(&history->rows_read, count);
    if (count)
        history->last_row_at = loop_now();
}

void history_note_commit(struct history *history, int64_t opened_at, uint64_t rows)
{
    memmove(history->commits + 1, history->commits, sizeof history->commits - sizeof *history->commits);
    history->commits[0] = (struct recent_commit){ loop_now(), loop_now() - opened_at, rows, history->waves_in_commit };
}

static json_t *find_kind(json_t *kinds, const char *output, const char *column, const char *reason)
{
    char *key = xformat("%s\n%s\n%s", output, column, reason);
    json_t *kind = json_object_get(kinds, key);
    if (!kind && json_object_size(kinds) >= MAX_REJECT_KINDS && (*output || *column || strcmp(reason, "others") != 0)) {
        kind = find_kind(kinds, "", "", "others");
    } else if (!kind) {
        kind = allocated(json_pack("{s:s, s:o, s:o, s:i}", "output", output, "column", json_of_text(column), "reason",
                                   json_of_text(reason), "count", 0));
        json_object_set_new_nocheck(kinds, key, kind);
    }
    free(key);
    return kind;
}

void history_note_reject(struct history *history, const char *output, const struct fault *fault)
{
    if (!history->reject_reasons)
        history->reject_reasons = allocated(json_object());
    struct buffer reason = { 0 };
    reason_without_values(fault->reason, &reason);
    json_t *kind = find_kind(history->reject_reasons, output ? output : "", fault->column ? fault->column : "",
                             buffer_text(&reason));
    json_integer_set(json_object_get(kind, "count"), json_integer_at(kind, "count") + 1);
    buffer_free(&reason);
}

void history_free(struct history *history)
{
    json_decref(history->reject_reasons);
}
