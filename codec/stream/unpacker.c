#include "codec/avro/container.h"
#include "codec/stream/charset.h"
#include "codec/stream/packing.h"
#include "codec/stream/queue.h"

enum { LONGEST_MARK = 4, REPLACEMENT_SIZE = 3 };

struct unpacker {
    bool detect_compression, detect_encoding;
    struct decompressor *decompressor;
    struct charset *charset;
    struct avro_unwrapper *avro;

    struct byte_queue packed;
    struct byte_queue encoded;
    struct byte_queue flaws; /* the plain offsets of bytes that were no character, each a uint64_t */
    uint64_t plain_size;

    bool input_ended;
    enum stream_result expansion; /* STREAM_END and STREAM_FAILED are for good */
    struct error fault;
};

struct unpacker *unpacker_new(const struct packing *packing, struct error *err)
{
    struct charset *charset = NULL;
    if (!charset_is_utf8(packing->encoding) && !(charset = charset_new(packing->encoding, err)))
        return NULL;
    struct unpacker *unpacker = NEW(struct unpacker);
    unpacker->detect_compression = packing->detect_compression && !packing->compression;
    unpacker->detect_encoding = packing->detect_encoding && !packing->encoding;
    unpacker->decompressor = packing->compression ? decompressor_new(packing->compression) : NULL;
    unpacker->charset = charset;
    unpacker->avro = packing->is_avro_container ? avro_unwrapper_new() : NULL;
    return unpacker;
}

void unpacker_free(struct unpacker *unpacker)
{
    if (!unpacker)
        return;
    decompressor_free(unpacker->decompressor);
    charset_free(unpacker->charset);
    avro_unwrapper_free(unpacker->avro);
    buffer_free(&unpacker->packed.buffer);
    buffer_free(&unpacker->encoded.buffer);
    buffer_free(&unpacker->flaws.buffer);
    free(unpacker);
}

struct buffer *unpacker_inbox(struct unpacker *unpacker)
{
    return queue_back(&unpacker->packed);
}

void unpacker_end_input(struct unpacker *unpacker)
{
    unpacker->input_ended = true;
}

bool unpacker_is_idle(const struct unpacker *unpacker)
{
    return !unpacker->detect_compression && !unpacker->detect_encoding && !unpacker->decompressor &&
           !unpacker->charset && !unpacker->avro && !queue_unread(&unpacker->packed).size;
}

/* No signature has a line feed that early, so a short first line need not wait for more. */
static bool settle_compression(struct unpacker *unpacker)
{
    struct bytes start = queue_unread(&unpacker->packed);
    if (start.size < COMPRESSION_SIGNATURE_SIZE && !unpacker->input_ended && !memchr(start.data, '\n', start.size))
        return false;
    enum compression found = compression_detect(start);
    unpacker->decompressor = found ? decompressor_new(found) : NULL;
    unpacker->detect_compression = false;
    return true;
}

static void expand_step(struct unpacker *unpacker, struct buffer *out)
{
    struct bytes input = queue_unread(&unpacker->packed), rest = input;
    size_t before = out->size;
    bool is_sound = true;
    if (unpacker->decompressor) {
        is_sound = decompress(unpacker->decompressor, &rest, PACKING_STEP, out, &unpacker->fault);
    } else {
        rest = bytes_after(input, input.size < PACKING_STEP ? input.size : PACKING_STEP);
        buffer_append(out, input.data, input.size - rest.size);
    }
    unpacker->packed.used += input.size - rest.size;
    if (!is_sound)
        unpacker->expansion = STREAM_FAILED;
    else if (out->size == before && unpacker->input_ended)
        unpacker->expansion =
            !unpacker->decompressor || decompressor_check_end(unpacker->decompressor, &unpacker->fault) ? STREAM_END
                                                                                                        : STREAM_FAILED;
}

static enum stream_result expand(struct unpacker *unpacker, struct buffer *out)
{
    if (unpacker->detect_compression && !settle_compression(unpacker))
        return STREAM_HUNGRY;
    size_t before = out->size;
    if (unpacker->expansion == STREAM_MORE)
        expand_step(unpacker, out);
    return out->size > before ? STREAM_MORE : unpacker->expansion == STREAM_MORE ? STREAM_HUNGRY : unpacker->expansion;
}

static bool settle_encoding(struct unpacker *unpacker, bool is_last)
{
    struct bytes start = queue_unread(&unpacker->encoded);
    if (start.size < LONGEST_MARK && !is_last && !memchr(start.data, '\n', start.size))
        return false;
    const char *found = charset_detect(start);
    struct error unknown;
    unpacker->charset = found ? charset_new(found, &unknown) : NULL;
    unpacker->detect_encoding = false;
    return true;
}

static void decode_text(struct unpacker *unpacker, bool is_last, struct buffer *out)
{
    struct bytes input = queue_unread(&unpacker->encoded), rest = input;
    size_t before = out->size;
    if (!unpacker->charset) {
        buffer_append(out, input.data, input.size);
        rest.size = 0;
    }
    while (unpacker->charset && !charset_decode(unpacker->charset, &rest, is_last, out)) {
        uint64_t offset = unpacker->plain_size + (out->size - before) - REPLACEMENT_SIZE;
        buffer_append(queue_back(&unpacker->flaws), &offset, sizeof offset);
    }
    unpacker->encoded.used += input.size - rest.size;
    unpacker->plain_size += out->size - before;
}

static enum stream_result expand_and_decode(struct unpacker *unpacker, struct buffer *out)
{
    size_t before = out->size;
    enum stream_result result;
    do {
        result = expand(unpacker, queue_back(&unpacker->encoded));
        if (!unpacker->detect_encoding || settle_encoding(unpacker, result >= STREAM_END))
            decode_text(unpacker, result == STREAM_END, out);
    } while (result == STREAM_MORE && out->size == before);
    return out->size > before ? STREAM_MORE : result;
}

static enum stream_result expand_and_unwrap(struct unpacker *unpacker, struct buffer *out)
{
    for (enum stream_result expansion = STREAM_MORE;; expansion = expand(unpacker, queue_back(&unpacker->encoded))) {
        struct bytes input = queue_unread(&unpacker->encoded), rest = input;
        struct error fault;
        enum stream_result result = avro_unwrap(unpacker->avro, &rest, expansion == STREAM_END, out, &fault);
        unpacker->encoded.used += input.size - rest.size;
        if (result == STREAM_FAILED)
            unpacker->fault = fault;
        if (result != STREAM_HUNGRY || expansion != STREAM_MORE)
            return result == STREAM_HUNGRY ? expansion : result;
    }
}

enum stream_result unpacker_read(struct unpacker *unpacker, struct buffer *out, struct error *err)
{
    enum stream_result result = unpacker->avro                                   ? expand_and_unwrap(unpacker, out)
                                : unpacker->charset || unpacker->detect_encoding ? expand_and_decode(unpacker, out)
                                                                                 : expand(unpacker, out);
    if (result == STREAM_FAILED)
        *err = unpacker->fault;
    return result;
}

bool unpacker_check_text(struct unpacker *unpacker, uint64_t end, struct error *err)
{
    size_t before = unpacker->flaws.used;
    for (uint64_t offset; unpacker->flaws.used < unpacker->flaws.buffer.size; unpacker->flaws.used += sizeof offset) {
        memcpy(&offset, queue_unread(&unpacker->flaws).data, sizeof offset);
        if (offset >= end)
            break;
    }
    return unpacker->flaws.used == before ||
           error_set(err, "found bytes that are no character in the encoding %s", charset_name(unpacker->charset));
}
