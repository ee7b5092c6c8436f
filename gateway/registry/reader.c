#include "gateway/registry/reader.h"

#include "codec/avro/avro.h"
#include "codec/avro/container.h"
#include "gateway/core/loop.h"
#include "gateway/registry/client.h"

#define GUID_HEADER "__value_schema_id"

enum { REMEMBERED_SCHEMAS = 256, GUID_MARK = 1 };

/* An id that the registry lacks may be imported into it later. */
static const int64_t unknown_id_memory = 60 * SECOND;

struct version {
    uint32_t id;
    int64_t expires_at;
    struct decoder *decoder;
    struct schema *row_schema; /* the decoder's, and the metadata */
    char *refusal;             /* why there is no decoder */
    char *reading;             /* for the rejects, if the writer's schema is known but does not fit */
};

struct registry_reader {
    struct source *source;
    const struct kafka_metadata *metadata;
    struct registry *registry;
    struct version versions[REMEMBERED_SCHEMAS]; /* the oldest gives way */
    size_t added;
    const struct version *current; /* or NULL */

    struct batch held; /* its first row is not decoded, and has only the metadata as values */
    bool has_asked;
};

static void clear_version(struct version *version)
{
    decoder_release(version->decoder);
    schema_release(version->row_schema);
    free(version->refusal);
    free(version->reading);
    *version = (struct version){ 0 };
}

static char *reading_with(const char *document)
{
    json_t *header = allocated(json_string(document));
    char *quoted = allocated(json_dumps(header, JSON_ENCODE_ANY));
    char *reading = xformat(",\"format\":\"avro\",\"header\":%s", quoted);
    free(quoted);
    json_decref(header);
    return reading;
}

static void plan_version(struct registry_reader *self, const char *document, struct version *version)
{
    const struct source_config *config = &self->source->job->source;
    struct error err;
    version->decoder = avro_message_decoder_new(document, config->schema, (size_t)config->max_tuple_size, &err);
    if (version->decoder)
        return;
    version->refusal = xformat("schema %u: %s", version->id, err.text);
    version->reading = reading_with(document);
}

static void on_answer(void *context, const struct registry_answer *answer)
{
    struct registry_reader *self = context;
    if (answer->outcome == REGISTRY_FAILED) {
        source_failed(self->source, &answer->err);
        return;
    }
    struct version *version = &self->versions[self->added++ % REMEMBERED_SCHEMAS];
    self->current = NULL;
    clear_version(version);
    version->id = avro_prefix_number(self->held.rows[0].raw.data);
    version->expires_at = answer->outcome == REGISTRY_FOUND ? FOREVER : loop_now() + unknown_id_memory;
    if (answer->outcome == REGISTRY_FOUND)
        plan_version(self, answer->document, version);
    else
        version->refusal = xstrdup(answer->err.text);
    self->has_asked = false;
    source_readable(self->source);
}

struct registry_reader *registry_reader_new(struct source *source, const struct registry_options *options,
                                            const struct kafka_metadata *metadata)
{
    struct registry_reader *self = NEW(struct registry_reader);
    self->source = source;
    self->metadata = metadata;
    self->registry = registry_new(options, on_answer, self);
    return self;
}

void registry_reader_free(struct registry_reader *reader)
{
    if (!reader)
        return;
    registry_free(reader->registry);
    for (size_t i = 0; i < REMEMBERED_SCHEMAS; i++)
        clear_version(&reader->versions[i]);
    batch_free(&reader->held);
    free(reader);
}

void registry_reader_rewind(struct registry_reader *reader)
{
    if (!reader)
        return;
    registry_cancel(reader->registry);
    batch_reset(&reader->held);
    reader->has_asked = false;
    reader->current = NULL;
}

static void refuse(struct row *row, const char *reason, const char *reading, struct arena *arena)
{
    struct fault *fault = arena_alloc(arena, sizeof *fault);
    *fault = (struct fault){ .reason = arena_copy(arena, bytes_of(reason)),
                             .reading = reading ? arena_copy(arena, bytes_of(reading)) : ",\"format\":\"avro\"" };
    row->kind = ROW_BAD;
    row->fault = fault;
}

