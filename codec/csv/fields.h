/* The fields of RFC 4180, with no thought of types. */
#pragma once

#include "codec/text/records.h"

struct csv_field {
    struct bytes text; /* without its quotes */
    bool is_quoted;
};

const char *csv_take_quoted(struct text_input *input, const char *at, char separator, struct bytes *text);

/* Returns the place of the separator or line end behind the field, or NULL as a parse_record_fn does. A quote has a
 * meaning only at the start of a field. */
static inline const char *csv_take_field(struct text_input *input, const char *at, char separator,
                                         struct csv_field *field)
{
    field->is_quoted = text_is_at(input, at, '"');
    if (field->is_quoted)
        return csv_take_quoted(input, at, separator, &field->text);
    field->text = text_between(at, find_line_end_or(separator, at, input->end));
    return at + field->text.size;
}

/* Without the spaces, tabs and no-break spaces around it. */
struct bytes csv_trimmed(struct bytes text);

MUST_CHECK bool csv_check_separator(char separator, struct error *err);
