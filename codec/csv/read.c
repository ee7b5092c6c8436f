#include "codec/csv/read.h"

#include "codec/csv/values.h"
#include "codec/scalar/utf8.h"

enum { END_OF_FILE_MARK = 0x1a };

/* The end of a line that has only separators, blanks and, if they are allowed, quotes; else NULL. */
static inline const char *end_of_empty_row(const struct text_input *input, const char *at, char separator, char also)
{
    while (at < input->end && (*at == separator || *at == ' ' || *at == '\t' || *at == END_OF_FILE_MARK || *at == also))
        at++;
    return text_is_at_line_end(input, at) ? at : NULL;
}

/* Where every column is optional, that is how a row of nulls is written. */
static bool is_row_of_nulls(const struct csv_decoder *self, struct bytes line)
{
    size_t separators = 0;
    while (separators < line.size && line.data[separators] == self->layout.separator)
        separators++;
    return self->all_optional && separators == line.size && separators + 1 == self->layout.width;
}

/* A record, while it is read. A bad value does not end that: the record's end has to be found. */
struct record {
    struct value *values;
    const char *start;
    const struct fault *fault; /* the first */
};

__attribute__((cold)) static void note_fault(struct record *record, struct text_input *input, const char *column)
{
    struct row bad;
    if (column)
        error_in_column(input->err, column);
    row_set_bad(&bad, input->arena, input->err);
    record->fault = bad.fault;
}

static inline const char *read_field(const struct csv_decoder *self, struct text_input *input, const char *at,
                                     int index, struct record *record)
{
    char separator = self->layout.separator, decimal_mark = self->text.base.options.decimal_mark;
    const bool *wanted = self->text.base.wanted;
    struct csv_field field;
    while (UNLIKELY(self->layout.is_padded) && text_is_at(input, at, ' '))
        at++;
    if (UNLIKELY(index < 0 || (wanted && !wanted[index]) || record->fault))
        return csv_take_field(input, at, separator, &field);
    const struct json_plan *column = &self->text.plan->items[index];
    struct value *value = &record->values[index];
    if (type_is_simple(column->type) && LIKELY(decimal_mark != ',')) {
        const char *after = text_try_simple(input, at, column->type, value);
        if (LIKELY(after && (text_is_at(input, after, separator) || text_is_at_line_end(input, after))))
            return after;
    }
    if (UNLIKELY(!(at = csv_take_field(input, at, separator, &field))))
        error_in_column(input->err, column->name);
    else if (UNLIKELY(!csv_read_value(input, column, field, decimal_mark, value)))
        note_fault(record, input, column->name);
    return at;
}

/* A record of several lines with the wrong number of fields most likely comes of a stray quote, so only its first line
 * is refused, as it would be anyway in a record of one. */
__attribute__((cold)) static const char *refuse_width(const struct csv_decoder *self, struct text_input *input,
                                                      const char *start, const char *at, size_t found)
{
    size_t width = self->layout.width;
    if (find_line_end(start, at) != at)
        error_set(input->err, "a quote is not closed on this line, and the record would not have %zu fields", width);
    else if (found < width)
        error_set(input->err, "expected %zu fields, found %zu", width, found);
    else
        error_set(input->err, "expected %zu fields, found more: %s; a value that holds the separator needs quotes",
                  width, excerpt_of(text_between(at, find_line_end(at, input->end))).text);
    return text_stop(input, at);
}

static const char *read_record(const struct csv_decoder *self, struct text_input *input, const char *at,
                               struct record *record)
{
    const struct csv_layout *layout = &self->layout;
    for (size_t i = 0;; at++) {
        if (!(at = read_field(self, input, at, layout->columns[i], record)))
            return NULL;
        if (++i == layout->width)
            break;
        if (UNLIKELY(!text_is_at(input, at, layout->separator)))
            return refuse_width(self, input, record->start, at, i);
    }
    const char *end = end_of_empty_row(input, at, layout->separator, '"');
    return LIKELY(end) ? end : refuse_width(self, input, record->start, at + 1, layout->width + 1);
}

