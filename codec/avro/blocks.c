#include "codec/avro/blocks.h"

#include <assert.h>
#include <endian.h>
#include <snappy-c.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "codec/stream/compression.h"

enum { STEP = 256 * KIB, RAW_DEFLATE = -MAX_WBITS, DEFLATE_MEMORY_LEVEL = 8 };

static uint32_t snappy_checksum(struct bytes plain)
{
    return htobe32((uint32_t)crc32_z(0, (const Bytef *)plain.data, plain.size));
}

static void compress_deflate(struct bytes plain, struct buffer *out)
{
    z_stream stream = { .next_in = (const Bytef *)plain.data, .avail_in = (uInt)plain.size };
    int result =
        deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, RAW_DEFLATE, DEFLATE_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    assert(result == Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, plain.size);
    stream.next_out = (Bytef *)buffer_reserve(out, stream.avail_out);
    result = deflate(&stream, Z_FINISH);
    assert(result == Z_STREAM_END);
    out->size = stream.total_out;
    deflateEnd(&stream);
}

static void compress_snappy(struct bytes plain, struct buffer *out)
{
    size_t size = snappy_max_compressed_length(plain.size);
    snappy_status status = snappy_compress(plain.data, plain.size, buffer_reserve(out, size), &size);
    assert(status == SNAPPY_OK);
    out->size = size;
    buffer_append(out, &(uint32_t){ snappy_checksum(plain) }, sizeof(uint32_t));
}

static void compress_zstandard(struct bytes plain, struct buffer *out)
{
    size_t room = ZSTD_compressBound(plain.size);
    size_t size = ZSTD_compress(buffer_reserve(out, room), room, plain.data, plain.size, ZSTD_CLEVEL_DEFAULT);
    assert(!ZSTD_isError(size));
    out->size = size;
}

static void compress_bzip2(struct bytes plain, struct buffer *out)
{
    struct compressor *compressor = compressor_new(COMPRESSION_BZIP2);
    compressor_write(compressor, plain, COMPRESS_END_MEMBER, out);
    compressor_free(compressor);
}

/* Each of these stops once it is past AVRO_MAX_BLOCK_SIZE. */

static bool expand_deflate(struct bytes packed, struct buffer *out)
{
    z_stream stream = { .next_in = (const Bytef *)packed.data, .avail_in = (uInt)packed.size };
    int result = inflateInit2(&stream, RAW_DEFLATE);
    while (result == Z_OK && out->size <= AVRO_MAX_BLOCK_SIZE) {
        stream.next_out = (Bytef *)buffer_reserve(out, STEP);
        stream.avail_out = STEP;
        result = inflate(&stream, Z_NO_FLUSH);
        out->size = stream.total_out;
    }
    inflateEnd(&stream);
    return result == Z_STREAM_END;
}

static bool expand_snappy(struct bytes packed, struct buffer *out)
{
    size_t body = packed.size - sizeof(uint32_t), size;
    if (packed.size < sizeof(uint32_t) || snappy_uncompressed_length(packed.data, body, &size) != SNAPPY_OK ||
        size > AVRO_MAX_BLOCK_SIZE ||
        snappy_uncompress(packed.data, body, buffer_reserve(out, size), &size) != SNAPPY_OK)
        return false;
    out->size = size;
    return memcmp(packed.data + body, &(uint32_t){ snappy_checksum(buffer_bytes(out)) }, sizeof(uint32_t)) == 0;
}

static bool expand_zstandard(struct bytes packed, struct buffer *out)
{
    ZSTD_DCtx *context = allocated(ZSTD_createDCtx());
    ZSTD_inBuffer input = { packed.data, packed.size };
    size_t owed;
    bool has_more;
    do {
        ZSTD_outBuffer output = { buffer_reserve(out, STEP), STEP };
        owed = ZSTD_decompressStream(context, &output, &input);
        out->size += output.pos;
        has_more = input.pos < input.size || (owed && output.pos == STEP);
    } while (has_more && !ZSTD_isError(owed) && out->size <= AVRO_MAX_BLOCK_SIZE);
    ZSTD_freeDCtx(context);
    return owed == 0;
}

static bool expand_bzip2(struct bytes packed, struct buffer *out)
{
    struct decompressor *decompressor = decompressor_new(COMPRESSION_BZIP2);
    struct error ignored;
    size_t before;
    bool ok;
    do {
        before = out->size;
        ok = decompress(decompressor, &packed, STEP, out, &ignored);
    } while (ok && out->size > before && out->size <= AVRO_MAX_BLOCK_SIZE);
    ok = ok && decompressor_check_end(decompressor, &ignored);
    decompressor_free(decompressor);
    return ok;
}

static const struct {
    void (*compress)(struct bytes plain, struct buffer *out);
    bool (*expand)(struct bytes packed, struct buffer *out);
} codecs[] = {
    [AVRO_DEFLATE] = { compress_deflate, expand_deflate },
    [AVRO_SNAPPY] = { compress_snappy, expand_snappy },
    [AVRO_ZSTANDARD] = { compress_zstandard, expand_zstandard },
    [AVRO_BZIP2] = { compress_bzip2, expand_bzip2 },
};

const char *const avro_codec_names[] = { "none", "deflate", "snappy", "zstandard", "bzip2", NULL };

void avro_compress_block(enum avro_codec codec, struct bytes plain, struct buffer *out)
{
    out->size = 0;
    codecs[codec].compress(plain, out);
}

bool avro_expand_block(enum avro_codec codec, struct bytes packed, struct buffer *out, struct error *err)
{
    out->size = 0;
    return (codecs[codec].expand(packed, out) && out->size <= AVRO_MAX_BLOCK_SIZE) ||
           error_set(err, "its %s data is damaged, or expands past %zuMiB", avro_codec_names[codec],
                     AVRO_MAX_BLOCK_SIZE / MIB);
}
