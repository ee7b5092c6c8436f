/* Reads each message of some topics as one row. */
#include "gateway/core/loop.h"
#include "gateway/engine/source.h"
#include "gateway/kafka/probe.h"
#include "gateway/kafka/source_options.h"
#include "gateway/kafka/subscription.h"
#include "gateway/registry/probe.h"
#include "gateway/registry/reader.h"

/* A message's copy in a batch. A row's `raw` is its `value`, which leads back to the time for the fingerprint. */
struct stored_message {
    int64_t timestamp;
    char value[];
};

struct kafka_source {
    struct source base;
    struct decoder *decoder;
    struct schema *row_schema;    /* the decoder's, and the metadata */
    struct registry_reader *avro; /* in place of those two */
    struct kafka_subscription *subscription;
    struct kafka_member *member;
    struct batch *filling;
    uint64_t tombstones;
};

static struct kafka_source *kafka_source_of(struct source *base)
{
    return CONTAINER_OF(base, struct kafka_source, base);
}

static struct schema *row_schema(const void *untyped, struct schema *written, struct error *err)
{
    const struct kafka_source_options *options = untyped;
    return kafka_metadata_extend(&options->metadata, written, err);
}

static void probe(const struct job_config *job, struct probe *probe)
{
    const struct kafka_source_options *options = job->source.options;
    kafka_probe(&options->kafka, options->topics, registry_probe_after(&options->registry, false, probe));
}

static void on_described(void *context, const char *cluster)
{
    struct kafka_source *source = context;
    const struct kafka_source_options *options = source->base.options;
    char *identity = xformat("kafka:%s:%s", cluster, options->topics.items[0]);
    source_opened(&source->base, identity);
    free(identity);
}

static void on_readable(void *context)
{
    struct kafka_source *source = context;
    source_readable(&source->base);
}

static void on_failed(void *context, const struct error *err)
{
    struct kafka_source *source = context;
    source_failed(&source->base, err);
}

/* A share is a partition, named TOPIC-PARTITION. */
static void narrow_to_share(struct kafka_source *source, struct kafka_subscription_options *options)
{
    const char *share = source->base.share;
    const char *dash = strrchr(share, '-');
    for (size_t i = 0; i < options->topics.count; i++)
        if (bytes_equal(bytes_of(options->topics.items[i]), (struct bytes){ share, (size_t)(dash - share) }))
            options->topics = (struct text_list){ &options->topics.items[i], 1 };
    options->each.only = (int32_t)strtol(dash + 1, NULL, 10);
    options->each.is_one_of_many = true;
    options->each.member = kafka_source_of(source->base.whole)->member;
}

static void create(struct source *base)
{
    static const struct kafka_subscription_handlers handlers = { on_described, on_readable, on_failed };
    const struct kafka_source_options *options = base->options;
    struct kafka_consumer_options each = {
        .kafka = &options->kafka,
        .only = KAFKA_ALL_PARTITIONS,
        .is_one_of_many = options->topics.count > 1,
        .group = options->group,
        .subject = base->subject,
    };
    struct kafka_subscription_options subscription = { each, options->topics, &handlers, base };
    base->added = options->metadata.columns;
    if (base->share)
        narrow_to_share(kafka_source_of(base), &subscription);
    kafka_source_of(base)->subscription = kafka_subscription_new(&subscription);
    if (options->registry.url)
        kafka_source_of(base)->avro = registry_reader_new(base, &options->registry, &options->metadata);
}

static void destroy(struct source *base)
{
    struct kafka_source *source = kafka_source_of(base);
    kafka_subscription_free(source->subscription);
    registry_reader_free(source->avro);
    decoder_release(source->decoder);
    schema_release(source->row_schema);
}

static bool plan_decoding(struct kafka_source *source, struct error *err)
{
    if (!source->decoder)
        source->decoder = kafka_source_decoder(source->base.options, source->base.job, err);
    if (source->decoder && !source->row_schema)
        source->row_schema = row_schema(source->base.options, source->decoder->schema, err);
    return source->row_schema != NULL;
}

static void open_source(struct source *base, const json_t *recorded)
{
    struct kafka_source *source = kafka_source_of(base);
    const struct kafka_source_options *options = base->options;
    struct error err;
    if (source->avro || plan_decoding(source, &err))
        kafka_subscription_describe(source->subscription, options->start_time, !recorded && !base->share);
    else
        source_failed(base, &err);
}

