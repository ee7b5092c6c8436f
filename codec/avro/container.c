#include "codec/avro/container.h"

#include <inttypes.h>
#include <sys/param.h>
#include <xxhash.h>

#include "codec/avro/binary.h"
#include "codec/avro/blocks.h"
#include "codec/scalar/utf8.h"
#include "codec/stream/queue.h"

#define MAGIC "Obj\1"
#define SCHEMA_KEY "avro.schema"
#define CODEC_KEY "avro.codec"

enum { MAX_HEADER_SIZE = 16 * MIB };

static const char *codec_word(enum avro_codec codec)
{
    return codec == AVRO_UNCOMPRESSED ? "null" : avro_codec_names[codec];
}

static void append_sync(const struct avro_container_writer *writer, struct buffer *out)
{
    XXH128_canonical_t marker;
    XXH128_canonicalFromHash(&marker, XXH3_128bits_withSeed(writer->schema, strlen(writer->schema), writer->codec));
    buffer_append(out, marker.digest, AVRO_SYNC_SIZE);
}

void avro_write_header(const struct avro_container_writer *writer, struct buffer *out)
{
    const char *metadata[] = { SCHEMA_KEY, writer->schema, CODEC_KEY, codec_word(writer->codec) };
    buffer_append_text(out, MAGIC);
    avro_append_long(COUNT_OF(metadata) / 2, out);
    for (size_t i = 0; i < COUNT_OF(metadata); i++)
        avro_append_bytes(bytes_of(metadata[i]), out);
    avro_append_long(0, out);
    append_sync(writer, out);
}

void avro_write_block(struct avro_container_writer *writer, struct bytes datums, size_t count, struct buffer *out)
{
    if (writer->codec != AVRO_UNCOMPRESSED) {
        avro_compress_block(writer->codec, datums, &writer->packed);
        datums = buffer_bytes(&writer->packed);
    }
    avro_append_long((int64_t)count, out);
    avro_append_bytes(datums, out);
    append_sync(writer, out);
}

struct avro_unwrapper {
    struct avro_plan plan; /* zeroed until the header has been read */
    enum avro_codec codec;
    char sync[AVRO_SYNC_SIZE];
    uint64_t offset; /* in the file */
    struct buffer expanded;
    struct byte_queue ready;
    struct arena arena;
};

struct avro_unwrapper *avro_unwrapper_new(void)
{
    return NEW(struct avro_unwrapper);
}

void avro_unwrapper_free(struct avro_unwrapper *unwrapper)
{
    if (!unwrapper)
        return;
    schema_release(unwrapper->plan.schema);
    buffer_free(&unwrapper->expanded);
    buffer_free(&unwrapper->ready.buffer);
    arena_free(&unwrapper->arena);
    free(unwrapper);
}

struct metadata {
    struct bytes schema, codec;
};

static const char *take_metadata(struct avro_input *input, const char *at, struct metadata *metadata)
{
    const struct avro_node *pair[] = { &(struct avro_node){ AVRO_BYTES } };
    const struct avro_node map = { AVRO_MAP, .items = pair, .count = 1 };
    size_t count;
    while ((at = avro_take_count(input, &map, at, &count)) && count) {
        for (struct bytes key, value; count; count--) {
            if (!(at = avro_take_bytes(input, at, &key)) || !(at = avro_take_bytes(input, at, &value)))
                return NULL;
            if (bytes_equal(key, bytes_of(SCHEMA_KEY)))
                metadata->schema = value;
            if (bytes_equal(key, bytes_of(CODEC_KEY)))
                metadata->codec = value;
        }
    }
    return at;
}

static bool adopt_metadata(struct avro_unwrapper *self, const struct metadata *metadata, struct error *err)
{
    self->codec = AVRO_UNCOMPRESSED;
    while (avro_codec_names[self->codec] && !bytes_equal(metadata->codec, bytes_of(codec_word(self->codec))))
        self->codec++;
    if (!avro_codec_names[self->codec])
        return error_set(err, "expected the codec null, deflate, snappy, zstandard or bzip2, found %s",
                         excerpt_of(metadata->codec).text);
    if (!avro_plan_parse(metadata->schema, &self->arena, &self->plan, err))
        return false;
    struct buffer *line = queue_back(&self->ready);
    for (size_t i = 0; i < metadata->schema.size; i++) /* in JSON a line feed is only ever white space */
        buffer_append_byte(line, metadata->schema.data[i] == '\n' ? ' ' : metadata->schema.data[i]);
    buffer_append_byte(line, '\n');
    return true;
}

