/* Finds the header among the first lines of a CSV file, and the separator from the header. */
#pragma once

#include "codec/format.h"

/* Which field holds which column. */
struct csv_layout {
    char separator;
    size_t width;       /* of the header, without empty fields at its end */
    const int *columns; /* for each field, the schema's column or -1 */
    bool is_padded;     /* the header has a space after each separator, so spaces before a field are not data */
};

/* The header is the first line that names a column, and every column that is not optional. `*size` is that of the text
 * up to its end, and the layout lives in the decoder's plan. DECODE_CORRUPT says that there is none. */
MUST_CHECK enum decode_result csv_find_header(struct decoder *decoder, struct bytes input, enum input_end end,
                                              struct csv_layout *layout, size_t *size, struct error *err);

/* A schema of strings, named by what looks like the header in the start of a file. Sets `*separator` if it is 0. */
MUST_CHECK struct schema *csv_schema_from_header(struct bytes start, char *separator, struct error *err);
