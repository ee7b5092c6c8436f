/* gzip, zlib and bzip2, a step at a time. A member is one whole compressed stream; members may follow each other. */
#pragma once

#include "codec/base/buffer.h"
#include "codec/base/error.h"

enum compression { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZLIB, COMPRESSION_BZIP2 };

/* In the enum's order, then NULL. */
extern const char *const compression_names[];

enum { COMPRESSION_SIGNATURE_SIZE = 10 };

/* Knows gzip and bzip2 by their first bytes. zlib's are too few to tell from text. */
enum compression compression_detect(struct bytes start);

struct decompressor *decompressor_new(enum compression compression);
void decompressor_free(struct decompressor *decompressor); /* accepts NULL */

/* Moves `input` on, and appends at most `limit` bytes: also those that came before a fault. */
MUST_CHECK bool decompress(struct decompressor *decompressor, struct bytes *input, size_t limit, struct buffer *out,
                           struct error *err);

/* Fails if the input has stopped inside a member. */
MUST_CHECK bool decompressor_check_end(const struct decompressor *decompressor, struct error *err);

enum compress_action {
    COMPRESS_CONTINUE,
    COMPRESS_FLUSH, /* a reader can expand all the input so far; bzip2 has to end its member for that */
    COMPRESS_END_MEMBER,
};

struct compressor *compressor_new(enum compression compression);
void compressor_free(struct compressor *compressor); /* accepts NULL */

/* Begins a member where it has to. An empty member is written only as the first. */
void compressor_write(struct compressor *compressor, struct bytes input, enum compress_action action,
                      struct buffer *out);
