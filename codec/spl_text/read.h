/* Records of spl_csv and spl_txt to rows. */
#pragma once

#include "codec/spl_text/syntax.h"
#include "codec/text/records.h"

struct spl_decoder {
    struct text_decoder text;
    struct spl_syntax syntax;
    bool blank_is_data; /* the only column can be written as nothing */
    bool starts_raw;    /* with an unquoted string, so that blanks and # are data */
};

MUST_CHECK bool spl_plan_decoder(struct decoder *decoder, struct error *err);
