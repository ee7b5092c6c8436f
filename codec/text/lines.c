#include "codec/text/lines.h"

/* How much of a line that is too long goes with its ROW_BAD. */
enum { LONG_LINE_SAMPLE = 1024 };

struct line {
    size_t text_size; /* of an unfinished line: the bytes that cannot be part of its end */
    size_t size;
    bool is_whole;
};

static struct line find_marker(struct bytes marker, struct bytes input, size_t from, bool is_last)
{
    const char *found = marker.size == 1 ? memchr(input.data + from, *marker.data, input.size - from)
                                         : memmem(input.data + from, input.size - from, marker.data, marker.size);
    if (found)
        return (struct line){ (size_t)(found - input.data), (size_t)(found - input.data) + marker.size, true };
    bool may_end = !is_last && input.data[input.size - 1] == *marker.data;
    return (struct line){ input.size - may_end, input.size, is_last };
}

static struct line find_any_end(bool ends_at_once, struct bytes input, size_t from, bool is_last)
{
    const char *end = input.data + input.size, *found = find_line_end(input.data + from, end);
    bool is_open = found == end || (found + 1 == end && *found == '\r' && !ends_at_once);
    return (struct line){ (size_t)(found - input.data), (size_t)(skip_line_end(found, end) - input.data),
                          is_last || !is_open };
}

bool refuse_if_too_long(const struct decoder *decoder, struct bytes text, struct arena *arena, struct row *row)
{
    if (LIKELY(text.size <= decoder->options.max_tuple_size))
        return false;
    struct error err;
    error_set(&err, "the record is longer than max_tuple_size (%zu bytes)", decoder->options.max_tuple_size);
    row_set_bad(row, arena, &err);
    return true;
}

/* Uses up what there is of a refused line, but for the last byte of an unfinished one: that makes the owner call
 * again at the end of the input, so that the skipping never runs on into another input. */
static enum line_result skip_long_line(struct decoder *decoder, struct bytes input, struct line line, struct row *row)
{
    decoder->is_mid_record = !line.is_whole;
    row->kind = ROW_SKIPPED;
    row->raw = (struct bytes){ input.data, line.size - !line.is_whole };
    return row->raw.size ? LINE_REFUSED : LINE_SHORT;
}

enum line_result line_take(struct decoder *decoder, struct line_search *search, struct bytes input, enum input_end end,
                           struct arena *arena, struct row *row, struct bytes *text)
{
    bool is_last = end != INPUT_CONTINUES;
    size_t from = !is_last && search->searched <= input.size ? search->searched : 0;
    struct line line = search->marker.size ? find_marker(search->marker, input, from, is_last)
                                           : find_any_end(search->ends_at_once, input, from, is_last);
    search->searched = 0;
    if (UNLIKELY(decoder->is_mid_record))
        return skip_long_line(decoder, input, line, row);

    *text = (struct bytes){ input.data, line.text_size };
    if (search->drops_carriage_return)
        *text = without_last(*text, '\r');
    if (refuse_if_too_long(decoder, *text, arena, row)) {
        size_t limit = decoder->options.max_tuple_size;
        row->raw = (struct bytes){ input.data, limit < LONG_LINE_SAMPLE ? limit : LONG_LINE_SAMPLE };
        decoder->is_mid_record = true;
        return LINE_REFUSED;
    }
    if (!line.is_whole) {
        search->searched = line.text_size;
        return LINE_SHORT;
    }
    row->raw = (struct bytes){ input.data, line.size };
    return LINE_FOUND;
}
