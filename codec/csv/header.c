#include "codec/csv/header.h"

#include <strings.h>

#include "codec/csv/fields.h"
#include "codec/scalar/utf8.h"

enum { MAX_LINES_SEARCHED = 50, MAX_WIDTH = 64 * KIB };

static const char usual_separators[] = ",;\t|";

struct start {
    struct text_input input;
    const char *at;                           /* the first line that could be the header */
    char separators[sizeof usual_separators]; /* to try */
};

struct cells {
    struct members names; /* trimmed, and without empty ones at the end */
    const char *end;      /* of the record, or NULL if it is malformed */
    size_t padded;        /* how many fields after the first start with a space */
};

/* Excel may name the separator on a first line of its own: sep=; */
static struct start start_of(struct bytes text, char separator, struct arena *arena, struct error *err)
{
    struct start start = { { text.data + text.size, arena, err }, without_byte_order_mark(text).data, { separator } };
    const char *at = start.at + text_is_at(&start.input, start.at, '"'), *end = find_line_end(at, start.input.end);
    size_t size = strlen("sep=");
    bool is_named = end - at > (ptrdiff_t)size && strncasecmp(at, "sep=", size) == 0;
    if (is_named)
        start.at = skip_line_end(end, start.input.end);
    if (!separator && is_named && at[size] && csv_check_separator(at[size], err))
        start.separators[0] = at[size];
    else if (!separator)
        strcpy(start.separators, usual_separators);
    return start;
}

static struct cells split(struct text_input *input, const char *at, char separator)
{
    struct cells cells = { 0 };
    size_t width = 0;
    for (struct csv_field field;; at++) {
        cells.padded += cells.names.count && separator != ' ' && text_is_at(input, at, ' ');
        while (separator != ' ' && text_is_at(input, at, ' '))
            at++;
        if (!(at = csv_take_field(input, at, separator, &field)))
            return (struct cells){ 0 };
        struct value name = value_of_bytes(csv_trimmed(field.text));
        *members_add(&cells.names, input->arena) = name;
        width = name.size ? cells.names.count : width;
        if (text_is_at_line_end(input, at))
            break;
        if (cells.names.count == MAX_WIDTH) {
            text_stop(input, at);
            return (struct cells){ 0 };
        }
    }
    cells.names.count = width;
    cells.end = at;
    return cells;
}

/* A field with no name, such as a data frame's index, goes by its place. */
static struct bytes name_at(const struct cells *cells, size_t index, struct arena *arena)
{
    const struct value *name = &cells->names.items[index];
    return name->size ? value_bytes(name) : bytes_of(arena_format(arena, "column_%zu", index + 1));
}

/* So that "Unit Price" finds unit_price and unitPrice. */
static char *without_word_breaks(struct bytes name, struct arena *arena)
{
    char *start = arena_copy(arena, name), *to = start;
    for (size_t i = 0; i < name.size; i++)
        if (!strchr(" _-\r\n", name.data[i]))
            *to++ = name.data[i];
    *to = '\0';
    return start;
}

struct matcher {
    const struct type *tuple;
    struct name_index names, joined_names;
    struct arena *arena;
};

static struct matcher matcher_for(const struct decoder *decoder, struct arena *arena)
{
    const struct type *tuple = decoder->schema->tuple;
    struct field *fields = arena_calloc(arena, tuple->count, sizeof *fields);
    for (uint32_t i = 0; i < tuple->count; i++)
        fields[i].name = without_word_breaks(bytes_of(tuple->fields[i].name), arena);
    const struct type joined = { TYPE_TUPLE, .count = tuple->count, .fields = fields };
    return (struct matcher){ tuple, name_index_of(tuple, arena), name_index_of(&joined, arena), arena };
}

enum likeness { UNLIKE, SAME_WORDS, SAME_LETTERS, SAME_BYTES };

