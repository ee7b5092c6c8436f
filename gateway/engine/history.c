#include "gateway/engine/history.h"

#include <ctype.h>

#include "gateway/core/loop.h"

enum { MAX_REJECT_KINDS = 32, LONGEST_WHOLE_REASON = 300 };

void last_error_set(struct last_error *last, const struct error *err)
{
    *last = (struct last_error){ loop_now(), *err };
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

/* A value may hold quotes itself, so a quotation lasts to the last one. A reason that was cut short has lost that. */
static const char *skip_quotation(const char *start, const char *end)
{
    const char *last = end - 1;
    while (last > start && !strchr("\"'`)]}", *last))
        last--;
    return last > start && strlen(start) < LONGEST_WHOLE_REASON ? last + 1 : end;
}

/* Reasons quote the value at fault. This leaves out quotations, numbers, and all that was "found". */
static void append_without_values(const char *reason, struct buffer *out)
{
    const char *found = strstr(reason, ", found ");
    const char *end = found ? found : reason + strlen(reason);
    for (const char *at = reason; at < end;) {
        bool starts_word = at == reason || !(isalnum((unsigned char)at[-1]) || at[-1] == '-');
        bool quotes = strchr("\"`[{", *at) || (*at == '\'' && starts_word) || (*at == '(' && strstr(at, ")=("));
        bool is_number = starts_word && isdigit((unsigned char)at[*at == '-']);
        if (!quotes && !is_number) {
            buffer_append_byte(out, *at++);
            continue;
        }
        buffer_append_text(out, "…");
        at = quotes ? skip_quotation(at, end) : at + strcspn(at, " ,)");
    }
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
    append_without_values(fault->reason, &reason);
    json_t *kind = find_kind(history->reject_reasons, output ? output : "", fault->column ? fault->column : "",
                             buffer_text(&reason));
    json_integer_set(json_object_get(kind, "count"), json_integer_at(kind, "count") + 1);
    buffer_free(&reason);
}

void history_free(struct history *history)
{
    json_decref(history->reject_reasons);
}