/* This and read_block move `bytes` on only with STREAM_MORE, and leave the reason for STREAM_HUNGRY in `err`. */
static enum stream_result read_header(struct avro_unwrapper *self, struct bytes *bytes, struct error *err)
{
    if (memcmp(bytes->data, MAGIC, MIN(bytes->size, strlen(MAGIC))) != 0) {
        error_set(err, "expected an Avro container file, which starts with \"Obj\" and the byte 1");
        return STREAM_FAILED;
    }
    struct avro_input input = { bytes->data + bytes->size, err };
    struct metadata metadata = { bytes_of(""), bytes_of(codec_word(AVRO_UNCOMPRESSED)) };
    const char *at = avro_step(&input, bytes->data, strlen(MAGIC));
    if (!at || !(at = take_metadata(&input, at, &metadata)) || !avro_step(&input, at, AVRO_SYNC_SIZE))
        return bytes->size < MAX_HEADER_SIZE ? STREAM_HUNGRY : STREAM_FAILED;
    memcpy(self->sync, at, AVRO_SYNC_SIZE);
    *bytes = bytes_after(*bytes, (size_t)(at - bytes->data) + AVRO_SYNC_SIZE);
    return adopt_metadata(self, &metadata, err) ? STREAM_MORE : STREAM_FAILED;
}

static bool split_rows(const struct avro_node *root, struct bytes datums, int64_t count, struct buffer *out,
                       struct error *err)
{
    if (count < 0 || (uint64_t)count > (root->is_hollow ? AVRO_MAX_HOLLOW : datums.size))
        return error_set(err, "%zu bytes cannot hold %" PRId64 " rows", datums.size, count);
    const char *at = datums.data, *end = datums.data + datums.size;
    for (int64_t row = 1; row <= count; row++) {
        const char *next = avro_skip(&(struct avro_input){ end, err }, root, at);
        if (!next)
            return error_wrap(err, "row %" PRId64, row);
        avro_append_prefix(AVRO_FILE_MARK, (uint32_t)(next - at), out);
        buffer_append(out, at, (size_t)(next - at));
        at = next;
    }
    return at == end || error_set(err, "%td bytes are left after its %" PRId64 " rows", end - at, count);
}

static bool open_block(struct avro_unwrapper *self, struct bytes body, int64_t count, struct error *err)
{
    if (memcmp(body.data + body.size, self->sync, AVRO_SYNC_SIZE) != 0)
        return error_set(err, "it does not end with the file's sync marker");
    if (self->codec != AVRO_UNCOMPRESSED) {
        if (!avro_expand_block(self->codec, body, &self->expanded, err))
            return false;
        body = buffer_bytes(&self->expanded);
    }
    return split_rows(self->plan.root, body, count, queue_back(&self->ready), err);
}

static enum stream_result read_block(struct avro_unwrapper *self, struct bytes *bytes, struct error *err)
{
    struct avro_input input = { bytes->data + bytes->size, err };
    int64_t count, size;
    const char *at = avro_take_long(&input, bytes->data, &count);
    if (!at || !(at = avro_take_long(&input, at, &size)))
        return bytes->size < 2 * AVRO_LONG_MAX_SIZE ? STREAM_HUNGRY : STREAM_FAILED;
    if ((uint64_t)size > AVRO_MAX_BLOCK_SIZE) {
        error_set(err, "expected a size of at most %zuMiB, found %" PRId64, AVRO_MAX_BLOCK_SIZE / MIB, size);
        return STREAM_FAILED;
    }
    if (!avro_step(&input, at, size + AVRO_SYNC_SIZE))
        return STREAM_HUNGRY;
    *bytes = bytes_after(*bytes, (size_t)(at - bytes->data + size) + AVRO_SYNC_SIZE);
    return open_block(self, (struct bytes){ at, (size_t)size }, count, err) ? STREAM_MORE : STREAM_FAILED;
}

static enum stream_result read_part(struct avro_unwrapper *self, struct bytes *input, bool input_ends,
                                    struct error *err)
{
    if (!input->size)
        return input_ends ? STREAM_END : STREAM_HUNGRY;
    struct bytes rest = *input;
    enum stream_result result = self->offset ? read_block(self, &rest, err) : read_header(self, &rest, err);
    if (result == STREAM_MORE) {
        self->offset += input->size - rest.size;
        *input = rest;
    }
    if (result == STREAM_MORE || (result == STREAM_HUNGRY && !input_ends))
        return result;
    if (result == STREAM_HUNGRY)
        error_wrap(err, "the file ends too soon");
    if (self->offset)
        error_wrap(err, "the Avro block at byte %" PRIu64 " of the file", self->offset);
    self->ready.used = self->ready.buffer.size;
    return STREAM_FAILED;
}

enum stream_result avro_unwrap(struct avro_unwrapper *unwrapper, struct bytes *input, bool input_ends,
                               struct buffer *out, struct error *err)
{
    while (!queue_unread(&unwrapper->ready).size) {
        enum stream_result result = read_part(unwrapper, input, input_ends, err);
        if (result != STREAM_MORE)
            return result;
    }
    struct bytes ready = queue_unread(&unwrapper->ready);
    size_t size = MIN(ready.size, PACKING_STEP);
    buffer_append(out, ready.data, size);
    unwrapper->ready.used += size;
    return STREAM_MORE;
}
