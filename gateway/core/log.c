#include "gateway/core/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <time.h>
#include <unistd.h>

#include "gateway/core/json.h"

const char *const log_level_names[] = { "debug", "info", "warning", "error", NULL };

const char *const log_format_names[] = { "text", "json", NULL };
static const char *const journal_priorities[] = { SD_DEBUG, SD_INFO, SD_WARNING, SD_ERR };

static _Atomic enum log_level threshold = LOG_LEVEL_INFO;
static _Atomic enum log_format line_format;
static _Atomic bool goes_to_journal;
static struct buffer footer; /* under standard error's own lock */

#define UP_AND_ERASE "\r\033[A\033[J"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

void log_set_level(enum log_level level)
{
    threshold = level;
}

void log_set_format(enum log_format format)
{
    line_format = format;
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat status;
    if (!journal || fstat(STDERR_FILENO, &status) != 0)
        return;
    char *ours = xformat("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    goes_to_journal = strcmp(journal, ours) == 0;
    free(ours);
}

static void append_time(struct buffer *line)
{
    struct timespec now;
    struct tm utc;
    clock_gettime(CLOCK_REALTIME, &now);
    line->size += strftime(buffer_reserve(line, 32), 32, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &utc));
    buffer_printf(line, ".%03ldZ", now.tv_nsec / 1000000);
}

void log_escape(const char *text, struct buffer *line)
{
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        if (*byte < ' ' || *byte == 0x7f)
            buffer_printf(line, "\\x%02x", *byte);
        else
            buffer_append_byte(line, (char)*byte);
    }
}

static void append_text(struct buffer *line, enum log_level level, const char *subject, const char *message)
{
    if (!goes_to_journal) {
        append_time(line);
        buffer_printf(line, " %s: ", log_level_names[level]);
    }
    if (subject) {
        log_escape(subject, line);
        buffer_append_text(line, ": ");
    }
    log_escape(message, line);
}

static void append_json(struct buffer *line, enum log_level level, const char *subject, const char *message)
{
    struct buffer time = { 0 };
    append_time(&time);
    json_t *event =
        allocated(json_pack("{s:s, s:s, s:o*, s:o}", "time", buffer_text(&time), "level", log_level_names[level],
                            "subject", subject ? json_of_text(subject) : NULL, "message", json_of_text(message)));
    json_append(event, line);
    json_decref(event);
    buffer_free(&time);
}

/* The cursor rests below the footer, so ^C and whatever else is typed do not move it into the log. */
static void write_above_footer(struct bytes line, const char *new_footer)
{
    flockfile(stderr);
    struct buffer out = { 0 };
    for (size_t i = 0; i < footer.size; i++)
        if (footer.data[i] == '\n')
            buffer_append_text(&out, UP_AND_ERASE);
    buffer_append(&out, line.data, line.size);
    if (new_footer) {
        buffer_free(&footer);
        buffer_append_text(&footer, new_footer);
    }
    if (footer.size)
        buffer_printf(&out, WRAP_OFF "%s" WRAP_ON, buffer_text(&footer));
    fwrite(buffer_bytes(&out).data, 1, out.size, stderr);
    funlockfile(stderr);
    buffer_free(&out);
}

void log_set_footer(const char *lines)
{
    write_above_footer((struct bytes){ 0 }, lines);
}

void log_line(enum log_level level, const char *subject, const char *format, ...)
{
    if (level < threshold)
        return;
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    struct buffer line = { 0 };
    if (goes_to_journal)
        buffer_append_text(&line, journal_priorities[level]);
    (line_format == LOG_FORMAT_JSON ? append_json : append_text)(&line, level, subject, message);
    buffer_append_byte(&line, '\n');
    write_above_footer(buffer_bytes(&line), NULL);
    buffer_free(&line);
}
