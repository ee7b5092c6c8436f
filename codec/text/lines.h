/* Finds where lines end, without searching an unfinished one twice, and refuses those past max_tuple_size. */
#pragma once

#include "codec/format.h"
#include "codec/scalar/block.h"

struct line_search {
    struct bytes marker;        /* what ends a line; if empty, any of LF, CR LF and CR */
    bool drops_carriage_return; /* one that stands before the marker */
    bool ends_at_once; /* a CR ends its line before the next byte is known, so an LF may follow as an empty line */
    size_t searched;   /* bytes of an unfinished line that are known to hold no end */
};

enum line_result {
    LINE_FOUND,   /* `text` is the line, and `row->raw` the same with its end */
    LINE_SHORT,   /* as DECODE_SHORT */
    LINE_REFUSED, /* `row` is set: the start of a line that is too long is a ROW_BAD, and the rest ROW_SKIPPED */
};

enum line_result line_take(struct decoder *decoder, struct line_search *search, struct bytes input, enum input_end end,
                           struct arena *arena, struct row *row, struct bytes *text);

/* Makes the row a ROW_BAD if `text` is longer than max_tuple_size. */
bool refuse_if_too_long(const struct decoder *decoder, struct bytes text, struct arena *arena, struct row *row);

static inline bool is_line_end(char byte)
{
    return byte == '\n' || byte == '\r';
}

/* The first CR, LF or `other`; else `end`. */
static inline const char *find_line_end_or(char other, const char *at, const char *end)
{
    for (; at < end; at += BLOCK_SIZE) {
        block bytes = block_load(at, end);
        size_t before = block_first((bytes == '\n') | (bytes == '\r') | (bytes == (int8_t)other));
        if (before < BLOCK_SIZE)
            return at + before;
    }
    return end;
}

static inline const char *find_line_end(const char *at, const char *end)
{
    return find_line_end_or('\n', at, end);
}

/* Steps over one line end, if `at` is at one. */
static inline const char *skip_line_end(const char *at, const char *end)
{
    at += at < end && *at == '\r';
    return at + (at < end && *at == '\n');
}

static inline struct bytes without_last(struct bytes text, char byte)
{
    return text.size && text.data[text.size - 1] == byte ? (struct bytes){ text.data, text.size - 1 } : text;
}

static inline struct bytes without_line_end(struct bytes line)
{
    return without_last(without_last(line, '\n'), '\r');
}

static inline struct bytes without_byte_order_mark(struct bytes text)
{
    return text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0 ? bytes_after(text, 3) : text;
}
