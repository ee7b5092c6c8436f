/* The avro format. A decoder's header is the writer's schema; container.h says what follows it. */
#include "codec/avro/avro.h"

#include "codec/avro/blocks.h"
#include "codec/avro/container.h"
#include "codec/avro/datum.h"
#include "codec/reconcile.h"

const char *const avro_time_unit_names[] = { "nanos", "micros", "millis", NULL };

struct avro_decoder {
    struct decoder base;
    struct avro_plan plan;
    struct reconciler *reconciler; /* NULL if the writer's rows are the decoder's */
};

struct avro_encoder {
    struct encoder base;
    struct avro_plan plan;
    struct reconciler *reconciler; /* likewise */
    struct arena converted;
    struct avro_container_writer container;
};

/* Fails if a column that cannot be null has nothing to fill it. `owner` is whose columns `to` has. */
static bool reconcile(struct schema *from, struct schema *to, const char *owner, struct reconciler **out,
                      struct error *err)
{
    if (schema_equal(from, to))
        return true;
    if (!(*out = reconciler_new(from, to, NULL, NULL, err)))
        return error_wrap(err, "column %s", err->column);
    for (uint32_t i = 0; i < to->tuple->count; i++)
        if ((*out)->source[i] < 0 && !to->tuple->fields[i].type->optional)
            return error_set(err, "%s has %s, which is not optional, and the rows are %s", owner,
                             to->tuple->fields[i].name, from->text);
    return true;
}

static bool plan_decoder(struct decoder *decoder, struct error *err)
{
    decoder->awaits_header = true;
    return !decoder->options.no_header || error_set(err, "Avro cannot be read without a header: the writer's schema");
}

static void free_decoder(struct decoder *decoder)
{
    struct avro_decoder *self = CONTAINER_OF(decoder, struct avro_decoder, base);
    schema_release(self->plan.schema);
    reconciler_free(self->reconciler);
}

static bool adopt_schema(struct avro_decoder *self, struct bytes document, struct error *err)
{
    struct decoder *decoder = &self->base;
    schema_release(self->plan.schema);
    reconciler_free(self->reconciler);
    self->reconciler = NULL;
    if (!avro_plan_parse(document, &decoder->plan, &self->plan, err))
        return false;
    if (!decoder->schema)
        decoder->schema = schema_retain(self->plan.schema);
    decoder->awaits_header = !reconcile(self->plan.schema, decoder->schema, "the given schema", &self->reconciler, err);
    return !decoder->awaits_header;
}

static enum decode_result decode_header(struct avro_decoder *self, struct bytes input, enum input_end end,
                                        struct row *row, struct error *err)
{
    const char *line_end = memchr(input.data, '\n', input.size);
    if (!line_end && end == INPUT_CONTINUES)
        return DECODE_SHORT;
    row->kind = ROW_SKIPPED;
    row->raw = (struct bytes){ input.data, line_end ? (size_t)(line_end + 1 - input.data) : input.size };
    return adopt_schema(self, row->raw, err) ? DECODE_ROW : DECODE_CORRUPT;
}

struct schema *avro_schema_from_header(struct bytes start, struct error *err)
{
    const char *line_end = memchr(start.data, '\n', start.size);
    struct avro_plan plan = { 0 };
    struct arena arena = { 0 };
    bool ok = line_end
                  ? avro_plan_parse((struct bytes){ start.data, (size_t)(line_end - start.data) }, &arena, &plan, err)
                  : error_set(err, "expected an Avro container file, found no bytes");
    arena_free(&arena);
    return ok ? plan.schema : NULL;
}

/* Confluent's serializers leave out the size of a message that is just bytes. */
static const struct value *read_bare_bytes(struct bytes datum, struct arena *arena)
{
    struct value *value = arena_alloc(arena, sizeof *value);
    *value = value_of_bytes(datum);
    return value;
}

static const struct value *read_record(struct avro_decoder *self, struct bytes record, struct arena *arena,
                                       struct error *err)
{
    size_t limit = self->base.options.max_tuple_size;
    uint8_t mark = record.size < AVRO_PREFIX_SIZE ? 1 : (uint8_t)record.data[0];
    if (UNLIKELY(mark != AVRO_MESSAGE_MARK && mark != AVRO_FILE_MARK)) {
        error_set(err, "expected the byte 0 and a schema's id before the Avro data");
        return NULL;
    }
    struct bytes datum = bytes_after(record, AVRO_PREFIX_SIZE);
    if (UNLIKELY(datum.size > limit)) {
        error_set(err, "the row has %zu bytes, and max_tuple_size is %zu", datum.size, limit);
        return NULL;
    }
    const bool *wanted = self->reconciler ? self->reconciler->wanted : self->base.wanted;
    const struct value *values = UNLIKELY(self->plan.is_bare_bytes) && mark == AVRO_MESSAGE_MARK
                                     ? read_bare_bytes(datum, arena)
                                     : avro_read_datum(self->plan.root, datum, wanted, limit, arena, err);
    return values && self->reconciler ? reconcile_row(self->reconciler, values, arena, err) : values;
}

