#include "gateway/rejects/reason.h"

#include <ctype.h>

enum { LONGEST_WHOLE_REASON = 300 };

/* A value may hold quotes itself, so a quotation lasts to the last one. A reason that was cut short has lost that. */
static const char *skip_quotation(const char *start, const char *end)
{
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
