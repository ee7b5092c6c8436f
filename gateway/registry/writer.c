#include "gateway/registry/writer.h"

#include "codec/avro/avro.h"
#include "codec/avro/container.h"
#include "gateway/registry/client.h"

enum { REMEMBERED_SCHEMAS = 32 };

struct version {
    struct encoder *encoder;
    uint32_t id;
};

struct registry_writer {
    const struct registry_options *options;
    struct avro_options avro;
    registry_prepared_fn *on_prepared;
    void *context;
    struct registry *registry;
    struct schema *asked_for;
    struct version versions[REMEMBERED_SCHEMAS]; /* the oldest gives way */
    size_t added;
    const struct version *current;
};

static bool add_version(struct registry_writer *self, const struct registry_answer *answer, struct error *err)
{
    struct format_options options = { .message = true, .avro = self->avro };
    options.avro.schema = answer->document;
    struct encoder *encoder = encoder_new(&format_avro, self->asked_for, &options, err);
    if (!encoder)
        return error_wrap(err, "the rows do not fit the latest schema of subject %s, id %u", self->options->subject,
                          answer->id);
    struct version *version = &self->versions[self->added++ % REMEMBERED_SCHEMAS];
    encoder_free(version->encoder);
    *version = (struct version){ encoder, answer->id };
    return true;
}

static void on_answer(void *context, const struct registry_answer *answer)
{
    struct registry_writer *self = context;
    struct error err = answer->err;
    if (answer->outcome == REGISTRY_UNUSABLE && !self->options->registers)
        error_set(&err, "%s; register one there, or set schema_registry.register", answer->err.text);
    bool ok = answer->outcome == REGISTRY_FOUND && add_version(self, answer, &err);
    self->on_prepared(self->context, ok ? NULL : &err);
}

struct registry_writer *registry_writer_new(const struct registry_options *options, const struct avro_options *avro,
                                            registry_prepared_fn *on_prepared, void *context)
{
    struct registry_writer *self = NEW(struct registry_writer);
    *self = (struct registry_writer){ options, *avro, on_prepared, context, registry_new(options, on_answer, self) };
    return self;
}

void registry_writer_free(struct registry_writer *writer)
{
    if (!writer)
        return;
    registry_free(writer->registry);
    schema_release(writer->asked_for);
    for (size_t i = 0; i < REMEMBERED_SCHEMAS; i++)
        encoder_free(writer->versions[i].encoder);
    free(writer);
}

bool registry_writer_prepare(struct registry_writer *writer, const struct encoder *derived)
{
    for (size_t i = 0; i < REMEMBERED_SCHEMAS && i < writer->added; i++) {
        writer->current = &writer->versions[i];
        if (schema_equal(writer->current->encoder->schema, derived->schema))
            return true;
    }
    schema_release(writer->asked_for);
    writer->asked_for = schema_retain(derived->schema);
    if (writer->options->registers)
        registry_register(writer->registry, avro_encoder_schema(derived));
    else
        registry_find_latest(writer->registry);
    return false;
}

void registry_writer_cancel(struct registry_writer *writer)
{
    if (writer)
        registry_cancel(writer->registry);
}

bool registry_writer_encode(struct registry_writer *writer, const struct value *values, struct buffer *out,
                            struct error *err)
{
    avro_append_prefix(AVRO_MESSAGE_MARK, writer->current->id, out);
    return encode_row(writer->current->encoder, values, out, err);
}
