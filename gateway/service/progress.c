#include "gateway/service/progress.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "gateway/core/json.h"
#include "gateway/service/slot.h"

static const int64_t redraw_interval = 250;

struct progress {
    const struct service *service;
    struct timer *redraw;
};

/* With a comma before each three digits, whatever the locale. */
static void append_count(uint64_t count, struct buffer *out)
{
    char digits[24];
    int size = snprintf(digits, sizeof digits, "%ju", (uintmax_t)count);
    for (int i = 0; i < size; i++)
        buffer_printf(out, "%s%c", i && (size - i) % 3 == 0 ? "," : "", digits[i]);
}

static void append_duration(int64_t seconds, struct buffer *out)
{
    if (seconds >= 3600)
        buffer_printf(out, "%jd h %02jd min", (intmax_t)(seconds / 3600), (intmax_t)(seconds / 60 % 60));
    else if (seconds >= 60)
        buffer_printf(out, "%jd min %02jd s", (intmax_t)(seconds / 60), (intmax_t)(seconds % 60));
    else
        buffer_printf(out, "%jd s", (intmax_t)seconds);
}

/* A large wave is read twice, so only the steps forward count towards the pace. */
static void append_share(struct pace *pace, double share, struct buffer *out)
{
    if (pace->at && share >= pace->share) {
        double kept = 0.95;
        pace->gained = kept * pace->gained + (share - pace->share);
        pace->spent = kept * pace->spent + (double)(loop_now() - pace->at) / SECOND;
    }
    pace->at = loop_now();
    pace->share = share;
    buffer_printf(out, ", %d%%", (int)(100 * share));
    double left = pace->gained > 0 ? (1 - share) * pace->spent / pace->gained : -1;
    if (left >= 0 && left < 1e7) {
        buffer_append_text(out, ", ");
        append_duration((int64_t)left + 1, out);
        buffer_append_text(out, " left");
    }
}

static void append_job(struct slot *slot, struct buffer *out)
{
    json_t *report = job_report(slot->job);
    const json_t *source = json_object_get(report, "source"), *share = json_object_get(source, "share_read");
    const char *state = slot->state == SLOT_RUNNING ? json_text_at(report, "state") : "";
    buffer_printf(out, "%s: ", slot->config->name);
    append_count((uint64_t)json_integer_at(json_array_get(json_object_get(report, "outputs"), 0), "read"), out);
    buffer_append_text(out, " rows, ");
    append_count((uint64_t)json_number_value(json_object_get(source, "rows_per_second")), out);
    buffer_append_text(out, " a second");
    if (json_object_get(report, "problem")) {
        buffer_append_text(out, "; ");
        log_escape(json_text_at(report, "problem"), out);
    } else if (strcmp(state, "running") != 0) {
        buffer_printf(out, "; %s", *state ? state : "stopped");
    } else if (share) {
        append_share(&slot->pace, json_number_value(share), out);
        if (json_object_get(source, "looks_ahead"))
            buffer_append_text(out, " (reading to the wave's end first)");
    }
    json_decref(report);
}

static void redraw(void *context)
{
    struct progress *progress = context;
    struct winsize window = { 0 };
    size_t room = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_row ? window.ws_row / 2U : 12;
    struct buffer lines = { 0 };
    FOR_EACH_SLOT (slot, progress->service) {
        if (slot->job && room) {
            append_job(slot, &lines);
            buffer_append_byte(&lines, '\n');
            room--;
        }
    }
    /* A job in the background must leave the screen to others. */
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    log_set_footer(foreground <= 0 || foreground == getpgrp() ? buffer_text(&lines) : "");
    buffer_free(&lines);
    timer_start(progress->redraw, redraw_interval);
}

struct progress *progress_new(const struct service *service)
{
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || !terminal || strcmp(terminal, "dumb") == 0)
        return NULL;
    struct progress *progress = NEW(struct progress);
    *progress = (struct progress){ service, timer_new(redraw, progress) };
    timer_start(progress->redraw, redraw_interval);
    return progress;
}

void progress_free(struct progress *progress)
{
    if (!progress)
        return;
    log_set_footer("");
    timer_free(progress->redraw);
    free(progress);
}
