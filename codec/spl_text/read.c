#include "codec/spl_text/read.h"

#include "codec/spl_text/read_value.h"

static inline const char *skip_blanks(const struct spl_syntax *syntax, const struct text_input *input, const char *at)
{
    while (at < input->end && UNLIKELY(*at == ' ' || *at == '\t') && *at != syntax->separator)
        at++;
    return at;
}

static inline bool is_at_field_end(const struct spl_syntax *syntax, const struct text_input *input, const char *at)
{
    return at == input->end || *at == syntax->separator || is_line_end(*at);
}

/* `out` is NULL for a column that is not wanted. */
static const char *read_raw_string(const struct spl_syntax *syntax, struct text_input *input, const char *at,
                                   const struct json_plan *column, struct value *out)
{
    const char *end = find_line_end_or(syntax->separator, at, input->end);
    return !out || text_to_scalar(input, column, text_between(at, end), out) ? end : text_stop(input, at);
}

static inline const char *read_field(const struct spl_syntax *syntax, struct text_input *input, const char *at,
                                     const struct json_plan *column, struct value *out)
{
    const struct type *type = column->type;
    if (UNLIKELY(spl_is_unquoted(syntax, type)))
        return read_raw_string(syntax, input, at, column, out);
    at = skip_blanks(syntax, input, at);
    if (UNLIKELY(is_at_field_end(syntax, input, at)) && type->kind != TYPE_BLOB) {
        if (out)
            *out = spl_default_value(type, input->arena);
        return at;
    }
    if (type_is_string(type) && UNLIKELY(!spl_is_at_quote(input, at)) && !type->optional)
        return read_raw_string(syntax, input, at, column, out);
    at = LIKELY(out) ? spl_read_value(input, at, column, out) : spl_skip_value(input, at);
    return at ? skip_blanks(syntax, input, at) : NULL;
}

__attribute__((cold)) static const char *refuse_field_end(const struct spl_syntax *syntax, struct text_input *input,
                                                          const char *at, uint32_t found, uint32_t expected)
{
    if (!is_at_field_end(syntax, input, at))
        return text_expected(input, at, found < expected ? "the separator" : "the end of the line");
    if (found < expected)
        error_set(input->err, "expected %u fields, found %u", expected, found);
    else
        error_set(input->err, "expected %u fields, found more", expected);
    return text_stop(input, at);
}

static const char *read_fields(const struct spl_decoder *self, struct text_input *input, const char *at,
                               struct row *row)
{
    const struct spl_syntax *syntax = &self->syntax;
    const struct json_plan *column = self->text.plan->items;
    const bool *wanted = self->text.base.wanted;
    uint32_t count = self->text.plan->type->count;
    struct value *values = arena_alloc(input->arena, count * sizeof *values);
    row->values = values;
    for (uint32_t i = 0;; i++, column++, at++) {
        at = read_field(syntax, input, at, column, !wanted || wanted[i] ? &values[i] : NULL);
        if (at && i + 1 < count && text_is_at(input, at, syntax->separator))
            continue;
        if (at && i + 1 == count && text_is_at_line_end(input, at))
            return at;
        if (at)
            refuse_field_end(syntax, input, at, i + 1, count);
        error_in_column(input->err, column->name);
        return NULL;
    }
}

/* Another tuple, or a comment, may follow on the same line. */
static const char *read_named_fields(const struct spl_decoder *self, struct text_input *input, const char *at,
                                     struct row *row)
{
    struct value tuple;
    at = spl_read_tuple(input, at, self->text.plan, self->syntax.keys, self->text.base.wanted, &tuple);
    if (!at)
        return NULL;
    row->values = tuple.items;
    at = skip_blanks(&self->syntax, input, at);
    if (text_is_at_line_end(input, at) || *at == '{' || *at == '#' ||
        (self->text.base.options.delay_field && is_digit(*at)))
        return at;
    return text_expected(input, at, "the end of the line");
}

static const char *skip_delay(const struct spl_syntax *syntax, struct text_input *input, const char *at)
{
    struct numeral delay;
    if (!numeral_scan(text_between(at, input->end), &delay))
        return text_expected(input, at, "a delay (has_delay_field is set)");
    at = skip_blanks(syntax, input, at + delay.text.size);
    return text_is_at(input, at, ',') ? at + 1 : text_expected(input, at, "a comma after the delay");
}

/* ROW_DATA if the line is no punctuation. */
static enum row_kind punctuation_in(struct bytes line)
{
    if (bytes_equal(line, bytes_of(SPL_PUNCTUATION SPL_WINDOW)))
        return ROW_WINDOW;
    if (bytes_equal(line, bytes_of(SPL_PUNCTUATION SPL_FINAL)))
        return ROW_FINAL;
    struct bytes watermark = bytes_of(SPL_PUNCTUATION SPL_WATERMARK);
    return line.size >= watermark.size && memcmp(line.data, watermark.data, watermark.size) == 0 ? ROW_SKIPPED
                                                                                                 : ROW_DATA;
}

static const char *parse_record(const struct text_decoder *decoder, struct text_input *input, const char *at,
                                struct row *row)
{
    const struct spl_decoder *self = CONTAINER_OF(decoder, struct spl_decoder, text);
    const struct format_options *options = &decoder->base.options;
    const char *first = self->starts_raw && !options->delay_field ? at : skip_blanks(&self->syntax, input, at);
    if (text_is_at_line_end(input, first) ? !self->blank_is_data
                                          : *first == '#' && (!self->starts_raw || options->delay_field)) {
        row->kind = ROW_SKIPPED;
        return find_line_end(first, input->end);
    }
    if (options->delay_field && !(at = skip_delay(&self->syntax, input, first)))
        return NULL;
    if (UNLIKELY(text_is_at(input, at, *SPL_PUNCTUATION)) && (options->punctuations || !self->starts_raw)) {
        const char *end = find_line_end(at, input->end);
        if ((row->kind = punctuation_in(text_between(at, end))) != ROW_DATA)
            return end;
    }
    row->kind = ROW_DATA;
    return self->syntax.has_names ? read_named_fields(self, input, at, row) : read_fields(self, input, at, row);
}

bool spl_plan_decoder(struct decoder *decoder, struct error *err)
{
    struct spl_decoder *self = CONTAINER_OF(decoder, struct spl_decoder, text.base);
    if (!spl_syntax_plan(&self->syntax, decoder->format, decoder->schema, &decoder->options, &decoder->plan, err))
        return false;
    const struct type *tuple = decoder->schema->tuple, *first = tuple->fields[0].type;
    self->starts_raw = spl_is_unquoted(&self->syntax, first);
    self->blank_is_data = tuple->count == 1 && !self->syntax.has_names && !decoder->options.delay_field &&
                          (self->starts_raw || first->kind == TYPE_BLOB);
    self->text.search.ends_at_once = !self->blank_is_data;
    return text_decoder_plan(&self->text, parse_record, err);
}
