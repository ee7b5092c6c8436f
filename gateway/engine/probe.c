#include "gateway/engine/probe.h"

#include <stdarg.h>
#include <stdio.h>

void probe_passed(struct probe *probe, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(probe->finding.text, sizeof probe->finding.text, format, arguments);
    va_end(arguments);
    probe->has_answered = probe->has_passed = true;
    probe->on_answer(probe);
}

void probe_failed(struct probe *probe, const struct error *err)
{
    probe->finding = *err;
    probe->has_answered = true;
    probe->on_answer(probe);
}
