/* Each function reads a value at a level, which ends at any delimiter of a lower one. */
#include "codec/hive_text/hive_text.h"
#include "codec/scalar/calendar.h"

static ALWAYS_INLINE const char *read_value(const struct hive_decoder *self, struct text_input *input, const char *at,
                                            const struct json_plan *plan, unsigned level, struct value *out);

static inline bool is_at_end(const struct hive_decoder *self, const struct text_input *input, const char *at,
                             unsigned level)
{
    return at == input->end || self->levels[(uint8_t)*at] < level;
}

static inline const char *find_end(const struct hive_decoder *self, const struct text_input *input, const char *at,
                                   unsigned level, bool *has_escapes)
{
    for (;;) {
        size_t plain = block_first(hive_special_bytes(block_load(at, input->end), self->separator));
        at += plain;
        if (plain == BLOCK_SIZE)
            continue;
        if (is_at_end(self, input, at, level))
            return at;
        bool is_escape = *at == '\\' && !text_is_at_line_end(input, at + 1);
        *has_escapes |= is_escape;
        at += 1 + is_escape;
    }
}

static struct bytes unescaped(struct bytes text, struct arena *arena)
{
    char *start = arena_alloc(arena, text.size), *to = start;
    for (const char *escape; text.size > 1 && (escape = memchr(text.data, '\\', text.size - 1));) {
        to = mempcpy(to, text.data, (size_t)(escape - text.data));
        *to++ = escape[1] == 'n' ? '\n' : escape[1] == 'r' ? '\r' : escape[1];
        text = bytes_after(text, (size_t)(escape + 2 - text.data));
    }
    return text_between(start, mempcpy(to, text.data, text.size));
}

static inline const char *read_scalar(const struct hive_decoder *self, struct text_input *input, const char *at,
                                      const struct json_plan *plan, unsigned level, struct value *out)
{
    const struct type *type = plan->type;
    const char *end = type_is_simple(type) ? text_try_simple(input, at, type, out) : NULL;
    if (end && LIKELY(is_at_end(self, input, end, level)))
        return end;
    bool has_escapes = false;
    end = find_end(self, input, at, level, &has_escapes);
    struct bytes text = UNLIKELY(has_escapes) ? unescaped(text_between(at, end), input->arena) : text_between(at, end);
    bool is_sound = type->kind == TYPE_TIMESTAMP ? calendar_parse(text, TYPE_DATETIME, out, input->err)
                                                 : text_to_scalar(input, plan, text, out);
    return is_sound ? end : text_stop(input, at);
}

static const char *read_item(const struct hive_decoder *self, struct text_input *input, const char *at,
                             const struct json_plan *plan, unsigned level, struct value *out)
{
    return read_value(self, input, at, plan, level, out);
}

static const char *read_collection(const struct hive_decoder *self, struct text_input *input, const char *at,
                                   const struct json_plan *plan, unsigned level, struct value *out)
{
    bool is_map = plan->type->key != NULL;
    struct members members = { 0 };
    while (!is_at_end(self, input, at, level)) {
        if (members.count && *at++ != hive_delimiter(level))
            return text_expected(input, at - 1, "the delimiter between members");
        if (!(at = read_item(self, input, at, plan->items, level + 1 + is_map, members_add(&members, input->arena))))
            return NULL;
        if (is_map && !text_is_at(input, at, hive_delimiter(level + 1)))
            return text_expected(input, at, "the delimiter between a key and its value");
        if (is_map &&
            !(at = read_item(self, input, at + 1, plan->items + 1, level + 2, members_add(&members, input->arena))))
            return NULL;
    }
    return members_finish(&members, plan->type, input, out) ? at : text_stop(input, at);
}

/* A row, a tuple or a complex number. `wanted` is as a decoder's. */
static const char *read_fields(const struct hive_decoder *self, struct text_input *input, const char *at,
                               const struct json_plan *plan, unsigned level, const bool *wanted, struct value *out)
{
    uint32_t count = plan->type->kind == TYPE_TUPLE ? plan->type->count : 2, found = 0;
    char delimiter = level ? hive_delimiter(level) : self->separator;
    struct value *values = arena_alloc(input->arena, count * sizeof *values);
    *out = (struct value){ .items = values, .size = count };
    for (bool has_escapes = false;; at++) {
        const struct json_plan *field = &plan->items[found];
        at = !wanted || wanted[found] ? read_value(self, input, at, field, level + 1, &values[found])
                                      : find_end(self, input, at, level + 1, &has_escapes);
        if (UNLIKELY(!at)) {
            if (field->name)
                error_in_column(input->err, field->name);
            return NULL;
        }
        bool has_more = text_is_at(input, at, delimiter);
        if (++found == count && !has_more)
            return at;
        if (UNLIKELY(found == count || !has_more)) {
            error_set(input->err, "expected %u fields, found %s", count,
                      has_more ? "more" : arena_format(input->arena, "%u", found));
            return text_stop(input, at);
        }
    }
}

static ALWAYS_INLINE const char *read_value(const struct hive_decoder *self, struct text_input *input, const char *at,
                                            const struct json_plan *plan, unsigned level, struct value *out)
{
    const struct type *type = plan->type;
    if (UNLIKELY(text_is_at_word(input, at, HIVE_NULL)) && is_at_end(self, input, at + strlen(HIVE_NULL), level)) {
        *out = VALUE_NULL;
        if (type->optional)
            return at + strlen(HIVE_NULL);
        error_set(input->err, "found " HIVE_NULL ", but %s is not optional", type_text(type, input->arena));
        return text_stop(input, at);
    }
    if (LIKELY(!plan->items))
        return read_scalar(self, input, at, plan, level, out);
    return type->element ? read_collection(self, input, at, plan, level, out)
                         : read_fields(self, input, at, plan, level, NULL, out);
}

static const char *parse_record(const struct text_decoder *decoder, struct text_input *input, const char *at,
                                struct row *row)
{
    if (decoder->plan->type->count > 1 && text_is_at_line_end(input, at)) {
        row->kind = ROW_SKIPPED;
        return at;
    }
    struct value tuple;
    at = read_fields(CONTAINER_OF(decoder, struct hive_decoder, text), input, at, decoder->plan, 0,
                     decoder->base.wanted, &tuple);
    row->kind = ROW_DATA;
    row->values = tuple.items;
    return at;
}

bool hive_plan_decoder(struct decoder *decoder, struct error *err)
{
    struct hive_decoder *self = CONTAINER_OF(decoder, struct hive_decoder, text.base);
    self->separator = hive_separator(&decoder->options);
    memset(self->levels, HIVE_LEVELS, sizeof self->levels);
    for (unsigned level = 1; level < HIVE_LEVELS; level++)
        self->levels[(uint8_t)hive_delimiter(level)] = (uint8_t)level;
    self->levels[(uint8_t)self->separator] = self->levels['\n'] = self->levels['\r'] = 0;
    return hive_check(decoder->schema, &decoder->options, err) && text_decoder_plan(&self->text, parse_record, err);
}
