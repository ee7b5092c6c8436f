#include "gateway/admin/status_text.h"

#include <inttypes.h>
#include <stdio.h>

#include "gateway/core/log.h"

/* A quantity as a word or two, to pass to printf. */
struct phrase {
    char text[32];
};

struct unit {
    double from, size;
    const char *name;
};

/* `units` go from the largest down to one that starts at 0. */
static struct phrase in_units(double value, const struct unit *units)
{
    while (value < units->from && units->from > 0)
        units++;
    struct phrase phrase;
    double scaled = value / units->size;
    snprintf(phrase.text, sizeof phrase.text, "%.*f %s", scaled < 10 && units->from > 0, scaled, units->name);
    return phrase;
}

static struct phrase duration_at(const json_t *object, const char *key)
{
    static const struct unit units[] = {
        { 172800, 86400, "days" }, { 7200, 3600, "h" }, { 120, 60, "min" }, { 1, 1, "s" }, { 0, 0.001, "ms" },
    };
    return in_units(json_number_at(object, key), units);
}

static struct phrase size_at(const json_t *object, const char *key)
{
    static const struct unit units[] = {
        { 1 << 30, 1 << 30, "GiB" },
        { 1 << 20, 1 << 20, "MiB" },
        { 1 << 10, 1 << 10, "KiB" },
        { 0, 1, "bytes" },
    };
    return in_units(json_number_at(object, key), units);
}

/* Text from a peer must not steer the terminal. */
static void write_line(const char *label, const char *text, struct buffer *out)
{
    buffer_append_text(out, label);
    log_escape(text, out);
    buffer_append_byte(out, '\n');
}

static void write_error(const char *indent, const json_t *part, const char *key, struct buffer *out)
{
    const json_t *error = json_object_get(part, key);
    if (!error)
        return;
    buffer_printf(out, "%slast %s, %s ago: ", indent, key + strlen("last_"), duration_at(error, "age_seconds").text);
    write_line("", json_text_at(error, "text"), out);
}

/* Ends the part's first line. */
static void write_details(const json_t *part, struct buffer *out)
{
    const json_t *details = json_object_get(part, "details");
    if (json_object_get(details, "link"))
        buffer_printf(out, ", link %s", json_text_at(details, "link"));
    if (json_object_get(details, "peer"))
        buffer_printf(out, " with %s", json_text_at(details, "peer"));
    if (json_object_get(details, "poll_age_seconds"))
        buffer_printf(out, ", last answered %s ago", duration_at(details, "poll_age_seconds").text);
    buffer_printf(out, "\n    %.0f rows/s", json_number_at(part, "rows_per_second"));
    if (json_object_get(part, "idle_seconds"))
        buffer_printf(out, "; last row %s ago", duration_at(part, "idle_seconds").text);
    const char *name;
    const json_t *value;
    json_object_foreach ((json_t *)details, name, value)
        if (json_integer_value(value) || strcmp(name, "lag") == 0)
            buffer_printf(out, "; %s %lld", name, json_integer_value(value));
    buffer_append_byte(out, '\n');
}

static void write_source(const json_t *source, struct buffer *out)
{
    buffer_printf(out, "  source: %s", json_text_at(source, "type"));
    write_details(source, out);
    const json_t *journal = json_object_get(json_object_get(source, "details"), "journal");
    if (journal) {
        buffer_printf(out, "    journal %s of %s", size_at(journal, "bytes").text, size_at(journal, "max_bytes").text);
        if (json_object_get(journal, "seconds_left"))
            buffer_printf(out, "; room for %s with no commit", duration_at(journal, "seconds_left").text);
        buffer_append_byte(out, '\n');
    }
    write_error("    ", source, "last_error", out);
}

static void write_waves(const json_t *waves, struct buffer *out)
{
    buffer_printf(out, "  waves: %" PRId64 " commits", json_integer_at(waves, "commits"));
    const json_t *last = json_array_get(json_object_get(waves, "recent"), 0);
    if (last)
        buffer_printf(out, ", the last %s ago", duration_at(last, "age_seconds").text);
    if (json_integer_at(waves, "open_rows"))
        buffer_printf(out, "; the open wave has %" PRId64 " rows and is %s old", json_integer_at(waves, "open_rows"),
                      duration_at(waves, "open_seconds").text);
    buffer_append_byte(out, '\n');
}

