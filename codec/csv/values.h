/* A field's text to a value, in the spellings that people and spreadsheets use. */
#pragma once

#include "codec/csv/fields.h"

MUST_CHECK bool csv_read_other_value(struct text_input *input, const struct json_plan *column, struct csv_field field,
                                     char decimal_mark, struct value *out);

/* An empty field is null if the column is optional, unless it is quoted and the column can hold an empty value. */
MUST_CHECK static inline bool csv_read_value(struct text_input *input, const struct json_plan *column,
                                             struct csv_field field, char decimal_mark, struct value *out)
{
    const struct type *type = column->type;
    if (type_is_string(type) && (!type->optional || field.text.size))
        return text_to_scalar(input, column, field.text, out);
    return csv_read_other_value(input, column, field, decimal_mark, out);
}
