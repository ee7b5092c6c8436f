#include "gateway/replay/report.h"

#include <stdio.h>

#include "gateway/rejects/reason.h"

enum { MAX_SHOWN_BYTES = 160, MAX_SHOWN_REASONS = 20 };

struct report {
    enum report_style style;
    struct reject_counts *counts;
    char *path;      /* of the last reject printed */
    json_t *reasons; /* by what is left of a reason without its particulars: [how many, the first in full] */
    struct buffer line;
};

/* Prints the line with its control characters made harmless, and starts the next. */
static void end_line(struct buffer *line)
{
    for (size_t i = 0; i < line->size; i++)
        if ((unsigned char)line->data[i] < ' ' || line->data[i] == 0x7f)
            line->data[i] = ' ';
    puts(buffer_text(line));
    line->size = 0;
}

static void append_refusal(const json_t *refusal, struct buffer *out)
{
    if (*json_text_at(refusal, "output"))
        buffer_printf(out, "output %s: ", json_text_at(refusal, "output"));
    if (*json_text_at(refusal, "column"))
        buffer_printf(out, "column %s: ", json_text_at(refusal, "column"));
    const char *reason = json_text_at(refusal, "reason");
    int place = 0; /* the position says it already */
    sscanf(reason, "line %*[0-9]: %n", &place);
    buffer_append_text(out, reason + place);
}

static void append_kind(const json_t *refusal, struct buffer *out)
{
    buffer_printf(out, "%s/%s/", json_text_at(refusal, "output"), json_text_at(refusal, "column"));
    reason_without_values(json_text_at(refusal, "reason"), out);
}

static void count_reason(struct report *report, json_t *refusal)
{
    struct buffer kind = { 0 };
    append_kind(refusal, &kind);
    json_t *count = json_array_get(json_object_get(report->reasons, buffer_text(&kind)), 0);
    if (count)
        json_integer_set(count, json_integer_value(count) + 1);
    else
        json_object_set_new(report->reasons, buffer_text(&kind), json_pack("[i, O]", 1, refusal));
    buffer_free(&kind);
}

static void append_position(json_t *position, struct buffer *out)
{
    const char *name, *separator = "";
    json_t *value;
    json_object_foreach (position, name, value) {
        buffer_printf(out, "%s%s ", separator, name);
        if (json_is_string(value))
            buffer_append_text(out, json_string_value(value));
        else
            json_append(value, out);
        separator = ", ";
    }
}

static void append_record(const struct stored_reject *reject, struct buffer *out)
{
    const char *name = reject->row.size ? "row" : json_object_get(reject->members, "text") ? "text" : "bytes";
    struct bytes record = reject->row.size ? reject->row : bytes_of(json_text_at(reject->members, name));
    while (record.size && strchr("\r\n", record.data[record.size - 1]))
        record.size--;
    size_t shown = record.size < MAX_SHOWN_BYTES ? record.size : MAX_SHOWN_BYTES;
    while (shown < record.size && (record.data[shown] & 0xc0) == 0x80)
        shown++;
    buffer_printf(out, "    %s: %.*s%s", name, (int)shown, record.data, shown < record.size ? "..." : "");
}

static void print_text(struct report *report, const struct backlog_entry *entry)
{
    struct buffer *line = &report->line;
    json_t *members = entry->reject->members;
    if (!report->path || strcmp(report->path, entry->path) != 0) {
        free(report->path);
        report->path = xstrdup(entry->path);
        buffer_append_text(line, entry->path);
        end_line(line);
    }
    const char *state = !json_array_size(entry->refusals) ? "replayed"
                        : entry->was_tried                ? "refused again"
                                                          : "rejected";
    buffer_printf(line, "  %.19sZ %s: ", json_text_at(members, "time"), state);
    append_position(json_object_get(members, "position"), line);
    end_line(line);
    for (size_t i = 0; i < json_array_size(entry->refusals); i++) {
        buffer_append_text(line, "    ");
        append_refusal(json_array_get(entry->refusals, i), line);
        end_line(line);
        count_reason(report, json_array_get(entry->refusals, i));
    }
    append_record(entry->reject, line);
    end_line(line);
}

static void print_json(struct report *report, const struct backlog_entry *entry)
{
    json_t *more = allocated(json_pack("{s:o, s:b, s:O}", "file", json_of_text(entry->path), "replayed",
                                       !json_array_size(entry->refusals), "refusals", entry->refusals));
    size_t joint = entry->reject->line.size - 1;
    buffer_append(&report->line, entry->reject->line.data, joint);
    json_append(more, &report->line);
    report->line.data[joint] = ',';
    puts(buffer_text(&report->line));
    report->line.size = 0;
    json_decref(more);
}

static bool report_entry(const struct backlog_entry *entry, void *context, struct error *err)
{
    struct report *report = context;
    if (json_array_size(entry->refusals))
        report->counts->outstanding++;
    else
        report->counts->replayed++;
    if (report->style == REPORT_TEXT)
        print_text(report, entry);
    else if (report->style == REPORT_JSON)
        print_json(report, entry);
    return true;
}

static json_int_t count_of(const json_t *reason)
{
    return json_integer_value(json_array_get(reason, 0));
}

static void print_commonest_reason(struct report *report)
{
    const char *kind, *commonest = NULL;
    json_t *reason, *best = NULL;
    json_object_foreach (report->reasons, kind, reason) {
        if (count_of(reason) > count_of(best))
            commonest = kind, best = reason;
    }
    buffer_printf(&report->line, "%8lld  ", count_of(best));
    append_refusal(json_array_get(best, 1), &report->line);
    buffer_append_text(&report->line, count_of(best) > 1 ? " (and the like)" : "");
    end_line(&report->line);
    json_object_del(report->reasons, commonest);
}

static void print_summary(struct report *report)
{
    printf("%s%zu outstanding, %zu replayed\n", report->path ? "\n" : "", report->counts->outstanding,
           report->counts->replayed);
    for (int shown = 0; shown < MAX_SHOWN_REASONS && json_object_size(report->reasons); shown++)
        print_commonest_reason(report);
    if (json_object_size(report->reasons))
        printf("          and %zu rarer reasons\n", json_object_size(report->reasons));
}

bool report_rejects(const struct backlog *backlog, enum report_style style, struct reject_counts *counts,
                    struct error *err)
{
    *counts = (struct reject_counts){ 0 };
    struct report report = { style, counts, .reasons = allocated(json_object()) };
    bool ok = backlog_list(backlog, report_entry, &report, err);
    if (ok && style == REPORT_TEXT)
        print_summary(&report);
    json_decref(report.reasons);
    buffer_free(&report.line);
    free(report.path);
    return ok;
}