static json_t *edge(struct source *base, enum source_edge which)
{
    return kafka_subscription_edge(kafka_source_of(base)->subscription, which);
}

static uint64_t distance(struct source *base, const json_t *from, const json_t *to)
{
    return kafka_subscription_distance(kafka_source_of(base)->subscription, from, to);
}

static void name_position(struct source *base, const json_t *position, struct buffer *out)
{
    kafka_subscription_name_position(kafka_source_of(base)->subscription, position, out);
}

static bool seek(struct source *base, const json_t *from, const json_t *until, struct error *err)
{
    const struct kafka_source_options *options = base->options;
    json_t *end = !until && options->stop_at_end ? edge(base, EDGE_LATEST) : NULL;
    registry_reader_rewind(kafka_source_of(base)->avro);
    bool started = kafka_subscription_seek(kafka_source_of(base)->subscription, from, until ? until : end, err);
    json_decref(end);
    return started;
}

static struct bytes store(struct batch *batch, const rd_kafka_message_t *message)
{
    struct stored_message *stored = arena_alloc(&batch->arena, sizeof *stored + message->len);
    stored->timestamp = rd_kafka_message_timestamp(message, NULL);
    if (message->len)
        memcpy(stored->value, message->payload, message->len);
    return (struct bytes){ stored->value, message->len };
}

/* Makes a row of a value that is not null. */
static void decode_value(struct kafka_source *source, struct bytes value, struct arena *arena, struct row *row)
{
    struct error err;
    if (decode_row(source->decoder, value, INPUT_IS_MESSAGE, arena, row, &err) != DECODE_ROW)
        row_set_bad(row, arena, &err);
}

static struct row tombstone_row(const struct kafka_source *source, const rd_kafka_message_t *message)
{
    if (!message->key || !source->base.job->source.traits.gives_deletes)
        return (struct row){ .kind = ROW_SKIPPED };
    struct arena *arena = &source->filling->arena;
    struct value *key = arena_alloc(arena, sizeof *key);
    *key = (struct value){ .data = arena_copy(arena, (struct bytes){ message->key, message->key_len }),
                           .size = (uint32_t)message->key_len };
    return (struct row){ .kind = ROW_DELETE, .values = key };
}

static bool take_message(void *context, const rd_kafka_message_t *message)
{
    struct kafka_source *source = context;
    const struct kafka_source_options *options = source->base.options;
    struct batch *batch =
        source->avro ? registry_reader_place(source->avro, message, source->filling) : source->filling;
    struct bytes raw = store(batch, message);
    struct origin origin = kafka_subscription_origin(source->subscription, message);
    struct row *row = batch_next_row(batch);
    if (message->payload && source->avro) {
        registry_reader_decode(source->avro, message, raw, batch, row);
    } else if (LIKELY(message->payload)) {
        decode_value(source, raw, &batch->arena, row);
    } else {
        *row = tombstone_row(source, message);
        source->tombstones++;
    }
    if (options->metadata.columns.count && message->payload && row_counts(row))
        kafka_metadata_add(&options->metadata, message, row, batch->decoder ? batch->decoder->schema->tuple->count : 0,
                           &batch->arena);
    row->raw = raw;
    row->origin = origin;
    batch->count++;
    struct bytes mark;
    if (source->base.job->mark_end_of_wave == MARK_WINDOW_PUNCTUATIONS &&
        kafka_find_header(message, KAFKA_WAVE_HEADER, &mark)) {
        *batch_next_row(batch) = (struct row){ .kind = ROW_WINDOW, .raw = raw, .origin = origin };
        batch->count++;
    }
    return batch == source->filling && !batch_is_full(batch);
}

static enum read_result begin_batch(struct kafka_source *source, struct batch *batch, struct error *err)
{
    source->filling = batch;
    if (source->avro)
        return registry_reader_begin(source->avro, batch, err);
    source_use_decoder_within(&source->base, batch, source->decoder, source->row_schema);
    return READ_ROWS;
}

