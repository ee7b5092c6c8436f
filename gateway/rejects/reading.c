#include "gateway/rejects/reading.h"

void reading_print(const struct decoder *decoder, struct buffer *out)
{
    const struct format_options *options = &decoder->options;
    buffer_printf(out, ",\"format\":\"%s\"", decoder->format->name);
    if (options->punctuations)
        buffer_append_text(out, ",\"punctuations\":true");
    if (options->delay_field)
        buffer_append_text(out, ",\"delay_field\":true");
}
