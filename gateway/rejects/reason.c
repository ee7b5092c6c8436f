#include "gateway/rejects/reason.h"

#include <ctype.h>

enum { LONGEST_WHOLE_REASON = 300 };

#define STATE_MARK " (SQLSTATE "

/* The first whose start fits. A database, and even more a trigger, may put a value anywhere in these messages. */
static const struct {
    const char *state;
    const char *meaning;
} refusals[] = {
    { "23502", "a null in a column that takes none" },
    { "23503", "a foreign key is violated" },
    { "23505", "a duplicate key" },
    { "23514", "a check constraint is violated" },
    { "23", "a constraint is violated" },
    { "22", "the database cannot take a value" },
    { "44", "a view's check option is violated" },
    { "45", "a trigger refuses the row" },
    { "P0", "a trigger or a function raises an error" },
};

/* Appends the kind of a database's complaint about values, if `text` is one. */
static bool append_refusal(const char *text, struct buffer *out)
{
    for (const char *state = text; (state = strstr(state, STATE_MARK));) {
        state += strlen(STATE_MARK);
        for (size_t i = 0; i < COUNT_OF(refusals); i++) {
            if (has_prefix(state, refusals[i].state)) {
                buffer_printf(out, "%s" STATE_MARK "%.5s)", refusals[i].meaning, state);
                return true;
            }
        }
    }
    return false;
}

/* A value may hold quotes itself, so a quotation lasts to the last one. That may lie beyond `end`, or have been lost
 * from a reason that was cut short. */
static const char *skip_quotation(const char *start, const char *end)
{
    if (*end)
        return end;
    const char *last = end - 1;
    while (last > start && !strchr("\"'`)]}", *last))
        last--;
    return last > start && strlen(start) < LONGEST_WHOLE_REASON ? last + 1 : end;
}

/* As a database shows a key or a row. A single word in parentheses is a type or an option. */
static bool holds_values(const char *parenthesis)
{
    const char *after = parenthesis + strcspn(parenthesis, ", )");
    return *after != ')' || after[1] == '=';
}

void reason_without_values(const char *reason, struct buffer *out)
{
    if (append_refusal(reason, out))
        return;
    const char *found = strstr(reason, " found ");
    const char *end = found ? found - (found > reason && found[-1] == ',') : reason + strlen(reason);
    for (const char *at = reason; at < end;) {
        bool starts_word = at == reason || !(isalnum((unsigned char)at[-1]) || at[-1] == '-');
        bool quotes =
            strchr("\"`[{", *at) || (*at == '\'' && starts_word) || (*at == '(' && starts_word && holds_values(at));
        bool is_number = starts_word && isdigit((unsigned char)at[*at == '-']);
        if (!quotes && !is_number) {
            buffer_append_byte(out, *at++);
            continue;
        }
        buffer_append_text(out, "…");
        at = quotes ? skip_quotation(at, end) : at + strcspn(at, " ,)");
    }
}

void error_without_values(const struct error *err, struct buffer *out)
{
    if (append_refusal(err->text, out))
        return;
    const char *quote = err->transient || strstr(err->text, STATE_MARK) ? NULL : strchr(err->text, '"');
    if (!quote) {
        buffer_append_text(out, err->text);
        return;
    }
    const char *last = strrchr(quote, '"');
    bool is_whole = last > quote && strlen(err->text) < sizeof err->text - 1;
    buffer_printf(out, "%.*s…%s", (int)(quote - err->text), err->text, is_whole ? last + 1 : "");
}
