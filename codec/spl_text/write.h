/* Rows to records of spl_csv and spl_txt. */
#pragma once

#include "codec/spl_text/syntax.h"

struct spl_encoder {
    struct encoder base;
    struct spl_syntax syntax;
};

MUST_CHECK bool spl_plan_encoder(struct encoder *encoder, struct error *err);
MUST_CHECK bool spl_encode(struct encoder *encoder, const struct value *values, struct buffer *out, struct error *err);
void spl_encode_punctuation(struct encoder *encoder, enum row_kind kind, struct buffer *out);