static enum read_result read_rows(struct source *base, struct batch *batch, struct error *err)
{
    struct kafka_source *source = kafka_source_of(base);
    enum read_result result = READ_ROWS;
    while (result == READ_ROWS && !batch->count && (result = begin_batch(source, batch, err)) == READ_ROWS)
        result = kafka_subscription_poll(source->subscription, take_message, source, err);
    if (result == READ_FAILED) {
        batch->count = 0;
        registry_reader_rewind(source->avro);
    }
    return batch->count ? READ_ROWS : result;
}

/* Backwards, so that only the last row of each partition is fingerprinted. */
static void advance(struct source *base, const struct batch *batch, size_t first, size_t count)
{
    struct kafka_source *source = kafka_source_of(base);
    uint64_t settled = UINT64_MAX;
    for (const struct row *row = batch->rows + first + count; row-- > batch->rows + first;) {
        if (row->origin.lane == settled)
            continue;
        settled = row->origin.lane;
        struct kafka_place *place = kafka_subscription_cursor(source->subscription, row->origin.lane);
        int64_t offset = (int64_t)row->origin.offset;
        if (offset < place->next)
            continue;
        const struct stored_message *stored = CONTAINER_OF(row->raw.data, struct stored_message, value);
        *place = (struct kafka_place){ offset + 1, true, offset, kafka_digest(stored->timestamp, row->raw) };
    }
}

static json_t *position(struct source *base)
{
    return kafka_subscription_position(kafka_source_of(base)->subscription);
}

static json_t *locate(struct source *base, const struct row *row)
{
    return kafka_subscription_locate(kafka_source_of(base)->subscription, row->origin);
}

static void release(struct source *base, const json_t *released)
{
    const struct kafka_source_options *options = base->options;
    if (base->share || !options->shared) /* the whole of a shared job stays where it was divided */
        kafka_subscription_release(kafka_source_of(base)->subscription, released);
}

static void report(struct source *base, json_t *counters)
{
    struct kafka_source *source = kafka_source_of(base);
    json_object_set_new(counters, "tombstones", json_integer((json_int_t)source->tombstones));
    kafka_subscription_report(source->subscription, counters);
    if (source->member && kafka_member_wait(source->member) > 60 * SECOND)
        json_object_set_new(counters, "problem", json_string("the group has made no assignment for over a minute"));
}

static struct source_traits traits(const void *untyped, struct arena *arena)
{
    const struct kafka_source_options *options = untyped;
    return (struct source_traits){
        .is_endless = !options->stop_at_end,
        .is_shared = options->shared,
        .gives_deletes = options->tombstones == TOMBSTONES_DELETE,
        .inputs = options->topics,
    };
}

static void on_assigned(void *context, json_t *partitions)
{
    source_assigned(context, partitions);
}

static void join(struct source *base)
{
    static const struct kafka_member_handlers handlers = { on_assigned, on_failed };
    struct kafka_source *source = kafka_source_of(base);
    const struct kafka_source_options *options = base->options;
    struct kafka_member_options member = { &options->kafka, options->topics, options->group,
                                           base->subject,   &handlers,       base };
    struct error err;
    kafka_subscription_rest(source->subscription);
    source->member = kafka_member_new(&member, &err);
    if (!source->member)
        source_failed(base, &err);
}

static void confirm(struct source *base)
{
    kafka_member_confirm(kafka_source_of(base)->member);
}

static void leave(struct source *base)
{
    struct kafka_source *source = kafka_source_of(base);
    kafka_member_close(source->member);
    source->member = NULL;
}

static int64_t rank(struct source *base, const json_t *position)
{
    return kafka_subscription_offset(kafka_source_of(base)->subscription, position);
}

const struct source_type kafka_source_type = {
    .name = "kafka",
    .help = "Reads each committed message of one or more Kafka topics as one row.",
    .options = kafka_source_option_specs,
    .options_size = sizeof(struct kafka_source_options),
    .check = kafka_source_check,
    .traits = traits,
    .row_schema = row_schema,
    .probe = probe,
    .size = sizeof(struct kafka_source),
    .create = create,
    .destroy = destroy,
    .open = open_source,
    .edge = edge,
    .distance = distance,
    .counts_gaps = true,
    .name_position = name_position,
    .seek = seek,
    .read = read_rows,
    .advance = advance,
    .position = position,
    .locate = locate,
    .release = release,
    .report = report,
    .sharing = { join, confirm, leave, rank },
};
