#define DEFINING_ERRORS
#include "codec/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 0))) static void describe(struct error *err, const char *format, va_list arguments)
{
    struct error fresh = { 0 }; /* an argument may point into `err` */
    vsnprintf(fresh.text, sizeof fresh.text, format, arguments);
    *err = fresh;
}

static void append(char *text, size_t capacity, const char *separator, const char *more)
{
    size_t used = strlen(text);
    snprintf(text + used, capacity - used, "%s%s", separator, more);
}

bool error_set(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    describe(err, format, arguments);
    va_end(arguments);
    return false;
}

bool error_transient(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    describe(err, format, arguments);
    va_end(arguments);
    err->transient = true;
    return false;
}

bool error_errno(struct error *err, const char *format, ...)
{
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    describe(err, format, arguments);
    va_end(arguments);
    append(err->text, sizeof err->text, ": ", strerror(cause));
    return false;
}

bool error_wrap(struct error *err, const char *format, ...)
{
    struct error place;
    va_list arguments;
    va_start(arguments, format);
    describe(&place, format, arguments);
    va_end(arguments);
    append(place.text, sizeof place.text, ": ", err->text);
    memcpy(err->text, place.text, sizeof err->text);
    return false;
}

bool error_in_column(struct error *err, const char *name)
{
    char path[sizeof err->column];
    snprintf(path, sizeof path, "%s", name);
    if (err->column[0])
        append(path, sizeof path, ".", err->column);
    memcpy(err->column, path, sizeof path);
    return false;
}
