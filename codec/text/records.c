#include "codec/text/records.h"

#include "codec/json/reader.h"
#include "codec/scalar/utf8.h"
#include "codec/value_compare.h"

enum { CHEAP_TO_REPARSE = 16 * KIB, FIRST_CAPACITY = 4 };

bool text_decoder_plan(struct text_decoder *decoder, parse_record_fn *parse, struct error *err)
{
    decoder->parse = parse;
    decoder->plan = json_plan_new(decoder->base.schema->tuple, &decoder->base.plan, err);
    return decoder->plan != NULL;
}

const char *text_expected(struct text_input *input, const char *at, const char *what)
{
    if (text_is_at_line_end(input, at))
        error_set(input->err, "expected %s, found the end of the line", what);
    else
        error_set(input->err, "expected %s, found %s", what,
                  excerpt_of(text_between(at, find_line_end(at, input->end))).text);
    return text_stop(input, at);
}

static void decode_message(const struct text_decoder *self, struct bytes message, struct arena *arena, struct row *row,
                           struct error *err)
{
    row->raw = message;
    struct bytes text = message.size ? without_line_end(message) : bytes_of("");
    if (refuse_if_too_long(&self->base, text, arena, row))
        return;
    struct text_input input = { text.data + text.size, arena, err };
    const char *after = self->parse(self, &input, text.data, row);
    if (after && after != input.end)
        error_set(err, "the message goes on after its record: %s", excerpt_of(text_between(after, input.end)).text);
    else if (after && row->kind == ROW_SKIPPED)
        error_set(err, "the message holds no record");
    else if (after)
        return;
    row_set_bad(row, arena, err);
}

/* As much of the input as one record may take. */
static inline struct text_input window_on(const struct text_decoder *self, struct bytes input, struct arena *arena,
                                          struct error *err)
{
    size_t longest = self->base.options.max_tuple_size + LONGEST_LINE_END;
    return (struct text_input){ input.data + (input.size < longest ? input.size : longest), arena, err };
}

bool text_is_worth_parsing(const struct text_decoder *self, struct bytes input, enum input_end end)
{
    return end == INPUT_ENDS || self->too_few <= CHEAP_TO_REPARSE || input.size > self->too_few + self->too_few / 4 ||
           input.size > self->base.options.max_tuple_size;
}

/* Whether more input could change what the parser made of the text up to `reached`. */
static bool is_unfinished(const struct text_decoder *self, const struct text_input *window, const char *reached)
{
    const char *line_end = find_line_end(reached, window->end);
    return line_end == window->end || (line_end + 1 == window->end && *line_end == '\r' && !self->search.ends_at_once);
}

/* Most records are sound and lie well inside the input, and need no search for their end. */
static ALWAYS_INLINE bool decode_if_well_inside(const struct text_decoder *self, struct bytes input,
                                                struct arena *arena, struct row *row, struct error *err)
{
    struct text_input window = window_on(self, input, arena, err);
    const char *after = self->parse(self, &window, input.data, row);
    if (UNLIKELY(!after || window.end - after < LONGEST_LINE_END))
        return false;
    row->raw = text_between(input.data, skip_line_end(after, window.end));
    return true;
}

static bool starts_with_long_line(const struct text_decoder *self, struct bytes input)
{
    size_t limit = self->base.options.max_tuple_size;
    return !self->base.is_mid_record && input.size > limit &&
           find_line_end(input.data, input.data + limit + 1) > input.data + limit;
}

/* The first line is known to be whole, and is the row's `raw`. */
static enum decode_result decode_from_whole_line(struct text_decoder *self, struct bytes input, enum input_end end,
                                                 struct arena *arena, struct row *row, struct error *err)
{
    struct text_input window = window_on(self, input, arena, err);
    const char *after = self->parse(self, &window, input.data, row), *reached = after ? after : window.stop;
    size_t limit = self->base.options.max_tuple_size;
    bool is_open = is_unfinished(self, &window, reached), has_more = window.end < input.data + input.size;
    if (is_open && !has_more && end == INPUT_CONTINUES) {
        self->too_few = input.size;
        return DECODE_SHORT;
    }
    self->too_few = 0;
    bool is_too_long = (size_t)(reached - input.data) > limit || (is_open && has_more && !after);
    if (is_too_long)
        error_set(err, "a quote or bracket is not closed within max_tuple_size (%zu bytes)", limit);
    if (after && !is_too_long)
        row->raw = text_between(input.data, skip_line_end(after, window.end));
    else
        row_set_bad(row, arena, err);
    return DECODE_ROW;
}