static void write_output(const json_t *output, struct buffer *out)
{
    buffer_printf(out, "  output %s: %s ", json_text_at(output, "name"), json_text_at(output, "type"));
    log_escape(json_text_at(output, "target"), out);
    buffer_printf(out, ", %s", json_text_at(output, "state"));
    if (json_number_at(output, "busy_seconds") >= 1)
        buffer_printf(out, " for %s", duration_at(output, "busy_seconds").text);
    write_details(output, out);
    buffer_printf(out,
                  "    %" PRId64 " read = %" PRId64 " delivered + %" PRId64 " filtered + %" PRId64
                  " rejected + %" PRId64 " pending\n",
                  json_integer_at(output, "read"), json_integer_at(output, "delivered"),
                  json_integer_at(output, "filtered"), json_integer_at(output, "rejected"),
                  json_integer_at(output, "pending"));
    if (json_object_get(output, "position")) {
        buffer_append_text(out, "    position ");
        json_append(json_object_get(output, "position"), out);
        buffer_append_byte(out, '\n');
    }
    write_error("    ", output, "last_error", out);
}

static void write_share(const json_t *share, struct buffer *out)
{
    buffer_printf(out, "  share %s: %s; lag %" PRId64 "\n", json_text_at(share, "name"), json_text_at(share, "state"),
                  json_integer_at(share, "lag"));
}

static void write_reject(const json_t *kind, struct buffer *out)
{
    buffer_printf(out, "  rejected %" PRId64, json_integer_at(kind, "count"));
    if (*json_text_at(kind, "output"))
        buffer_printf(out, ", output %s", json_text_at(kind, "output"));
    buffer_append_text(out, *json_text_at(kind, "column") ? ", column " : "");
    log_escape(json_text_at(kind, "column"), out);
    write_line(": ", json_text_at(kind, "reason"), out);
}

static void write_new_columns(const json_t *columns, struct buffer *out)
{
    size_t start = out->size;
    size_t index;
    const json_t *column;
    json_array_foreach (columns, index, column) {
        if (!json_is_true(json_object_get(column, "new")))
            continue;
        buffer_append_text(out, out->size == start ? "  columns that arrive but are not selected: " : ", ");
        log_escape(json_text_at(column, "name"), out);
    }
    if (out->size > start)
        buffer_append_byte(out, '\n');
}

static void write_job(const json_t *job, struct buffer *out)
{
    buffer_printf(out, "\njob %s: %s\n", json_text_at(job, "name"), json_text_at(job, "state"));
    if (json_object_get(job, "problem"))
        write_line("  PROBLEM: ", json_text_at(job, "problem"), out);
    write_error("  ", job, "last_failure", out);
    write_source(json_object_get(job, "source"), out);
    write_waves(json_object_get(job, "waves"), out);
    size_t index;
    const json_t *item;
    json_array_foreach (json_object_get(job, "outputs"), index, item)
        write_output(item, out);
    json_array_foreach (json_object_get(job, "shares"), index, item)
        write_share(item, out);
    json_array_foreach (json_object_get(job, "rejects"), index, item)
        write_reject(item, out);
    write_new_columns(json_object_get(job, "columns"), out);
}

void status_text_write(const json_t *report, struct buffer *out)
{
    buffer_printf(out, "wavegate %s, process %" PRId64 ", up %s: %s\n", json_text_at(report, "version"),
                  json_integer_at(report, "process"), duration_at(report, "uptime_seconds").text,
                  json_is_true(json_object_get(report, "healthy")) ? "healthy" : "NOT HEALTHY");
    const char *refusal = json_text_at(json_object_get(report, "reloads"), "last_refusal");
    if (*refusal)
        write_line("The last reload was refused: ", refusal, out);
    size_t index;
    const json_t *job;
    json_array_foreach (json_object_get(report, "jobs"), index, job)
        write_job(job, out);
}
