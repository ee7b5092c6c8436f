/* One line on standard error for each event. Control characters in it are escaped, so data cannot forge a line. */
#pragma once

#include "codec/base/buffer.h"

enum log_level { LOG_LEVEL_DEBUG, LOG_LEVEL_INFO, LOG_LEVEL_WARNING, LOG_LEVEL_ERROR };

/* The levels' names in order, then NULL. */
extern const char *const log_level_names[];

enum log_format { LOG_FORMAT_TEXT, LOG_FORMAT_JSON };
extern const char *const log_format_names[];

void log_set_level(enum log_level level);

/* If standard error is the systemd journal, lines get their priority from then on, and text loses its time. */
void log_set_format(enum log_format format);

/* Appends text with its control characters escaped. */
void log_escape(const char *text, struct buffer *line);

/* `subject` says who speaks, such as "job trades, output topic"; or is NULL. Any thread may call it. */
void log_line(enum log_level level, const char *subject, const char *format, ...) PRINTF_LIKE(3);

/* For a terminal: keeps these whole lines below the log, in place of the last ones. */
void log_set_footer(const char *lines);

#define log_debug(...) log_line(LOG_LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) log_line(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warning(...) log_line(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_error(...) log_line(LOG_LEVEL_ERROR, __VA_ARGS__)
