#include "codec/spl_text/read_value.h"

#include <float.h>

#include "codec/scalar/calendar.h"
#include "codec/scalar/decimal.h"
#include "codec/scalar/hex.h"
#include "codec/scalar/utf8.h"
#include "codec/spl_text/syntax.h"

/* Streams prints the largest float64 rounded up, to a number that overflows. */
static const char rounded_largest_float[] = "1.79769313486232e+308";

enum { UNIT_DIGITS = 4, UNIT_ESCAPE_SIZE = 2 + UNIT_DIGITS };

static inline bool is_token_byte(char byte)
{
    return is_identifier_character(byte) || byte == '+' || byte == '-' || byte == '.' || byte == '$';
}

/* The text of a number, a name or a blob; it may be empty. */
static struct bytes token_at(const struct text_input *input, const char *at)
{
    const char *end = at;
    while (end < input->end && is_token_byte(*end))
        end++;
    return text_between(at, end);
}

/* White space, then `byte`. Passes a failure on. */
static inline const char *take(struct text_input *input, const char *at, char byte, const char *what)
{
    if (!at)
        return NULL;
    at = spl_skip_space(input, at);
    return LIKELY(text_is_at(input, at, byte)) ? at + 1 : text_expected(input, at, what);
}

/* `at` is at an opening quote. */
static inline const char *find_closing_quote(struct text_input *input, const char *at, bool *has_escapes)
{
    int8_t quote = (int8_t)*at++;
    while (at < input->end) {
        block bytes = block_load(at, input->end);
        size_t plain = block_first((bytes == quote) | (bytes == '\\'));
        if (plain < BLOCK_SIZE && at[plain] == quote)
            return at + plain;
        size_t step = plain < BLOCK_SIZE ? plain + 2 : plain;
        *has_escapes |= plain < BLOCK_SIZE;
        at = step < (size_t)(input->end - at) ? at + step : input->end;
    }
    error_set(input->err, "a string has no closing quote");
    return text_stop(input, input->end);
}

static bool take_unit(struct bytes *text, uint32_t *unit)
{
    if (text->size < UNIT_ESCAPE_SIZE || text->data[0] != '\\' || text->data[1] != 'u')
        return false;
    *unit = 0;
    for (size_t i = 2; i < UNIT_ESCAPE_SIZE; i++) {
        if (hex_value(text->data[i]) < 0)
            return false;
        *unit = *unit << 4 | (uint32_t)hex_value(text->data[i]);
    }
    *text = bytes_after(*text, UNIT_ESCAPE_SIZE);
    return true;
}

static bool take_code_point(struct bytes *text, const struct type *type, uint32_t *code, struct error *err)
{
    struct bytes start = *text;
    if (!take_unit(text, code))
        return error_set(err, "expected four hexadecimal digits after \\u, found %s", excerpt_of(start).text);
    struct bytes rest = *text;
    uint32_t second;
    if (take_unit(&rest, &second) && is_surrogate_pair(*code, second)) {
        *code = surrogates_join(*code, second);
        *text = rest;
    }
    return !is_surrogate(*code) || type->kind == TYPE_USTRING ||
           error_set(err, "only a ustring holds half of a surrogate pair: %s", excerpt_of(start).text);
}

static bool unescape(struct text_input *input, struct bytes text, const struct type *type, struct value *out)
{
    char *start = arena_alloc(input->arena, text.size), *to = start;
    for (const char *escape; (escape = memchr(text.data, '\\', text.size));) {
        to = mempcpy(to, text.data, (size_t)(escape - text.data));
        text = bytes_after(text, (size_t)(escape - text.data));
        uint32_t code = 0;
        if (escape[1] != 'u') {
            const char *letters = SPL_ESCAPE_LETTERS, *letter = memchr(letters, escape[1], strlen(letters));
            *to++ = letter ? SPL_ESCAPED[letter - letters] : escape[1];
            text = bytes_after(text, 2);
        } else if (take_code_point(&text, type, &code, input->err)) {
            to = utf8_write(code, to);
        } else {
            return false;
        }
    }
    *out = value_of_bytes(text_between(start, mempcpy(to, text.data, text.size)));
    return true;
}

static bool read_escaped(struct text_input *input, struct bytes text, const struct json_plan *plan, struct value *out)
{
    return (plan->type->kind != TYPE_USTRING || text_to_scalar(input, plan, text, out)) &&
           unescape(input, text, plan->type, out) && type_check_bound(plan->type, out->size, input->err);
}

