/* Packing is what lies between a format's plain bytes and a stream: a character encoding, then compression. */
#pragma once

#include "codec/format.h"
#include "codec/stream/compression.h"

/* Zero is no packing. */
struct packing {
    enum compression compression;
    const char *encoding; /* an iconv name; NULL is UTF-8 */

    /* For reading, where the above are unset: go by the first bytes. They tell gzip and bzip2, and UTF-16 and UTF-32
     * with a byte-order mark. Nothing is read until there are enough of them, so this does not suit a live link. */
    bool detect_compression;
    bool detect_encoding;

    bool is_avro_container; /* for reading: the plain bytes are those that avro/container.h describes */
};

/* Fails on an unknown encoding, or any for a format that is not text. */
MUST_CHECK bool packing_check(const struct packing *packing, const struct format *format, struct error *err);

/* The size of one step of unpacking, and of what a packer gathers before it compresses. */
enum { PACKING_STEP = 64 * KIB };

/* Unpacking: packed bytes in, plain bytes out. For rows, see row_reader.h. */

enum stream_result {
    STREAM_MORE,   /* something was read: call again */
    STREAM_HUNGRY, /* nothing more comes of the input so far */
    STREAM_END,    /* the input has ended, and all of it has been read */
    STREAM_FAILED, /* the rest of the stream is lost, and `err` says why; all before the fault has been read */
};

MUST_CHECK struct unpacker *unpacker_new(const struct packing *packing, struct error *err);
void unpacker_free(struct unpacker *unpacker); /* accepts NULL */

/* The buffer to which the caller appends the next packed bytes, in chunks of any size. Ask again for each. */
struct buffer *unpacker_inbox(struct unpacker *unpacker);
void unpacker_end_input(struct unpacker *unpacker);

/* Appends plain bytes: one step's worth at most, however far the input expands. Only STREAM_MORE appends any. */
MUST_CHECK enum stream_result unpacker_read(struct unpacker *unpacker, struct buffer *out, struct error *err);

/* Whether it is known to only copy, and holds nothing, so that the caller may bypass it. */
bool unpacker_is_idle(const struct unpacker *unpacker);

/* Bytes that are no character of the encoding are read as U+FFFD. This fails if that has happened before the plain
 * offset `end`, and forgets those places. A caller that sets an encoding has to ask. */
bool unpacker_check_text(struct unpacker *unpacker, uint64_t end, struct error *err);

/* Packing: whole records in, packed bytes appended to `out`. For rows, see row_writer.h. */

MUST_CHECK struct packer *packer_new(const struct packing *packing, struct error *err);
void packer_free(struct packer *packer); /* accepts NULL */

/* Whether it would only copy. */
bool packer_is_idle(const struct packer *packer);

/* Fails, with no effect on the stream, only if the encoding lacks a character. */
MUST_CHECK bool packer_write(struct packer *packer, struct bytes record, struct buffer *out, struct error *err);

/* After this a reader can unpack every record so far. */
void packer_flush(struct packer *packer, struct buffer *out);

/* After this the stream is whole and may end. More records begin a new member, which few readers of zlib take. */
void packer_end_member(struct packer *packer, struct buffer *out);