static enum likeness find_column(const struct matcher *matcher, struct bytes name, int *column)
{
    if ((*column = name_index_find(&matcher->names, name)) >= 0)
        return SAME_BYTES;
    if ((*column = name_index_find_any_case(&matcher->names, name)) >= 0)
        return SAME_LETTERS;
    *column = name_index_find_any_case(&matcher->joined_names, bytes_of(without_word_breaks(name, matcher->arena)));
    return *column >= 0 ? SAME_WORDS : UNLIKE;
}

/* One line, taken for the header. */
struct candidate {
    struct csv_layout layout;
    struct bytes line;
    size_t matched;
    const char *missing, *repeated; /* a column's name, or NULL */
};

static struct candidate match(const struct matcher *matcher, const struct cells *cells)
{
    const struct type *tuple = matcher->tuple;
    struct claim {
        enum likeness likeness;
        size_t field;
        bool is_repeated;
    } *claims = arena_calloc(matcher->arena, tuple->count, sizeof *claims);
    int *columns = arena_calloc(matcher->arena, cells->names.count, sizeof *columns), column;
    for (size_t i = 0; i < cells->names.count; i++) {
        columns[i] = -1;
        enum likeness likeness = find_column(matcher, name_at(cells, i, matcher->arena), &column);
        if (likeness != UNLIKE && likeness >= claims[column].likeness)
            claims[column] = (struct claim){ likeness, i, likeness == claims[column].likeness };
    }
    struct candidate candidate = { { .width = cells->names.count, .columns = columns } };
    for (uint32_t i = tuple->count; i--;) {
        if (claims[i].likeness != UNLIKE)
            columns[claims[i].field] = (int)i;
        else if (!tuple->fields[i].type->optional)
            candidate.missing = tuple->fields[i].name;
        candidate.matched += claims[i].likeness != UNLIKE;
        if (claims[i].is_repeated)
            candidate.repeated = tuple->fields[i].name;
    }
    return candidate;
}

/* Tries the line with each separator. False if more input could change the result. */
static bool match_line(const struct matcher *matcher, struct start *start, bool is_last, struct candidate *best)
{
    *best = (struct candidate){ 0 };
    for (const char *separator = start->separators; *separator; separator++) {
        struct cells cells = split(&start->input, start->at, *separator);
        const char *end = find_line_end(cells.end ? cells.end : start->input.stop, start->input.end);
        if (!is_last && (end == start->input.end || (end + 1 == start->input.end && *end == '\r')))
            return false;
        struct candidate candidate = match(matcher, &cells);
        candidate.layout.separator = *separator;
        candidate.layout.is_padded = cells.padded && cells.padded + 1 >= cells.names.count;
        candidate.line = text_between(start->at, end);
        if (candidate.matched > best->matched)
            *best = candidate;
    }
    return true;
}

static bool refuse_header(const struct candidate *nearest, const struct type *tuple, struct error *err)
{
    if (nearest->matched && nearest->missing)
        return error_set(err, "the header %s lacks the column %s; add it, or make it optional in the schema",
                         excerpt_of(nearest->line).text, nearest->missing);
    if (nearest->matched)
        return error_set(err, "the header has the column %s twice; rename one", nearest->repeated);
    return error_set(err,
                     "found no header: expected a line with the names of the columns, such as %s, found %s; add one, "
                     "or say that there is none (header_options: none, or --from-no-header)",
                     tuple->fields[0].name, excerpt_of(nearest->line).text);
}

static enum decode_result search(const struct matcher *matcher, struct start *start, bool is_last,
                                 struct candidate *found)
{
    const char *end = start->input.end;
    struct candidate nearest = { .line = text_between(start->at, find_line_end(start->at, end)) };
    for (int line = 0; line < MAX_LINES_SEARCHED && (start->at < end || !is_last); line++) {
        if (!match_line(matcher, start, is_last, found))
            return DECODE_SHORT;
        if (found->matched && !found->missing && !found->repeated)
            return DECODE_ROW;
        if (found->matched > nearest.matched)
            nearest = *found;
        start->at = skip_line_end(find_line_end(start->at, end), end);
    }
    refuse_header(&nearest, matcher->tuple, start->input.err);
    return DECODE_CORRUPT;
}

