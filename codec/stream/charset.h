/* Text between UTF-8 and any other encoding that iconv knows. */
#pragma once

#include "codec/base/buffer.h"
#include "codec/base/error.h"

/* Whether the name, which may be NULL, calls for no conversion. */
bool charset_is_utf8(const char *name);

/* The encoding whose byte-order mark the bytes start with, if that is UTF-16 or UTF-32; else NULL. */
const char *charset_detect(struct bytes start);

/* A charset serves one stream in one direction. */
MUST_CHECK struct charset *charset_new(const char *name, struct error *err);
void charset_free(struct charset *charset); /* accepts NULL */

const char *charset_name(const struct charset *charset);

/* What a text in this encoding starts with; often nothing. */
struct bytes charset_byte_order_mark(const struct charset *charset);

/* Moves `input` on and appends UTF-8, stopping at an unfinished character unless `is_last`. At bytes that are no
 * character it steps over them, appends U+FFFD and returns false; it can then be called again. */
MUST_CHECK bool charset_decode(struct charset *charset, struct bytes *input, bool is_last, struct buffer *out);

/* Appends the whole of `text` with no byte-order mark, or nothing if that would not read back the same. */
MUST_CHECK bool charset_encode(struct charset *charset, struct bytes text, struct buffer *out, struct error *err);