static inline const char *read_string(struct text_input *input, const char *at, const struct json_plan *plan,
                                      struct value *out)
{
    if (UNLIKELY(!spl_is_at_quote(input, at)))
        return text_expected(input, at, "a string in quotes");
    bool has_escapes = false;
    const char *quote = find_closing_quote(input, at, &has_escapes);
    if (!quote)
        return NULL;
    struct bytes text = text_between(at + 1, quote);
    if (!(UNLIKELY(has_escapes) ? read_escaped(input, text, plan, out) : text_to_scalar(input, plan, text, out)))
        return text_stop(input, quote);
    return quote + 1 + (plan->type->kind == TYPE_XML && text_is_at(input, quote + 1, 'x'));
}

static const char *read_blob(struct text_input *input, const char *at, struct value *out)
{
    struct bytes digits = token_at(input, at);
    char *data = arena_alloc(input->arena, digits.size / 2), *end = hex_parse(digits, data, input->err);
    if (!end)
        return text_stop(input, at);
    *out = value_of_bytes(text_between(data, end));
    return at + digits.size;
}

static const char *read_token(struct text_input *input, const char *at, const struct json_plan *plan, struct value *out)
{
    struct bytes token = token_at(input, at);
    if (!token.size)
        return text_expected(input, at, arena_format(input->arena, "a value (%s)", type_kind_name(plan->type->kind)));
    bool is_negative = *at == '-';
    if (plan->type->kind == TYPE_FLOAT64 &&
        bytes_equal(bytes_after(token, is_negative), bytes_of(rounded_largest_float)))
        *out = (struct value){ .float64 = is_negative ? -DBL_MAX : DBL_MAX };
    else if (!text_to_scalar(input, plan, token, out))
        return text_stop(input, at);
    return at + token.size;
}

static ALWAYS_INLINE const char *read_simple(struct text_input *input, const char *at, const struct json_plan *plan,
                                             struct value *out)
{
    const char *after = text_try_simple(input, at, plan->type, out);
    return LIKELY(after && (after == input->end || !is_token_byte(*after))) ? after : read_token(input, at, plan, out);
}

static ALWAYS_INLINE const char *read_part(struct text_input *input, const char *at, enum type_kind kind,
                                           struct value *out)
{
    if (!at)
        return NULL;
    const struct type type = { kind };
    at = spl_skip_space(input, at);
    const char *after = text_try_simple(input, at, &type, out);
    return LIKELY(after) ? after : read_token(input, at, &(struct json_plan){ .type = &type }, out);
}

static const char *read_timestamp(struct text_input *input, const char *at, struct value *out)
{
    static const char form[] = "a timestamp such as (1700000000,0,0)";
    struct value seconds = { 0 }, nanos = { 0 }, machine = { 0 };
    at = read_part(input, take(input, at, '(', form), TYPE_INT64, &seconds);
    at = read_part(input, take(input, at, ',', "a comma and nanoseconds"), TYPE_UINT32, &nanos);
    if (at && text_is_at_word(input, at, ",0)")) /* the usual machine */
        at += strlen(",0");
    else if (at && text_is_at(input, at = spl_skip_space(input, at), ','))
        at = read_part(input, at + 1, TYPE_INT32, &machine);
    if (!(at = take(input, at, ')', ") at the end of a timestamp")))
        return NULL;
    if (nanos.natural >= NANOS_PER_SECOND) {
        error_set(input->err, "expected under a billion nanoseconds, found %u", (unsigned)nanos.natural);
        return text_stop(input, at);
    }
    *out = (struct value){ .seconds = seconds.integer, .nanos = (uint32_t)nanos.natural, .machine = machine.integer };
    return at;
}

static const char *read_complex(struct text_input *input, const char *at, const struct json_plan *plan,
                                struct value *out)
{
    enum type_kind kind = plan->items->type->kind;
    struct value *parts = arena_calloc(input->arena, 2, sizeof *parts);
    *out = (struct value){ .items = parts, .size = 2 };
    if (!text_is_at(input, at, '('))
        return read_part(input, at, kind, parts);
    at = read_part(input, at + 1, kind, parts);
    if (at && text_is_at(input, at = spl_skip_space(input, at), ','))
        at = read_part(input, at + 1, kind, parts + 1);
    return take(input, at, ')', ") at the end of a complex number");
}

static const char *read_member(struct text_input *input, const char *at, const struct json_plan *plan,
                               struct members *members)
{
    return at ? spl_read_value(input, spl_skip_space(input, at), plan, members_add(members, input->arena)) : NULL;
}

