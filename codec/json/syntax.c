#include "codec/json/syntax.h"

#include "codec/scalar/hex.h"
#include "codec/scalar/utf8.h"

enum { UNIT_ESCAPE_SIZE = 6 };

const char *json_expected(struct json_input *input, const char *at, const char *what)
{
    struct bytes rest = { at, (size_t)(input->end - at) };
    error_set(input->err, "expected %s at byte %td, found %s", what, at - input->start + 1,
              rest.size ? excerpt_of(rest).text : "the end");
    return NULL;
}

/* The code unit of a \uXXXX escape, or a negative number if there is none. */
static inline int32_t escaped_unit(const struct json_input *input, const char *at)
{
    if (input->end - at < UNIT_ESCAPE_SIZE || at[0] != '\\' || at[1] != 'u')
        return -1;
    return hex_value(at[2]) * 0x1000 | hex_value(at[3]) * 0x100 | hex_value(at[4]) * 0x10 | hex_value(at[5]);
}

static const char *unescape_code_point(struct json_input *input, const char *at, enum lone_surrogates lone)
{
    int32_t unit = escaped_unit(input, at);
    if (unit < 0)
        return json_expected(input, at, "one of JSON's escapes");
    uint32_t code = (uint32_t)unit;
    if (is_surrogate(code)) {
        uint32_t partner = (uint32_t)escaped_unit(input, at + UNIT_ESCAPE_SIZE);
        if (is_surrogate_pair(code, partner)) {
            code = surrogates_join(code, partner);
            at += UNIT_ESCAPE_SIZE;
        } else if (lone == REFUSE_LONE_SURROGATES) {
            return json_expected(input, at, "a whole surrogate pair");
        }
    }
    input->unescaped = utf8_write(code, input->unescaped);
    return at + UNIT_ESCAPE_SIZE;
}

static inline const char *unescape(struct json_input *input, const char *at, enum lone_surrogates lone)
{
    static const char meanings[256] = {
        ['"'] = '"', ['\\'] = '\\', ['/'] = '/', ['b'] = '\b', ['f'] = '\f', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t',
    };
    if (input->end - at < 2 || !meanings[(uint8_t)at[1]])
        return unescape_code_point(input, at, lone);
    *input->unescaped++ = meanings[(uint8_t)at[1]];
    return at + 2;
}

/* Steps over the characters that stand for themselves. */
static inline const char *skip_literal_text(const char *at, const char *end)
{
    for (;;) {
        size_t size = block_plain_size(block_load(at, end));
        at += size;
        if (size == BLOCK_SIZE)
            continue;
        const char *after = utf8_skip_multibyte(at, end, end);
        if (after == at)
            return at;
        at = after;
    }
}

static inline void keep_literal_text(struct json_input *input, const char *from, const char *to)
{
    block_copy(input->unescaped, from, (size_t)(to - from), input->end);
    input->unescaped += to - from;
}

/* No string grows by being unescaped, so one allocation serves all that are left in the input. */
static const char *unescape_string(struct json_input *input, const char *start, const char *at,
                                   enum lone_surrogates lone, struct bytes *out)
{
    if (!input->unescaped)
        input->unescaped = arena_alloc(input->arena, (size_t)(input->end - start) + BLOCK_SIZE);
    const char *copy = input->unescaped;
    keep_literal_text(input, start, at);
    while (json_is_at(input, at, '\\')) {
        start = unescape(input, at, lone);
        if (!start)
            return NULL;
        at = skip_literal_text(start, input->end);
        keep_literal_text(input, start, at);
    }
    *out = (struct bytes){ copy, (size_t)(input->unescaped - copy) };
    return at;
}

const char *json_finish_string(struct json_input *input, const char *start, const char *at, enum lone_surrogates lone,
                               struct bytes *out)
{
    at = skip_literal_text(at, input->end);
    *out = (struct bytes){ start, (size_t)(at - start) };
    if (json_is_at(input, at, '\\'))
        at = unescape_string(input, start, at, lone, out);
    if (!at)
        return NULL;
    if (json_is_at(input, at, '"'))
        return at + 1;
    if (at == input->end)
        return json_expected(input, at, "a closing quote");
    return json_expected(input, at, *at & 0x80 ? "UTF-8" : "an escape in place of a control character");
}

const char *json_read_name(struct json_input *input, const char *at, struct bytes *name)
{
    at = json_skip_space(input, at);
    if (!json_is_at(input, at, '"'))
        return json_expected(input, at, "a name in double quotes");
    at = json_read_string(input, at, KEEP_LONE_SURROGATES, name);
    return at ? json_take(input, at, ':', "a colon") : NULL;
}

static const char *skip_items(struct json_input *input, const char *at, char closer, unsigned depth)
{
    if (depth > JSON_MAX_DEPTH) {
        error_set(input->err, "arrays and objects are nested deeper than %d levels", JSON_MAX_DEPTH);
        return NULL;
    }
    for (bool first = true; json_next_item(input, &at, first, closer); first = false) {
        struct bytes name;
        if (closer == '}')
            at = json_read_name(input, at, &name);
        if (at)
            at = json_skip_value(input, at, depth);
    }
    return at;
}

static inline const char *skip_word(struct json_input *input, const char *at, const char *word)
{
    return json_is_at_word(input, at, word) ? at + strlen(word) : json_expected(input, at, "a value");
}

const char *json_skip_value(struct json_input *input, const char *at, unsigned depth)
{
    at = json_skip_space(input, at);
    switch (at < input->end ? *at : 0) {
    case '"':
        return json_read_string(input, at, KEEP_LONE_SURROGATES, &(struct bytes){ 0 });
    case '[':
        return skip_items(input, at + 1, ']', depth + 1);
    case '{':
        return skip_items(input, at + 1, '}', depth + 1);
    case 't':
        return skip_word(input, at, "true");
    case 'f':
        return skip_word(input, at, "false");
    case 'n':
        return skip_word(input, at, "null");
    default:
        return json_read_numeral(input, at, "a value", &(struct numeral){ 0 });
    }
}
