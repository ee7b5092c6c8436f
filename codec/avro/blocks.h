/* The compression of one block of a container file. */
#pragma once

#include "codec/avro/options.h"
#include "codec/base/buffer.h"
#include "codec/base/error.h"

enum { AVRO_MAX_BLOCK_SIZE = 128 * MIB };

/* Both replace what `out` holds. The codec is not AVRO_UNCOMPRESSED. */
void avro_compress_block(enum avro_codec codec, struct bytes plain, struct buffer *out);
MUST_CHECK bool avro_expand_block(enum avro_codec codec, struct bytes packed, struct buffer *out, struct error *err);
