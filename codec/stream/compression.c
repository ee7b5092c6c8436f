#include "codec/stream/compression.h"

#define ZLIB_CONST
#include <assert.h>
#include <bzlib.h>
#include <zlib.h>

enum { GZIP_WRAPPER = 16, ZLIB_MEMORY_LEVEL = 8, BZIP2_BLOCK_100K = 9, OUTPUT_STEP = 32 * KIB };

const char *const compression_names[] = { "none", "gzip", "zlib", "bzip2", NULL };

struct member {
    enum compression compression;
    bool is_open;
    union {
        z_stream zlib;
        bz_stream bzip2;
    };
};

struct decompressor {
    struct member member;
};

struct compressor {
    struct member member;
    bool has_written;
    bool is_flushed;
};

enum compression compression_detect(struct bytes start)
{
    if (start.size >= 3 && memcmp(start.data, "\x1f\x8b\x08", 3) == 0)
        return COMPRESSION_GZIP;
    bool is_bzip2 = start.size >= COMPRESSION_SIGNATURE_SIZE && memcmp(start.data, "BZh", 3) == 0 &&
                    start.data[3] >= '1' && start.data[3] <= '9' &&
                    (memcmp(start.data + 4, "1AY&SY", 6) == 0 || memcmp(start.data + 4, "\x17rE8P\x90", 6) == 0);
    return is_bzip2 ? COMPRESSION_BZIP2 : COMPRESSION_NONE;
}

static int window_bits(const struct member *member)
{
    return MAX_WBITS + (member->compression == COMPRESSION_GZIP ? GZIP_WRAPPER : 0);
}

/* Both libraries fail to start only for want of memory. */
static void mark_open(struct member *member, bool has_started)
{
    struct member *started = allocated(has_started ? member : NULL);
    started->is_open = true;
}

/* Runs one call of either library, which returns its status, and moves `input` and `out` on by what it did. */
static int step(struct member *member, int (*zlib)(z_stream *, int), int (*bzip2)(bz_stream *, int), int action,
                struct bytes *input, size_t room, struct buffer *out)
{
    unsigned offered = input->size < MIB ? (unsigned)input->size : MIB, unread, unfilled;
    char *to = buffer_reserve(out, room);
    int status;
    if (member->compression == COMPRESSION_BZIP2) {
        bz_stream *stream = &member->bzip2;
        stream->next_in = (char *)input->data, stream->avail_in = offered;
        stream->next_out = to, stream->avail_out = (unsigned)room;
        status = bzip2(stream, action);
        unread = stream->avail_in, unfilled = stream->avail_out;
    } else {
        z_stream *stream = &member->zlib;
        stream->next_in = (const Bytef *)input->data, stream->avail_in = offered;
        stream->next_out = (Bytef *)to, stream->avail_out = (unsigned)room;
        status = zlib(stream, action);
        unread = stream->avail_in, unfilled = stream->avail_out;
    }
    *input = bytes_after(*input, offered - unread);
    out->size += room - unfilled;
    return status;
}

static bool ends_member(const struct member *member, int status)
{
    return status == (member->compression == COMPRESSION_BZIP2 ? BZ_STREAM_END : Z_STREAM_END);
}

struct decompressor *decompressor_new(enum compression compression)
{
    struct decompressor *decompressor = NEW(struct decompressor);
    decompressor->member.compression = compression;
    return decompressor;
}

static void begin_reading(struct member *member)
{
    *member = (struct member){ member->compression };
    mark_open(member, member->compression == COMPRESSION_BZIP2
                          ? BZ2_bzDecompressInit(&member->bzip2, 0, 0) == BZ_OK
                          : inflateInit2(&member->zlib, window_bits(member)) == Z_OK);
}

static void end_reading(struct member *member)
{
    if (member->compression == COMPRESSION_BZIP2)
        BZ2_bzDecompressEnd(&member->bzip2);
    else
        inflateEnd(&member->zlib);
    member->is_open = false;
}