static const char *read_collection(struct text_input *input, const char *at, const struct json_plan *plan,
                                   struct value *out)
{
    bool is_list = plan->type->kind == TYPE_LIST;
    char closer = is_list ? ']' : '}';
    struct members members = { 0 };
    at = take(input, at, is_list ? '[' : '{', is_list ? "[" : "{");
    while (at && !text_is_at(input, at = spl_skip_space(input, at), closer)) {
        if (members.count)
            at = take(input, at, ',', is_list ? "a comma or ]" : "a comma or }");
        at = read_member(input, at, plan->items, &members);
        if (plan->type->key)
            at = read_member(input, take(input, at, ':', "a colon"), plan->items + 1, &members);
        else if (at && plan->items->type->kind == TYPE_BLOB && members.count == 1 && !members.items->size &&
                 !text_is_at(input, at, ','))
            return text_expected(input, at, "a blob");
    }
    if (!at)
        return NULL;
    return members_finish(&members, plan->type, input, out) ? at + 1 : text_stop(input, at);
}

static const char *read_name(struct text_input *input, const char *at, const char *name, bool is_first)
{
    if (!(at = is_first ? take(input, at, '{', "{") : take(input, at, ',', "a comma")))
        return NULL;
    at = spl_skip_space(input, at);
    if (!bytes_equal(token_at(input, at), bytes_of(name)))
        return text_expected(input, at, arena_format(input->arena, "the attribute %s", name));
    return take(input, at + strlen(name), '=', "=");
}

const char *spl_read_tuple(struct text_input *input, const char *at, const struct json_plan *plan,
                           const struct bytes *keys, const bool *wanted, struct value *out)
{
    uint32_t count = plan->type->count;
    struct value *values = arena_alloc(input->arena, count * sizeof *values);
    *out = (struct value){ .items = values, .size = count };
    for (uint32_t i = 0; i < count; i++) {
        const struct json_plan *field = &plan->items[i];
        at = keys && block_starts_with(at, input->end, keys[i]) ? at + keys[i].size
                                                                : read_name(input, at, field->name, !i);
        if (at) {
            at = spl_skip_space(input, at);
            at = !wanted || wanted[i] ? spl_read_value(input, at, field, &values[i]) : spl_skip_value(input, at);
        }
        if (UNLIKELY(!at)) {
            error_in_column(input->err, field->name);
            return NULL;
        }
    }
    return take(input, at, '}', "} after the last attribute");
}

const char *spl_read_value(struct text_input *input, const char *at, const struct json_plan *plan, struct value *out)
{
    if (plan->type->optional && text_is_at(input, at, 'n') && bytes_equal(token_at(input, at), bytes_of("null"))) {
        *out = VALUE_NULL;
        return at + strlen("null");
    }
    switch (plan->type->kind) {
    case TYPE_BOOLEAN ... TYPE_FLOAT64:
        return read_simple(input, at, plan, out);
    case TYPE_RSTRING ... TYPE_XML:
        return read_string(input, at, plan, out);
    case TYPE_TIMESTAMP:
        return read_timestamp(input, at, out);
    case TYPE_COMPLEX32 ... TYPE_COMPLEX64:
        return read_complex(input, at, plan, out);
    case TYPE_BLOB:
        return read_blob(input, at, out);
    case TYPE_LIST ... TYPE_MAP:
        return read_collection(input, at, plan, out);
    case TYPE_TUPLE:
        return spl_read_tuple(input, at, plan, NULL, NULL, out);
    default:
        return read_token(input, at, plan, out);
    }
}

const char *spl_skip_value(struct text_input *input, const char *at)
{
    bool has_escapes = false;
    unsigned depth = 0;
    do {
        if (spl_is_at_quote(input, at)) {
            if (!(at = find_closing_quote(input, at, &has_escapes)))
                return NULL;
            at++;
        } else if (at < input->end && (*at == '(' || *at == '[' || *at == '{') && depth <= TYPE_MAX_DEPTH) {
            depth++, at++;
        } else if (depth && (at == input->end || depth > TYPE_MAX_DEPTH)) {
            return text_expected(input, at, "a closing bracket");
        } else if (depth) {
            depth -= *at == ')' || *at == ']' || *at == '}';
            at++;
        }
    } while (depth);
    return at + token_at(input, at).size;
}

struct value spl_default_value(const struct type *type, struct arena *arena)
{
    if (type->optional)
        return VALUE_NULL;
    if (type_is_decimal(type))
        return (struct value){ .decimal = arena_calloc(arena, 1, sizeof(struct decimal)) };
    if (type_is_bytes(type))
        return value_of_bytes(bytes_of(""));
    size_t count = type->kind == TYPE_TUPLE ? type->count : type_is_complex(type) ? 2 : 0;
    struct value *items = count ? arena_alloc(arena, count * sizeof *items) : NULL;
    for (size_t i = 0; i < count; i++)
        items[i] = spl_default_value(type_of_item(type, i), arena);
    return (struct value){ .items = items, .size = (uint32_t)count };
}
