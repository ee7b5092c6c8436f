/* JSON's grammar, with no thought of types. Each function takes a place in the text and returns the place after what
 * it read, or NULL with the reason in the input's `err`. */
#pragma once

#include "codec/scalar/block.h"
#include "codec/scalar/number.h"

enum { JSON_MAX_DEPTH = TYPE_MAX_DEPTH };

struct json_input {
    const char *start, *end;
    struct arena *arena;
    struct error *err;
    char *unescaped; /* where the next string with escapes goes; NULL until there is one */
    size_t absent_fields;
};

/* Always fails. */
__attribute__((cold)) const char *json_expected(struct json_input *input, const char *at, const char *what);

static inline bool json_is_at(const struct json_input *input, const char *at, char byte)
{
    return at < input->end && *at == byte;
}

static inline bool json_is_at_word(const struct json_input *input, const char *at, const char *word)
{
    return (size_t)(input->end - at) >= strlen(word) && memcmp(at, word, strlen(word)) == 0;
}

static inline const char *json_skip_space(const struct json_input *input, const char *at)
{
    while (at < input->end && UNLIKELY(*at <= ' ') && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

/* White space, then `byte`. */
static inline const char *json_take(struct json_input *input, const char *at, char byte, const char *what)
{
    at = json_skip_space(input, at);
    return json_is_at(input, at, byte) ? at + 1 : json_expected(input, at, what);
}

/* Moves on to the next item of an array or object that ends in `closer`, over a comma unless it is the first.
 * False after the last item, with `*at` behind the closer; and on failure, with `*at` NULL. */
static inline bool json_next_item(struct json_input *input, const char **at, bool first, char closer)
{
    if (!*at)
        return false;
    *at = json_skip_space(input, *at);
    if (json_is_at(input, *at, closer)) {
        ++*at;
        return false;
    }
    if (!first)
        *at = json_take(input, *at, ',', closer == ']' ? "a comma or ]" : "a comma or }");
    return *at != NULL;
}

static inline const char *json_read_numeral(struct json_input *input, const char *at, const char *what,
                                            struct numeral *out)
{
    if (numeral_scan((struct bytes){ at, (size_t)(input->end - at) }, out) && !out->loose)
        return at + out->text.size;
    json_expected(input, at, what);
    return NULL;
}

/* Whether an escape may name half of a surrogate pair alone, which gives WTF-8. */
enum lone_surrogates { REFUSE_LONE_SURROGATES, KEEP_LONE_SURROGATES };

const char *json_finish_string(struct json_input *input, const char *start, const char *at, enum lone_surrogates lone,
                               struct bytes *out);

/* The result points into the input unless the string has escapes. */
static inline const char *json_read_string(struct json_input *input, const char *at, enum lone_surrogates lone,
                                           struct bytes *out)
{
    if (UNLIKELY(!json_is_at(input, at, '"'))) {
        json_expected(input, at, "a string");
        return NULL;
    }
    const char *start = ++at;
    size_t plain;
    while ((plain = block_plain_size(block_load(at, input->end))) == BLOCK_SIZE)
        at += BLOCK_SIZE;
    at += plain;
    if (UNLIKELY(!json_is_at(input, at, '"')))
        return json_finish_string(input, start, at, lone, out);
    *out = (struct bytes){ start, (size_t)(at - start) };
    return at + 1;
}

/* White space, a member's name and its colon. */
const char *json_read_name(struct json_input *input, const char *at, struct bytes *name);

/* Checks and steps over any value that stands inside `depth` arrays and objects. */
const char *json_skip_value(struct json_input *input, const char *at, unsigned depth);