void decompressor_free(struct decompressor *decompressor)
{
    if (decompressor && decompressor->member.is_open)
        end_reading(&decompressor->member);
    free(decompressor);
}

static int bzip2_expand(bz_stream *stream, int action)
{
    return BZ2_bzDecompress(stream);
}

/* What is wrong, or NULL. */
static const char *fault_of(const struct member *member, int status)
{
    if (member->compression == COMPRESSION_BZIP2)
        return status == BZ_OK ? NULL : status == BZ_DATA_ERROR_MAGIC ? "incorrect header" : "incorrect data check";
    if (status == Z_OK || status == Z_BUF_ERROR)
        return NULL;
    return member->zlib.msg ? member->zlib.msg : zError(status);
}

bool decompress(struct decompressor *decompressor, struct bytes *input, size_t limit, struct buffer *out,
                struct error *err)
{
    struct member *member = &decompressor->member;
    for (size_t full = out->size + limit; out->size < full && (member->is_open || input->size);) {
        if (!member->is_open)
            begin_reading(member);
        int status = step(member, inflate, bzip2_expand, Z_NO_FLUSH, input, full - out->size, out);
        if (ends_member(member, status))
            end_reading(member);
        else if (fault_of(member, status))
            return error_set(err, "the data is corrupt, or its compression is not %s: %s",
                             compression_names[member->compression], fault_of(member, status));
        else if (!input->size)
            break;
    }
    return true;
}

bool decompressor_check_end(const struct decompressor *decompressor, struct error *err)
{
    return !decompressor->member.is_open ||
           error_set(err, "the %s data is cut short", compression_names[decompressor->member.compression]);
}

struct compressor *compressor_new(enum compression compression)
{
    struct compressor *compressor = NEW(struct compressor);
    compressor->member.compression = compression;
    return compressor;
}

static void begin_writing(struct member *member)
{
    *member = (struct member){ member->compression };
    mark_open(member, member->compression == COMPRESSION_BZIP2
                          ? BZ2_bzCompressInit(&member->bzip2, BZIP2_BLOCK_100K, 0, 0) == BZ_OK
                          : deflateInit2(&member->zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window_bits(member),
                                         ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK);
}

static void end_writing(struct member *member)
{
    if (member->compression == COMPRESSION_BZIP2)
        BZ2_bzCompressEnd(&member->bzip2);
    else
        deflateEnd(&member->zlib);
    member->is_open = false;
}

void compressor_free(struct compressor *compressor)
{
    if (compressor && compressor->member.is_open)
        end_writing(&compressor->member);
    free(compressor);
}

static void drain(struct member *member, enum compress_action action, struct buffer *out)
{
    int code = member->compression == COMPRESSION_BZIP2 ? BZ_FINISH
               : action == COMPRESS_FLUSH               ? Z_SYNC_FLUSH
                                                        : Z_FINISH;
    int status;
    size_t before;
    do {
        before = out->size;
        status = step(member, deflate, BZ2_bzCompress, code, &(struct bytes){ "", 0 }, OUTPUT_STEP, out);
    } while (!ends_member(member, status) && out->size - before == OUTPUT_STEP);
    if (ends_member(member, status))
        end_writing(member);
}

void compressor_write(struct compressor *compressor, struct bytes input, enum compress_action action,
                      struct buffer *out)
{
    static_assert(Z_NO_FLUSH == BZ_RUN, "one code tells both libraries to go on");
    struct member *member = &compressor->member;
    if (!member->is_open && !input.size && (compressor->has_written || action != COMPRESS_END_MEMBER))
        return;
    if (!member->is_open)
        begin_writing(member);
    compressor->has_written = true;
    compressor->is_flushed &= !input.size;
    while (input.size)
        step(member, deflate, BZ2_bzCompress, Z_NO_FLUSH, &input, OUTPUT_STEP, out);
    if (action == COMPRESS_END_MEMBER || (action == COMPRESS_FLUSH && !compressor->is_flushed)) {
        drain(member, action, out);
        compressor->is_flushed = true;
    }
}
