#include "gateway/core/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "codec/base/buffer.h"

const char *const log_level_names[] = { "debug", "info", "warning", "error", NULL };

static enum log_level threshold = LOG_LEVEL_INFO;

void log_set_level(enum log_level level)
{
    threshold = level;
}

static void append_time(struct buffer *line)
{
    struct timespec now;
    struct tm utc;
    clock_gettime(CLOCK_REALTIME, &now);
    line->size += strftime(buffer_reserve(line, 32), 32, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &utc));
    buffer_printf(line, ".%03ldZ", now.tv_nsec / 1000000);
}

static void append_escaped(struct buffer *line, const char *text)
{
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        if (*byte < ' ' || *byte == 0x7f)
            buffer_printf(line, "\\x%02x", *byte);
        else
            buffer_append_byte(line, (char)*byte);
    }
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
    append_time(&line);
    buffer_printf(&line, " %s: ", log_level_names[level]);
    if (subject) {
        append_escaped(&line, subject);
        buffer_append_text(&line, ": ");
    }
    append_escaped(&line, message);
    buffer_append_byte(&line, '\n');
    fwrite(line.data, 1, line.size, stderr);
    buffer_free(&line);
}