static enum decode_result decode(struct decoder *decoder, struct bytes input, enum input_end end, struct arena *arena,
                                 struct row *row, struct error *err)
{
    struct avro_decoder *self = CONTAINER_OF(decoder, struct avro_decoder, base);
    if (UNLIKELY(decoder->awaits_header))
        return decode_header(self, input, end, row, err);
    if (end != INPUT_IS_MESSAGE) {
        size_t size = AVRO_PREFIX_SIZE + (input.size < AVRO_PREFIX_SIZE ? 0 : (size_t)avro_prefix_number(input.data));
        if (size <= input.size)
            input.size = size;
        else if (end == INPUT_CONTINUES)
            return DECODE_SHORT;
    }
    row->raw = input;
    row->kind = ROW_DATA;
    if (UNLIKELY(!(row->values = read_record(self, input, arena, err))))
        row_set_bad(row, arena, err);
    return DECODE_ROW;
}

struct decoder *avro_message_decoder_new(const char *document, struct schema *schema, size_t max_tuple_size,
                                         struct error *err)
{
    struct format_options options = { .message = true, .max_tuple_size = max_tuple_size };
    struct decoder *decoder = allocated(decoder_new(&format_avro, schema, &options, err));
    decoder->header = bytes_of(arena_copy(&decoder->plan, bytes_of(document)));
    if (adopt_schema(CONTAINER_OF(decoder, struct avro_decoder, base), decoder->header, err))
        return decoder;
    decoder_release(decoder);
    return NULL;
}

static bool plan_encoder(struct encoder *encoder, struct error *err)
{
    struct avro_encoder *self = CONTAINER_OF(encoder, struct avro_encoder, base);
    const struct avro_options *options = &encoder->options.avro;
    if (encoder->options.no_header)
        return error_set(err, "an Avro file cannot do without its header");
    const char *document = options->schema
                               ? arena_copy(&encoder->plan, bytes_of(options->schema))
                               : avro_derive_schema(encoder->schema->tuple, options->time_unit, &encoder->plan, err);
    self->container = (struct avro_container_writer){ document, options->codec };
    if (!document || !avro_plan_parse(bytes_of(document), &encoder->plan, &self->plan, err) ||
        !reconcile(encoder->schema, self->plan.schema, "the Avro schema", &self->reconciler, err))
        return false;
    return !self->reconciler || !self->reconciler->unmatched_from.count ||
           error_set(err, "the Avro schema has no field for column %s; leave it out with select",
                     self->reconciler->unmatched_from.names[0]);
}

static void free_encoder(struct encoder *encoder)
{
    struct avro_encoder *self = CONTAINER_OF(encoder, struct avro_encoder, base);
    schema_release(self->plan.schema);
    reconciler_free(self->reconciler);
    arena_free(&self->converted);
    buffer_free(&self->container.packed);
}

const char *avro_encoder_schema(const struct encoder *encoder)
{
    return CONTAINER_OF(encoder, const struct avro_encoder, base)->container.schema;
}

static bool encode(struct encoder *encoder, const struct value *values, struct buffer *out, struct error *err)
{
    struct avro_encoder *self = CONTAINER_OF(encoder, struct avro_encoder, base);
    if (UNLIKELY(self->reconciler)) {
        arena_reset(&self->converted);
        if (!(values = reconcile_row(self->reconciler, values, &self->converted, err)))
            return false;
    }
    size_t before = out->size;
    if (UNLIKELY(self->plan.is_bare_bytes) && encoder->options.message)
        buffer_append(out, values->data, values->size);
    else if (!avro_write_datum(self->plan.root, values, encoder->options.avro.time_unit != AVRO_NANOS, out, err))
        return false;
    return LIKELY(out->size - before <= AVRO_MAX_BLOCK_SIZE / 2) ||
           error_set(err, "an Avro row may have %zuMiB, and this one has %zu bytes", AVRO_MAX_BLOCK_SIZE / 2 / MIB,
                     out->size - before);
}

static void write_header(struct encoder *encoder, struct buffer *out)
{
    avro_write_header(&CONTAINER_OF(encoder, struct avro_encoder, base)->container, out);
}

static void write_block(struct encoder *encoder, struct bytes records, size_t count, struct buffer *out)
{
    avro_write_block(&CONTAINER_OF(encoder, struct avro_encoder, base)->container, records, count, out);
}

const struct format format_avro = {
    .name = "avro",
    .describes_itself = true,
    .drops_machine_id = true,
    .decoder_size = sizeof(struct avro_decoder),
    .plan_decoder = plan_decoder,
    .decode = decode,
    .free_decoder = free_decoder,
    .encoder_size = sizeof(struct avro_encoder),
    .plan_encoder = plan_encoder,
    .encode = encode,
    .encode_header = write_header,
    .encode_run = write_block,
    .free_encoder = free_encoder,
};
