/* Writes each row as one message, and each commit as one transaction. */
#include "gateway/config/avro_options.h"
#include "gateway/engine/sink.h"
#include "gateway/kafka/layout.h"
#include "gateway/kafka/probe.h"
#include "gateway/kafka/producer.h"
#include "gateway/registry/probe.h"
#include "gateway/registry/writer.h"

enum delivery { EXACTLY_ONCE, AT_LEAST_ONCE };

static const char *const compressions[] = { "none", "gzip", "snappy", "lz4", "zstd", NULL };

struct kafka_sink_options {
    struct kafka_options kafka;
    struct registry_options registry;
    struct avro_options avro;
    const char *topic;
    struct kafka_layout_options layout;
    int compression;
    enum delivery delivery;
};

static const struct option_spec option_specs[] = {
    { NULL, OPTION_GROUP, offsetof(struct kafka_sink_options, kafka), .group = kafka_option_specs },
    REGISTRY_OPTION(offsetof(struct kafka_sink_options, registry), registry_output_option_specs),
    { NULL, OPTION_GROUP, offsetof(struct kafka_sink_options, avro), .group = avro_message_option_specs },
    { "topic", OPTION_TEXT, offsetof(struct kafka_sink_options, topic), .required = true, .help = "The topic's name." },
    { NULL, OPTION_GROUP, offsetof(struct kafka_sink_options, layout), .group = kafka_layout_option_specs },
    { "compression", OPTION_CHOICE, offsetof(struct kafka_sink_options, compression), .fallback = "none",
      .choices = compressions, .help = "How each batch of messages is compressed." },
    { "delivery", OPTION_CHOICE, offsetof(struct kafka_sink_options, delivery), .fallback = "exactly_once",
      .choices = (const char *const[]){ "exactly_once", "at_least_once", NULL },
      .help = "at_least_once is for brokers without transactions." },
    { 0 },
};

/* Short rows can have a long form, so one write may take several rounds. */
static const size_t largest_round = MIB;

/* How the rows of one schema become messages. */
struct plan {
    struct encoder *encoder;
    struct kafka_layout layout;
};

struct kafka_sink {
    struct sink base;
    char *checkpoint_key;
    struct kafka_producer *producer;
    struct kafka_lessons lessons;
    struct plan plan;
    struct registry_writer *avro; /* or NULL */
    struct rows waiting;          /* for its registry, or for room in the outbox */
};

static struct kafka_sink *kafka_sink_of(struct sink *base)
{
    return CONTAINER_OF(base, struct kafka_sink, base);
}

static bool make_plan(const struct kafka_sink_options *options, struct schema *schema, struct plan *plan,
                      struct error *err)
{
    encoder_free(plan->encoder);
    plan->encoder = NULL;
    if (kafka_layout_plan(&plan->layout, &options->layout, schema, err))
        plan->encoder = encoder_new(options->kafka.format, schema,
                                    &(struct format_options){ .message = true, .avro = options->avro }, err);
    return plan->encoder != NULL;
}

static void free_plan(struct plan *plan)
{
    encoder_free(plan->encoder);
    kafka_layout_free(&plan->layout);
}

static struct kafka_producer_options options_for_producer(const struct kafka_sink_options *options,
                                                          const struct job_config *job, bool marked,
                                                          struct kafka_lessons *lessons)
{
    return (struct kafka_producer_options){
        .kafka = &options->kafka,
        .topic = options->topic,
        .key = "",
        .compression = compressions[options->compression],
        .transactional = options->delivery == EXACTLY_ONCE,
        .marks_waves = marked,
        .wave_time = marked ? 0 : job->max_delay, /* a marked wave is complete before it is written */
        .lessons = lessons,
    };
}