enum decode_result csv_find_header(struct decoder *decoder, struct bytes input, enum input_end end,
                                   struct csv_layout *layout, size_t *size, struct error *err)
{
    struct arena scratch = { 0 };
    struct matcher matcher = matcher_for(decoder, &scratch);
    struct bytes window = bytes_first(input, decoder->options.max_tuple_size + LONGEST_LINE_END);
    struct start start = start_of(window, decoder->options.separator, &scratch, err);
    struct candidate found;
    enum decode_result result = search(&matcher, &start, end == INPUT_ENDS && window.size == input.size, &found);
    if (result == DECODE_SHORT && window.size < input.size) {
        error_set(err, "found no header within max_tuple_size (%zu bytes)", decoder->options.max_tuple_size);
        result = DECODE_CORRUPT;
    } else if (result == DECODE_ROW) {
        size_t bytes = found.layout.width * sizeof *found.layout.columns;
        *layout = found.layout;
        layout->columns = memcpy(arena_alloc(&decoder->plan, bytes), found.layout.columns, bytes);
        *size = (size_t)(skip_line_end(found.line.data + found.line.size, start.input.end) - input.data);
    }
    arena_free(&scratch);
    return result;
}

/* The first records under one separator, and the width that most of them have. */
struct table {
    struct cells rows[MAX_LINES_SEARCHED];
    size_t count;
    size_t usual_width, votes;
};

static void survey(struct start *start, char separator, struct table *table)
{
    *table = (struct table){ 0 };
    const char *end = start->input.end;
    for (const char *at = start->at; at < end && table->count < MAX_LINES_SEARCHED;) {
        struct cells cells = split(&start->input, at, separator);
        if (cells.names.count)
            table->rows[table->count++] = cells;
        at = skip_line_end(cells.end ? cells.end : find_line_end(at, end), end);
    }
    for (size_t i = 0; i < table->count; i++) {
        size_t width = table->rows[i].names.count, votes = 0;
        for (size_t j = 0; j < table->count; j++)
            votes += table->rows[j].names.count == width;
        if (width > 1 && (votes > table->votes || (votes == table->votes && width > table->usual_width))) {
            table->usual_width = width;
            table->votes = votes;
        }
    }
}

/* What is above the header fills at most half of the usual width. */
static struct schema *schema_from_table(const struct table *table, struct arena *arena, struct error *err)
{
    const struct cells *header = table->rows;
    while (2 * header->names.count <= table->usual_width && 2 * table->votes >= table->count)
        header++;
    struct field *fields = arena_calloc(arena, header->names.count, sizeof *fields);
    for (size_t i = 0; i < header->names.count; i++)
        fields[i] = (struct field){ arena_copy(arena, name_at(header, i, arena)), type_plain(TYPE_RSTRING) };
    struct schema *schema = schema_from_fields(fields, header->names.count, err);
    if (!schema)
        error_wrap(err, "the header");
    return schema;
}

struct schema *csv_schema_from_header(struct bytes text, char *separator, struct error *err)
{
    struct arena scratch = { 0 };
    struct start start = start_of(text, *separator, &scratch, err);
    struct table best = { 0 }, table;
    for (const char *tried = start.separators; *tried; tried++) {
        survey(&start, *tried, &table);
        if (!best.count || table.votes > best.votes ||
            (table.votes == best.votes && table.usual_width > best.usual_width)) {
            best = table;
            *separator = *tried;
        }
    }
    if (!best.count)
        error_set(err, "found no header");
    struct schema *schema = best.count ? schema_from_table(&best, &scratch, err) : NULL;
    arena_free(&scratch);
    return schema;
}