__attribute__((noinline)) static enum decode_result decode_with_care(struct text_decoder *self, struct bytes input,
                                                                     enum input_end end, struct arena *arena,
                                                                     struct row *row, struct error *err)
{
    if (!self->has_begun && without_byte_order_mark(input).size < input.size) {
        self->has_begun = true;
        self->search.searched = 0;
        row->kind = ROW_SKIPPED;
        row->raw = text_between(input.data, without_byte_order_mark(input).data);
        return DECODE_ROW;
    }
    if (!text_is_worth_parsing(self, input, end))
        return DECODE_SHORT;
    if (starts_with_long_line(self, input)) { /* which may hold many short records */
        if (end == INPUT_CONTINUES && input.size < self->base.options.max_tuple_size + LONGEST_LINE_END)
            return DECODE_SHORT;
        if (decode_if_well_inside(self, input, arena, row, err)) {
            self->has_begun = true;
            self->search.searched = self->too_few = 0;
            return DECODE_ROW;
        }
    }
    struct bytes line;
    enum line_result result = line_take(&self->base, &self->search, input, end, arena, row, &line);
    if (result == LINE_SHORT)
        return DECODE_SHORT;
    self->has_begun = true;
    return result == LINE_FOUND ? decode_from_whole_line(self, input, end, arena, row, err) : DECODE_ROW;
}

enum decode_result text_decode(struct decoder *decoder, struct bytes input, enum input_end end, struct arena *arena,
                               struct row *row, struct error *err)
{
    struct text_decoder *self = CONTAINER_OF(decoder, struct text_decoder, base);
    if (end == INPUT_IS_MESSAGE || decoder->options.message) {
        decode_message(self, input, arena, row, err);
        return DECODE_ROW;
    }
    if (LIKELY(self->has_begun && !self->search.searched && !self->too_few && !decoder->is_mid_record) &&
        decode_if_well_inside(self, input, arena, row, err))
        return DECODE_ROW;
    return decode_with_care(self, input, end, arena, row, err);
}

bool text_to_planned_scalar(struct text_input *input, const struct json_plan *plan, struct bytes text,
                            struct value *out)
{
    int index = plan->type->kind == TYPE_ENUM ? name_index_find(&plan->names, text) : -1;
    *out = (struct value){ .integer = index };
    return index >= 0 || scalar_from_text(plan->type, text, input->arena, out, input->err);
}

struct value *members_add(struct members *members, struct arena *arena)
{
    if (members->count == members->capacity) {
        members->capacity = members->capacity ? 2 * members->capacity : FIRST_CAPACITY;
        struct value *items = arena_alloc(arena, members->capacity * sizeof *items);
        members->items = members->count ? memcpy(items, members->items, members->count * sizeof *items) : items;
    }
    return &members->items[members->count++];
}

bool members_finish(const struct members *members, const struct type *type, struct text_input *input, struct value *out)
{
    *out = (struct value){ .items = members->items, .size = (uint32_t)(members->count / (type->key ? 2 : 1)) };
    return type_check_bound(type, out->size, input->err) &&
           (type->kind == TYPE_LIST || value_check_unique(type, out, input->arena, input->err));
}

bool separator_check(char separator, const char *reserved, struct error *err)
{
    if (is_identifier_character(separator) || is_line_end(separator) || separator & 0x80 || strchr(reserved, separator))
        return error_set(err, "the separator cannot be %s, which can be part of a value",
                         excerpt_of((struct bytes){ &separator, 1 }).text);
    return true;
}
