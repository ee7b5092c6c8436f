#include "codec/base/memory.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

void *allocated(void *memory)
{
    if (!memory) {
        fputs("wavegate: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *xcalloc(size_t count, size_t size)
{
    return allocated(calloc(count ? count : 1, size));
}

void *xrealloc(void *memory, size_t count, size_t size)
{
    return allocated(reallocarray(memory, count ? count : 1, size));
}

char *xstrdup(const char *text)
{
    return allocated(strdup(text));
}

char *xformat(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return allocated(size < 0 ? NULL : text);
}

/* mimalloc's, which sanitizer builds and unit tests run without. */
void mi_collect(bool force) __attribute__((weak));
long mi_option_get(int option) __attribute__((weak));
void mi_option_set(int option, long value) __attribute__((weak));
enum { DECOMMIT_DELAY = 15 }; /* its versions differ in this option's name, but not in its number */

/* mimalloc puts off handing free pages back, and looks at them again only when it needs a new one. */
void memory_give_back(void)
{
    static pthread_mutex_t changing_delay = PTHREAD_MUTEX_INITIALIZER;
    if (!mi_collect)
        return;
    pthread_mutex_lock(&changing_delay);
    long usual_delay = mi_option_get(DECOMMIT_DELAY);
    mi_option_set(DECOMMIT_DELAY, 0);
    mi_collect(true);
    void *volatile new_page = malloc(MIB);
    free(new_page);
    mi_option_set(DECOMMIT_DELAY, usual_delay);
    pthread_mutex_unlock(&changing_delay);
}