static bool check(const struct output_config *output, const struct job_config *job, const struct section *section,
                  struct error *err)
{
    struct kafka_sink_options *options = output->options;
    if (!kafka_options_check(&options->kafka, section, err) || !kafka_check_topic_name(options->topic, section, err) ||
        !registry_options_check(&options->registry, &options->kafka.format, options->topic, section, err) ||
        !avro_options_check(options->kafka.format, section, err))
        return false;
    struct kafka_lessons lessons = { 0 };
    struct kafka_limits limits;
    struct kafka_producer_options producer =
        options_for_producer(options, job, job->mark_end_of_wave != MARK_NO, &lessons);
    return kafka_conf_check(&options->kafka, RD_KAFKA_PRODUCER, kafka_producer_conf(&producer, &limits), section, err);
}

static void probe(const struct output_config *output, struct probe *probe)
{
    struct kafka_sink_options *options = output->options;
    kafka_probe(&options->kafka, (struct text_list){ &options->topic, 1 },
                registry_probe_after(&options->registry, !options->registry.registers, probe));
}

static const char *target(const void *options)
{
    return ((const struct kafka_sink_options *)options)->topic;
}

static struct sink_traits traits(const void *untyped)
{
    const struct kafka_sink_options *options = untyped;
    bool is_exact = options->delivery == EXACTLY_ONCE;
    return (struct sink_traits){
        .promise = is_exact ? "exactly once, each wave visible at once"
                            : "at least once: a failure can repeat rows, and a wave can be seen in part",
        .can_delete = options->layout.key != NULL,
        .can_be_fenced = is_exact,
    };
}

static bool review(const void *options, struct schema *schema, struct buffer *losses, struct error *err)
{
    format_list_losses(((const struct kafka_sink_options *)options)->kafka.format, schema, losses);
    struct plan plan = { 0 };
    bool possible = make_plan(options, schema, &plan, err);
    if (possible)
        kafka_layout_list_losses(&plan.layout, losses);
    free_plan(&plan);
    return possible;
}

static void drop_producer(struct kafka_sink *sink)
{
    kafka_producer_close(sink->producer);
    sink->producer = NULL;
}

static void on_failed(void *context, const struct error *err, const struct origin *culprit)
{
    struct kafka_sink *sink = context;
    struct error failure = *err;
    if (culprit) {
        sink_reject_on_replay(&sink->base, *culprit, err);
        failure.transient = true;
    }
    drop_producer(sink);
    registry_writer_cancel(sink->avro);
    sink->waiting.count = 0;
    sink_failed(&sink->base, &failure);
}

static void on_opened(void *context, struct bytes checkpoint)
{
    struct kafka_sink *sink = context;
    const struct kafka_sink_options *options = sink->base.options;
    if (kafka_topic_is_compacted(kafka_producer_topic(sink->producer)) && !options->layout.key) {
        struct error err;
        error_set(&err, "topic %s is compacted, so its messages need keys; set the option key", options->topic);
        on_failed(sink, &err, NULL);
        return;
    }
    if (checkpoint.size)
        sink_found_checkpoint(&sink->base, checkpoint);
    sink_done(&sink->base);
}

static void write_rows(struct sink *base, const struct rows *rows);

static void on_done(void *context)
{
    struct kafka_sink *sink = context;
    if (sink->waiting.count)
        write_rows(&sink->base, &sink->waiting);
    else
        sink_done(&sink->base);
}

static void start_producer(void *context)
{
    static const struct kafka_producer_handlers handlers = { on_opened, on_done, start_producer, on_failed };
    struct kafka_sink *sink = context;
    const struct kafka_sink_options *options = sink->base.options;
    struct kafka_producer_options producer_options =
        options_for_producer(options, sink->base.job, sink_gets_marked_waves(&sink->base), &sink->lessons);
    producer_options.key = sink->checkpoint_key;
    producer_options.subject = sink->base.subject;
    producer_options.writes_share = sink_writes_share(&sink->base);
    struct error err;
    drop_producer(sink);
    sink->producer = kafka_producer_new(&producer_options, &handlers, sink, &err);
    if (!sink->producer)
        sink_failed(&sink->base, &err);
}