static const char *parse_record(const struct text_decoder *decoder, struct text_input *input, const char *at,
                                struct row *row)
{
    const struct csv_decoder *self = CONTAINER_OF(decoder, struct csv_decoder, text);
    char separator = self->layout.separator;
    const char *end = end_of_empty_row(input, at, separator, ' ');
    row->kind = ROW_SKIPPED;
    if (UNLIKELY(end) && !is_row_of_nulls(self, text_between(at, end)))
        return end;

    uint32_t count = decoder->plan->type->count;
    struct record record = { arena_alloc(input->arena, count * sizeof *record.values), at };
    for (uint32_t i = 0; UNLIKELY(self->lacks_columns) && i < count; i++)
        record.values[i] = VALUE_NULL;
    end = read_record(self, input, at, &record);
    if (UNLIKELY(record.fault)) {
        bool is_empty = end && end == end_of_empty_row(input, at, separator, '"');
        row->kind = is_empty ? ROW_SKIPPED : ROW_BAD;
        row->fault = record.fault;
    } else {
        row->kind = ROW_DATA;
        row->values = record.values;
    }
    return end;
}

static enum decode_result decode_header(struct csv_decoder *self, struct bytes input, enum input_end end,
                                        struct row *row, struct error *err)
{
    struct decoder *decoder = &self->text.base;
    const char *start = without_byte_order_mark(input).data;
    *row = (struct row){ ROW_SKIPPED, .raw = { input.data, (size_t)(start - input.data) } };
    while (row->raw.size < input.size && is_line_end(input.data[row->raw.size]))
        row->raw.size++;
    if (row->raw.size)
        return DECODE_ROW;
    if (!text_is_worth_parsing(&self->text, input, end))
        return DECODE_SHORT;
    enum decode_result result = csv_find_header(decoder, input, end, &self->layout, &row->raw.size, err);
    self->text.too_few = result == DECODE_SHORT ? input.size : 0;
    if (result != DECODE_ROW)
        return result;
    size_t named = 0;
    for (size_t i = 0; i < self->layout.width; i++)
        named += self->layout.columns[i] >= 0;
    self->lacks_columns = named < decoder->schema->tuple->count;
    self->text.has_begun = true;
    decoder->awaits_header = false;
    return DECODE_ROW;
}

enum decode_result csv_decode(struct decoder *decoder, struct bytes input, enum input_end end, struct arena *arena,
                              struct row *row, struct error *err)
{
    if (UNLIKELY(decoder->awaits_header) && end != INPUT_IS_MESSAGE)
        return decode_header(CONTAINER_OF(decoder, struct csv_decoder, text.base), input, end, row, err);
    return text_decode(decoder, input, end, arena, row, err);
}

bool csv_plan_decoder(struct decoder *decoder, struct error *err)
{
    struct csv_decoder *self = CONTAINER_OF(decoder, struct csv_decoder, text.base);
    const struct format_options *options = &decoder->options;
    const struct type *tuple = decoder->schema->tuple;
    int *columns = arena_calloc(&decoder->plan, tuple->count, sizeof *columns);
    self->all_optional = true;
    for (uint32_t i = 0; i < tuple->count; i++) {
        columns[i] = (int)i;
        self->all_optional &= tuple->fields[i].type->optional;
    }
    self->layout = (struct csv_layout){ options->separator ? options->separator : ',', tuple->count, columns };
    decoder->awaits_header = !options->no_header && !options->message;
    if (options->decimal_mark && !strchr(".,", options->decimal_mark))
        return error_set(err, "decimal_mark: expected a point or a comma");
    return csv_check_separator(self->layout.separator, err) && text_decoder_plan(&self->text, parse_record, err);
}
