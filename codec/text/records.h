/* The part that is common to the formats whose records end at a line end, and whose parser finds that end as it goes.
 * It deals with messages, unfinished records, max_tuple_size, and going on after a bad line. */
#pragma once

#include "codec/json/scalars.h"
#include "codec/text/lines.h"

enum { LONGEST_LINE_END = 2 };

struct text_input {
    const char *end;
    struct arena *arena;
    struct error *err;
    const char *stop; /* after a failure: how far the parser read */
};

struct text_decoder;

/* Sets the row but for `raw`, and returns the end of the record's text. NULL, with the reason and `stop` in the input,
 * makes the first line a ROW_BAD. The input may stop anywhere, and the record then be offered again, so parsing
 * changes no state. */
typedef const char *parse_record_fn(const struct text_decoder *decoder, struct text_input *input, const char *at,
                                    struct row *row);

/* The first member of the format's own decoder. */
struct text_decoder {
    struct decoder base;
    parse_record_fn *parse;
    const struct json_plan *plan; /* for the names and types in it */
    struct line_search search;
    size_t too_few; /* bytes that are known to be less than a record of several lines */
    bool has_begun;
};

MUST_CHECK bool text_decoder_plan(struct text_decoder *decoder, parse_record_fn *parse, struct error *err);

/* A format's `decode`. A byte-order mark at the start of a stream is a ROW_SKIPPED. */
enum decode_result text_decode(struct decoder *decoder, struct bytes input, enum input_end end, struct arena *arena,
                               struct row *row, struct error *err);

/* Whether the input has grown enough since it was `too_few`, which keeps the work linear in a record's size. */
bool text_is_worth_parsing(const struct text_decoder *self, struct bytes input, enum input_end end);

/* Both return NULL. The second is for a reason that is already in the input's error. */
__attribute__((cold)) const char *text_expected(struct text_input *input, const char *at, const char *what);
static inline const char *text_stop(struct text_input *input, const char *at)
{
    input->stop = at;
    return NULL;
}

static inline bool text_is_at(const struct text_input *input, const char *at, char byte)
{
    return at < input->end && *at == byte;
}

static inline bool text_is_at_line_end(const struct text_input *input, const char *at)
{
    return at == input->end || is_line_end(*at);
}

static inline struct bytes text_between(const char *start, const char *end)
{
    return (struct bytes){ start, (size_t)(end - start) };
}

static inline bool text_is_at_word(const struct text_input *input, const char *at, const char *word)
{
    return (size_t)(input->end - at) >= strlen(word) && memcmp(at, word, strlen(word)) == 0;
}

/* As scalar_from_text, with no call for the commonest case and no search through an enum's names. */
MUST_CHECK bool text_to_planned_scalar(struct text_input *input, const struct json_plan *plan, struct bytes text,
                                       struct value *out);
MUST_CHECK static inline bool text_to_scalar(struct text_input *input, const struct json_plan *plan, struct bytes text,
                                             struct value *out)
{
    *out = value_of_bytes(text);
    return (plan->type->kind == TYPE_RSTRING && !plan->type->bound) || text_to_planned_scalar(input, plan, text, out);
}

/* Reads a number or boolean in its usual spelling, finding its end by reading it. NULL says only that it is not one. */
static ALWAYS_INLINE const char *text_try_simple(struct text_input *input, const char *at, const struct type *type,
                                                 struct value *out)
{
    if (type->kind == TYPE_BOOLEAN)
        return boolean_scan(at, input->end, out);
    struct numeral numeral;
    if (!numeral_scan(text_between(at, input->end), &numeral))
        return NULL;
    bool is_sound = type_is_float(type)
                        ? numeral_to_float(&numeral, type->kind, out, input->err)
                        : !numeral.exponent && numeral_to_integer(&numeral, type->kind, out, input->err);
    return is_sound ? at + numeral.text.size : NULL;
}

static inline bool type_is_simple(const struct type *type)
{
    return type->kind <= TYPE_FLOAT64;
}

/* The members of a collection while it is read. Zeroed, it has none. */
struct members {
    struct value *items;
    size_t count, capacity; /* a map's entry counts twice */
};

struct value *members_add(struct members *members, struct arena *arena);

/* Fails past the type's bound, and on a member of a set or a key that comes twice. */
MUST_CHECK bool members_finish(const struct members *members, const struct type *type, struct text_input *input,
                               struct value *out);

/* Fails if the byte could be part of an unquoted value: a letter, a digit, a line end, or one of `reserved`. */
MUST_CHECK bool separator_check(char separator, const char *reserved, struct error *err);
