/* What the reader and the writer of Streams' own text, the formats spl_csv and spl_txt, both know. */
#pragma once

#include "codec/format.h"

#define SPL_PUNCTUATION "Punctuation received: "
#define SPL_WINDOW "WindowMarker"
#define SPL_FINAL "FinalMarker"
#define SPL_WATERMARK "WatermarkMarker"

/* A backslash and one of these letters stands for the byte at the same place in SPL_ESCAPED. */
#define SPL_ESCAPE_LETTERS "0abtnvfr"
#define SPL_ESCAPED "\0\a\b\t\n\v\f\r"

struct spl_syntax {
    bool has_names; /* spl_txt */
    char separator;
    bool unquoted_strings;
    const struct bytes *keys; /* what stands before each column, {a= or ,b= or a separator; a block follows each */
};

MUST_CHECK bool spl_syntax_plan(struct spl_syntax *syntax, const struct format *format, const struct schema *schema,
                                const struct format_options *options, struct arena *arena, struct error *err);

static inline bool spl_is_unquoted(const struct spl_syntax *syntax, const struct type *column)
{
    return syntax->unquoted_strings && type_is_string(column) && !column->optional;
}