static void open_sink(struct sink *base, const char *key)
{
    struct kafka_sink *sink = kafka_sink_of(base);
    registry_writer_cancel(sink->avro);
    sink->waiting.count = 0;
    free(sink->checkpoint_key);
    sink->checkpoint_key = xstrdup(key);
    start_producer(sink);
}

static bool encode_value(struct kafka_sink *sink, const struct row *row, struct buffer *out, struct error *err)
{
    if (sink->avro)
        return registry_writer_encode(sink->avro, row->values, out, err);
    return encode_row(sink->plan.encoder, row->values, out, err);
}

static bool encode_record(struct kafka_sink *sink, const struct row *row, struct buffer *out,
                          struct kafka_record *record, struct error *err)
{
    if (UNLIKELY(row->kind == ROW_DELETE)) {
        buffer_append(out, row->values->data, row->values->size);
        record->keyed = record->is_tombstone = true;
        record->key_size = row->values->size;
        return kafka_producer_fits(sink->producer, record, err);
    }
    struct kafka_layout *layout = &sink->plan.layout;
    const struct kafka_topic *topic = kafka_producer_topic(sink->producer);
    if ((layout->key >= 0 && !kafka_layout_key(layout, row->values, topic, out, record, err)) ||
        !encode_value(sink, row, out, err))
        return false;
    record->value_size = out->size - record->offset - record->key_size;
    if (kafka_layout_has_extras(layout) && !kafka_layout_extras(layout, row->values, topic, out, record, err))
        return false;
    return kafka_producer_fits(sink->producer, record, err);
}

static void write_rows(struct sink *base, const struct rows *rows)
{
    struct kafka_sink *sink = kafka_sink_of(base);
    struct error err;
    bool planned = sink->plan.encoder && sink->plan.encoder->schema == rows->schema;
    if (!planned && !make_plan(base->options, rows->schema, &sink->plan, &err)) {
        on_failed(sink, &err, NULL);
        return;
    }
    sink->waiting = *rows;
    if (sink->avro && !registry_writer_prepare(sink->avro, sink->plan.encoder))
        return;
    struct kafka_outbox *outbox = kafka_producer_outbox(sink->producer);
    struct buffer *out = kafka_outbox_begin(outbox, rows->count);
    for (; sink->waiting.count && out->size < largest_round; sink->waiting.count--) {
        const struct row *row = sink->waiting.items++;
        struct kafka_record *record = kafka_outbox_draft(outbox, row);
        if (row->kind == ROW_WINDOW) {
            kafka_outbox_end_wave(outbox);
        } else if (encode_record(sink, row, out, record, &err)) {
            kafka_outbox_add(outbox);
        } else {
            out->size = record->offset;
            sink_reject(base, row, &err);
        }
    }
    kafka_producer_send(sink->producer);
}

static void commit(struct sink *base, const char *checkpoint)
{
    kafka_producer_commit(kafka_sink_of(base)->producer, checkpoint);
}

static void on_registry_answer(void *context, const struct error *failure)
{
    struct kafka_sink *sink = context;
    if (failure)
        on_failed(sink, failure, NULL);
    else
        write_rows(&sink->base, &sink->waiting);
}

static void create(struct sink *base)
{
    const struct kafka_sink_options *options = base->options;
    if (options->registry.url)
        kafka_sink_of(base)->avro =
            registry_writer_new(&options->registry, &options->avro, on_registry_answer, kafka_sink_of(base));
}

static void destroy(struct sink *base)
{
    struct kafka_sink *sink = kafka_sink_of(base);
    drop_producer(sink);
    registry_writer_free(sink->avro);
    free_plan(&sink->plan);
    free(sink->checkpoint_key);
}

const struct sink_type kafka_sink_type = {
    .name = "kafka",
    .help = "Writes each row to a Kafka topic as one message.",
    .options = option_specs,
    .options_size = sizeof(struct kafka_sink_options),
    .check = check,
    .target = target,
    .traits = traits,
    .review = review,
    .probe = probe,
    .size = sizeof(struct kafka_sink),
    .create = create,
    .destroy = destroy,
    .open = open_sink,
    .write = write_rows,
    .commit = commit,
};
