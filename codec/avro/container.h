/* Avro's container files. Reading one is a stage of unpacking, so that each row has a place of its own from which to
 * resume. It gives what the format's decoder reads: the schema as one line, then each datum behind a prefix. */
#pragma once

#include <endian.h>

#include "codec/avro/options.h"
#include "codec/stream/packing.h"

/* A prefix is a mark and a big-endian number: in a message the schema's id, and from a file the datum's size. */
enum { AVRO_PREFIX_SIZE = 5, AVRO_MESSAGE_MARK = 0, AVRO_FILE_MARK = 0xff };

enum { AVRO_SYNC_SIZE = 16 };

static inline uint32_t avro_prefix_number(const char *prefix)
{
    uint32_t number;
    memcpy(&number, prefix + 1, sizeof number);
    return be32toh(number);
}

static inline void avro_append_prefix(int mark, uint32_t number, struct buffer *out)
{
    char *at = buffer_reserve(out, AVRO_PREFIX_SIZE);
    *at = (char)mark;
    memcpy(at + 1, &(uint32_t){ htobe32(number) }, sizeof number);
    out->size += AVRO_PREFIX_SIZE;
}

/* Set the first two members, and zero the rest. Equal schemas and codecs give equal headers, so that the blocks of any
 * run fit the file of any other. */
struct avro_container_writer {
    const char *schema;
    enum avro_codec codec;
    struct buffer packed; /* the owner frees it */
};

void avro_write_header(const struct avro_container_writer *writer, struct buffer *out);
void avro_write_block(struct avro_container_writer *writer, struct bytes datums, size_t count, struct buffer *out);

struct avro_unwrapper *avro_unwrapper_new(void);
void avro_unwrapper_free(struct avro_unwrapper *unwrapper); /* accepts NULL */

/* As unpacker_read, and moves `input` on. A block gives no row until all of it has been checked, and
 * a failure comes again at each later call. */
MUST_CHECK enum stream_result avro_unwrap(struct avro_unwrapper *unwrapper, struct bytes *input, bool input_ends,
                                          struct buffer *out, struct error *err);
