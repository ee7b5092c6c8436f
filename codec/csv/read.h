/* CSV records to rows. */
#pragma once

#include "codec/csv/header.h"
#include "codec/text/records.h"

struct csv_decoder {
    struct text_decoder text;
    struct csv_layout layout; /* until a header says otherwise, the schema's */
    bool lacks_columns;       /* which are optional, and so null */
    bool all_optional;
};

MUST_CHECK bool csv_plan_decoder(struct decoder *decoder, struct error *err);
enum decode_result csv_decode(struct decoder *decoder, struct bytes input, enum input_end end, struct arena *arena,
                              struct row *row, struct error *err);
