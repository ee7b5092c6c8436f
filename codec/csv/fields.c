#include "codec/csv/fields.h"

#define NO_BREAK_SPACE "\xc2\xa0"

static struct bytes with_single_quotes(struct bytes text, struct arena *arena)
{
    char *start = arena_alloc(arena, text.size), *to = start;
    for (const char *quote; (quote = memchr(text.data, '"', text.size));) {
        size_t size = (size_t)(quote + 1 - text.data);
        to = mempcpy(to, text.data, size);
        text = bytes_after(text, size + 1);
    }
    return text_between(start, mempcpy(to, text.data, text.size));
}

const char *csv_take_quoted(struct text_input *input, const char *at, char separator, struct bytes *text)
{
    const char *start = at + 1, *quote = start;
    bool has_doubled = false;
    while ((quote = memchr(quote, '"', (size_t)(input->end - quote))) && text_is_at(input, quote + 1, '"')) {
        has_doubled = true;
        quote += 2;
    }
    if (!quote) {
        error_set(input->err, "a quote is never closed");
        return text_stop(input, input->end);
    }
    for (at = quote + 1; separator != ' ' && text_is_at(input, at, ' ');)
        at++;
    *text = text_between(start, quote);
    if (text_is_at_line_end(input, at) || *at == separator) {
        *text = has_doubled ? with_single_quotes(*text, input->arena) : *text;
        return at;
    }
    if (find_line_end(start, quote) == quote)
        return text_expected(input, at, "the separator after a closing quote (a quote within quotes is written twice)");
    error_set(input->err, "a quote is not closed on this line, and the next one does not end a field");
    return text_stop(input, at);
}

struct bytes csv_trimmed(struct bytes text)
{
    for (;;) {
        if (text.size && (text.data[0] == ' ' || text.data[0] == '\t'))
            text = bytes_after(text, 1);
        else if (text.size && (text.data[text.size - 1] == ' ' || text.data[text.size - 1] == '\t'))
            text.size--;
        else if (text.size >= 2 && memcmp(text.data, NO_BREAK_SPACE, 2) == 0)
            text = bytes_after(text, 2);
        else if (text.size >= 2 && memcmp(text.data + text.size - 2, NO_BREAK_SPACE, 2) == 0)
            text.size -= 2;
        else
            return text;
    }
}

bool csv_check_separator(char separator, struct error *err)
{
    return separator_check(separator, "\"+-.:/=", err);
}