static void decode(const struct version *version, struct bytes raw, struct arena *arena, struct row *row)
{
    struct error err;
    if (UNLIKELY(!version->decoder))
        refuse(row, version->refusal, version->reading, arena);
    else if (decode_row(version->decoder, raw, INPUT_IS_MESSAGE, arena, row, &err) != DECODE_ROW)
        row_set_bad(row, arena, &err);
}

static void use_version(struct registry_reader *self, const struct version *version, struct batch *batch)
{
    if (version && version->decoder)
        source_use_decoder_within(self->source, batch, version->decoder, version->row_schema);
    else
        batch_set_decoder(batch, NULL);
}

static void decode_held(const struct version *version, size_t added, struct batch *batch)
{
    struct row *row = batch->rows;
    const struct value *metadata = row->values;
    decode(version, row->raw, &batch->arena, row);
    if (!metadata)
        return;
    size_t own = batch->decoder ? batch->decoder->schema->tuple->count : 0;
    memcpy(row_add_values(row, own, added, &batch->arena), metadata, added * sizeof *metadata);
}

static void release_held(struct registry_reader *self, struct batch *batch)
{
    struct batch empty = *batch;
    *batch = self->held;
    self->held = empty;
    batch_reset(&self->held);
    use_version(self, self->current, batch);
    decode_held(self->current, self->metadata->columns.count, batch);
}

/* The result is that of registry_reader_begin. */
static enum read_result turn_to(struct registry_reader *self, uint32_t id, struct error *err)
{
    int64_t now = loop_now();
    for (struct version *version = self->versions; version < self->versions + REMEMBERED_SCHEMAS; version++) {
        if (version->id != id || version->expires_at <= now)
            continue;
        if (version->decoder && !version->row_schema &&
            !(version->row_schema = kafka_metadata_extend(self->metadata, version->decoder->schema, err)))
            return READ_FAILED;
        self->current = version;
        return READ_ROWS;
    }
    if (!self->has_asked)
        registry_find_id(self->registry, id);
    self->has_asked = true;
    return READ_WAIT;
}

enum read_result registry_reader_begin(struct registry_reader *reader, struct batch *batch, struct error *err)
{
    if (!reader->held.count) {
        if (reader->current && reader->current->expires_at <= loop_now())
            reader->current = NULL;
        use_version(reader, reader->current, batch);
        return READ_ROWS;
    }
    enum read_result result = turn_to(reader, avro_prefix_number(reader->held.rows[0].raw.data), err);
    if (result == READ_ROWS)
        release_held(reader, batch);
    return result;
}

/* Why the message names no schema by id, or NULL. */
static const char *framing_fault(const rd_kafka_message_t *message)
{
    const char *value = message->payload;
    struct bytes header;
    if (UNLIKELY(kafka_find_header(message, GUID_HEADER, &header)))
        return "the message names its schema by GUID, in the header " GUID_HEADER
               ", and only an id before the value is read";
    if (LIKELY(message->len >= AVRO_PREFIX_SIZE && value[0] == AVRO_MESSAGE_MARK))
        return NULL;
    if (message->len && value[0] == GUID_MARK)
        return "the magic byte is 1, so the message names its schema by GUID, and only an id after the byte 0 is read";
    return "expected the magic byte 0 and a schema's id of four bytes; the message is not Avro from a registry's "
           "serializer";
}

struct batch *registry_reader_place(struct registry_reader *reader, const rd_kafka_message_t *message,
                                    struct batch *batch)
{
    if (message->len < AVRO_PREFIX_SIZE || !message->payload)
        return batch;
    bool is_current = reader->current && reader->current->id == avro_prefix_number(message->payload);
    return LIKELY(is_current) || framing_fault(message) ? batch : &reader->held;
}

void registry_reader_decode(struct registry_reader *reader, const rd_kafka_message_t *message, struct bytes raw,
                            struct batch *batch, struct row *row)
{
    const char *fault = framing_fault(message);
    if (UNLIKELY(fault))
        refuse(row, fault, NULL, &batch->arena);
    else if (UNLIKELY(batch == &reader->held))
        *row = (struct row){ ROW_DATA };
    else
        decode(reader->current, raw, &batch->arena, row);
}
