#include "gateway/transform/lexer.h"

#include <strings.h>

#include "codec/base/ascii.h"

/* The longer ones come first. */
static const char *const symbols[] = { "<>", "!=", "<=", ">=", "=", "#", "<", ">", "+",
                                       "-",  "*",  "/",  ":",  "(", ")", "[", "]", "," };

static bool may_start_word(char byte)
{
    return is_letter(byte) || byte == '_' || byte == '$' || (unsigned char)byte >= 0x80;
}

static const char *end_of_word(const char *next)
{
    while (may_start_word(*next) || is_digit(*next) || (*next == '.' && may_start_word(next[1])))
        next++;
    return next;
}

static const char *end_of_number(const char *next)
{
    next += strspn(next, DIGITS);
    if (*next == '.')
        next += 1 + strspn(next + 1, DIGITS);
    if (*next != 'e' && *next != 'E')
        return next;
    const char *exponent = next + 1 + (next[1] == '+' || next[1] == '-');
    return is_digit(*exponent) ? exponent + strspn(exponent, DIGITS) : next;
}

static bool finish(struct token *token, enum token_kind kind, const char *end)
{
    token->kind = kind;
    token->text.size = (size_t)(end - token->text.data);
    return true;
}

static bool read_quoted(struct token *token, enum token_kind kind, struct error *err)
{
    char quote = token->text.data[0];
    const char *closing = strchr(token->text.data + 1, quote);
    if (!closing)
        return place_error(token->place, err, "this %c is never closed", quote);
    return finish(token, kind, closing + 1);
}

static bool read_symbol(struct token *token, struct error *err)
{
    const char *start = token->text.data;
    if (start[0] == '=' && start[1] == '=')
        return place_error(token->place, err, "equality is written with a single =");
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (has_prefix(start, symbols[i]))
            return finish(token, TOKEN_SYMBOL, start + strlen(symbols[i]));
    return place_error(token->place, err, "unexpected %c%s", *start,
                       strchr("&|!", *start) ? " (logic is written And, Or and Not)" : "");
}

bool token_advance(struct token *token, struct error *err)
{
    const char *start = token->place.source + token->place.offset + token->text.size;
    start += strspn(start, " \t\r\n");
    token->place.offset = (size_t)(start - token->place.source);
    token->text.data = start;

    if (!*start)
        return finish(token, TOKEN_END, start);
    if (is_digit(*start) || (*start == '.' && is_digit(start[1])))
        return finish(token, TOKEN_NUMBER, end_of_number(start));
    if (may_start_word(*start) || *start == '@')
        return finish(token, TOKEN_WORD, end_of_word(start + 1));
    if (*start == '\'' || *start == '"')
        return read_quoted(token, TOKEN_STRING, err);
    if (*start == '`')
        return read_quoted(token, TOKEN_QUOTED_NAME, err);
    return read_symbol(token, err);
}

bool token_is(const struct token *token, const char *spelling)
{
    return token->text.size == strlen(spelling) && strncasecmp(token->text.data, spelling, token->text.size) == 0;
}
