/* Reads each message of a topic as one row. A lane is a partition. */
#include <strings.h>

#include "codec/json/value_text.h"
#include "gateway/core/loop.h"
#include "gateway/engine/source.h"
#include "gateway/kafka/consumer.h"
#include "gateway/kafka/scan.h"

enum tombstones { TOMBSTONES_SKIP };

struct kafka_source_options {
    struct kafka_options kafka;
    const char *group;
    const char *start;
    bool stop_at_end;
    enum tombstones tombstones;
    int64_t start_time; /* `start`, as kafka_consumer_describe takes it */
};

static const struct option_spec option_specs[] = {
    { NULL, OPTION_GROUP, offsetof(struct kafka_source_options, kafka), .group = kafka_option_specs },
    { "group", OPTION_TEXT, offsetof(struct kafka_source_options, group),
      .help = "The consumer group in which lag tools find the job's offsets. The default is the job's name." },
    { "start", OPTION_TEXT, offsetof(struct kafka_source_options, start), .fallback = "earliest",
      .help = "Where a job with no stored position begins: earliest, latest, or a time such as 2024-03-01T13:00:00Z." },
    { "stop_at_end", OPTION_BOOLEAN, offsetof(struct kafka_source_options, stop_at_end), .fallback = "false",
      .help = "Finish at the end that the topic had when the job started." },
    { "tombstones", OPTION_CHOICE, offsetof(struct kafka_source_options, tombstones), .fallback = "skip",
      .choices = (const char *const[]){ "skip", NULL },
      .help = "What becomes of a message whose value is null. Skipped ones are counted." },
    { 0 },
};

/* A message's copy in a batch. A row's `raw` is its `value`, which leads back to the time for the fingerprint. */
struct stored_message {
    int64_t timestamp;
    char value[];
};

struct kafka_source {
    struct source base;
    struct decoder *decoder;
    struct kafka_consumer *consumer;
    struct kafka_position edges[EDGE_LATEST + 1];
    struct kafka_position cursor;
    struct kafka_position released;
    struct batch *filling;
    uint64_t tombstones;
};

static struct kafka_source *kafka_source_of(struct source *base)
{
    return CONTAINER_OF(base, struct kafka_source, base);
}

static bool parse_start(struct kafka_source_options *options, struct arena *arena, struct error *err)
{
    struct value time;
    if (strcasecmp(options->start, "earliest") == 0)
        options->start_time = RD_KAFKA_OFFSET_BEGINNING;
    else if (strcasecmp(options->start, "latest") == 0)
        options->start_time = RD_KAFKA_OFFSET_END;
    else if (value_from_text(&(struct type){ TYPE_TIMESTAMP }, bytes_of(options->start), arena, &time, err) &&
             time.seconds >= 0 && time.seconds < INT64_MAX / SECOND)
        options->start_time = time.seconds * SECOND + (time.nanos + 999999) / 1000000;
    else
        return false;
    return true;
}

static struct decoder *new_decoder(const struct kafka_source_options *options, const struct job_config *job,
                                   struct error *err)
{
    struct format_options format = { .message = true, .max_tuple_size = (size_t)job->source.max_tuple_size };
    return decoder_new(options->kafka.format, job->source.schema, &format, err);
}

static bool check_schema(const struct kafka_source_options *options, const struct job_config *job,
                         const struct section *section, struct error *err)
{
    if (!job->source.schema)
        return section_error(section, "schema", err, "a Kafka source needs one, such as tuple<int64 id, rstring name>");
    struct error cause;
    struct decoder *decoder = new_decoder(options, job, &cause);
    if (!decoder)
        return section_error(section, "schema", err, "%s", cause.text);
    decoder_release(decoder);
    return true;
}

static bool check(void *untyped, const struct job_config *job, const struct section *section, struct error *err)
{
    struct kafka_source_options *options = untyped;
    if (!kafka_options_check(&options->kafka, section, err) || !check_schema(options, job, section, err))
        return false;
    if (!options->group)
        options->group = job->name;
    if (!*options->group)
        return section_error(section, "group", err, "cannot be empty");
    if (!parse_start(options, section_arena(section), err))
        return section_error(
            section, "start", err,
            "expected earliest, latest or a time since 1970 such as 2024-03-01T13:00:00Z, found \"%s\"",
            options->start);
    if (check_waves_can_end(job, options->stop_at_end, true, section, err))
        return true;
    struct error cause = *err;
    return error_set(err, "%s (stop_at_end gives a topic an end)", cause.text);
}

static void drop_consumer(struct kafka_source *source)
{
    if (source->consumer)
        kafka_consumer_skip_gaps(source->consumer, &source->cursor);
    kafka_consumer_close(source->consumer);
    source->consumer = NULL;
}

static void on_described(void *context, const struct kafka_survey *survey)
{
    struct kafka_source *source = context;
    const struct kafka_source_options *options = source->base.options;
    kafka_position_set_offsets(&source->edges[EDGE_START], survey->at_time, survey->topic.partition_count);
    kafka_position_set_offsets(&source->edges[EDGE_EARLIEST], survey->earliest, survey->topic.partition_count);
    kafka_position_set_offsets(&source->edges[EDGE_LATEST], survey->latest, survey->topic.partition_count);
    char *identity = xformat("kafka:%s:%s", survey->cluster, options->kafka.topic);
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
    drop_consumer(source);
    source_failed(&source->base, err);
}

static bool replace_consumer(struct kafka_source *source, struct error *err)
{
    static const struct kafka_consumer_handlers handlers = { on_described, on_readable, on_failed };
    const struct kafka_source_options *options = source->base.options;
    struct kafka_consumer_options consumer_options = {
        &options->kafka, options->group, source->base.subject, &source->released, &handlers, source,
    };
    drop_consumer(source);
    source->consumer = kafka_consumer_new(&consumer_options, err);
    return source->consumer != NULL;
}

static void open_source(struct source *base, const json_t *recorded)
{
    struct kafka_source *source = kafka_source_of(base);
    const struct kafka_source_options *options = base->options;
    struct error err;
    if (!source->decoder)
        source->decoder = new_decoder(options, base->job, &err);
    if (source->decoder && replace_consumer(source, &err))
        kafka_consumer_describe(source->consumer, options->start_time);
    else
        source_failed(base, &err);
    kafka_position_free(&source->released);
}

static json_t *edge(struct source *base, enum source_edge which)
{
    return kafka_position_to_json(&kafka_source_of(base)->edges[which]);
}

static bool seek(struct source *base, const json_t *from, const json_t *until, struct error *err)
{
    struct kafka_source *source = kafka_source_of(base);
    const struct kafka_source_options *options = base->options;
    if ((!source->consumer || kafka_consumer_has_started(source->consumer)) && !replace_consumer(source, err))
        return false;
    struct kafka_position limit = { 0 };
    bool valid = kafka_position_from_json(&source->cursor, from, err) &&
                 (!until || kafka_position_from_json(&limit, until, err));
    const struct kafka_position *end = options->stop_at_end ? &source->edges[EDGE_LATEST] : NULL;
    if (valid)
        kafka_consumer_start(source->consumer, &source->cursor, until ? &limit : end);
    kafka_position_free(&limit);
    return valid;
}

static bool ends_wave(const rd_kafka_message_t *message)
{
    rd_kafka_headers_t *headers;
    const void *value;
    size_t size;
    return !rd_kafka_message_headers(message, &headers) &&
           !rd_kafka_header_get_last(headers, KAFKA_WAVE_HEADER, &value, &size);
}

static struct bytes store(struct batch *batch, const rd_kafka_message_t *message)
{
    struct stored_message *stored = arena_alloc(&batch->arena, sizeof *stored + message->len);
    stored->timestamp = rd_kafka_message_timestamp(message, NULL);
    if (message->len)
        memcpy(stored->value, message->payload, message->len);
    return (struct bytes){ stored->value, message->len };
}

static bool take_message(void *context, const rd_kafka_message_t *message)
{
    struct kafka_source *source = context;
    struct batch *batch = source->filling;
    struct bytes raw = store(batch, message);
    struct origin origin = { (uint64_t)message->partition, (uint64_t)message->offset };
    struct row *row = batch_next_row(batch);
    struct error err;
    if (UNLIKELY(!message->payload)) {
        *row = (struct row){ .kind = ROW_SKIPPED };
        source->tombstones++;
    } else if (decode_row(source->decoder, raw, INPUT_IS_MESSAGE, &batch->arena, row, &err) != DECODE_ROW) {
        row_set_bad(row, &batch->arena, &err);
    }
    row->raw = raw;
    row->origin = origin;
    batch->count++;
    if (source->base.job->mark_end_of_wave == MARK_WINDOW_PUNCTUATIONS && ends_wave(message)) {
        *batch_next_row(batch) = (struct row){ .kind = ROW_WINDOW, .raw = raw, .origin = origin };
        batch->count++;
    }
    return !batch_is_full(batch);
}

static enum read_result read_rows(struct source *base, struct batch *batch, struct error *err)
{
    struct kafka_source *source = kafka_source_of(base);
    if (!source->consumer) /* the engine has heard why */
        return READ_WAIT;
    source_use_decoder(base, batch, source->decoder);
    source->filling = batch;
    if (!kafka_consumer_poll(source->consumer, take_message, source, err)) {
        drop_consumer(source);
        batch->count = 0;
        return READ_FAILED;
    }
    if (batch->count)
        return READ_ROWS;
    return kafka_consumer_is_done(source->consumer) ? READ_END : READ_WAIT;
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
        struct kafka_place *place = kafka_position_at(&source->cursor, (int32_t)row->origin.lane);
        int64_t offset = (int64_t)row->origin.offset;
        if (offset < place->next)
            continue;
        const struct stored_message *stored = CONTAINER_OF(row->raw.data, struct stored_message, value);
        *place = (struct kafka_place){ offset + 1, true, offset, kafka_digest(stored->timestamp, row->raw) };
    }
}

/* Past the markers, so that a position is not lost when retention empties an idle partition. */
static const struct kafka_position *current_position(struct kafka_source *source)
{
    if (source->consumer)
        kafka_consumer_skip_gaps(source->consumer, &source->cursor);
    return &source->cursor;
}

static json_t *position(struct source *base)
{
    return kafka_position_to_json(current_position(kafka_source_of(base)));
}

static json_t *locate(struct source *base, const struct row *row)
{
    const struct kafka_source_options *options = base->options;
    return json_pack("{ss sI sI}", "topic", options->kafka.topic, "partition", (json_int_t)row->origin.lane, "offset",
                     (json_int_t)row->origin.offset);
}

static void release(struct source *base, const json_t *released)
{
    struct kafka_source *source = kafka_source_of(base);
    struct error err;
    if (!kafka_position_from_json(&source->released, released, &err)) /* a seek reports it */
        kafka_position_free(&source->released);
    if (source->consumer)
        kafka_consumer_note_release(source->consumer);
}

static void report(struct source *base, json_t *counters)
{
    struct kafka_source *source = kafka_source_of(base);
    json_object_set_new(counters, "tombstones", json_integer((json_int_t)source->tombstones));
    if (!source->consumer)
        return;
    int64_t silence = kafka_consumer_silence(source->consumer);
    json_object_set_new(counters, "lag", json_integer(kafka_consumer_lag(source->consumer, current_position(source))));
    json_object_set_new(counters, "poll_age_seconds", json_real((double)silence / SECOND));
    if (silence > KAFKA_SURVEY_INTERVAL + 2 * KAFKA_REQUEST_TIMEOUT)
        json_object_set_new(counters, "problem", json_string("the brokers have stopped answering"));
}

static void create(struct source *base)
{
}

static void destroy(struct source *base)
{
    struct kafka_source *source = kafka_source_of(base);
    drop_consumer(source);
    decoder_release(source->decoder);
    for (size_t i = 0; i < COUNT_OF(source->edges); i++)
        kafka_position_free(&source->edges[i]);
    kafka_position_free(&source->cursor);
    kafka_position_free(&source->released);
}

static bool is_endless(const void *options)
{
    return !((const struct kafka_source_options *)options)->stop_at_end;
}

const struct source_type kafka_source_type = {
    .name = "kafka",
    .help = "Reads each committed message of a Kafka topic as one row.",
    .options = option_specs,
    .options_size = sizeof(struct kafka_source_options),
    .check = check,
    .is_endless = is_endless,
    .size = sizeof(struct kafka_source),
    .create = create,
    .destroy = destroy,
    .open = open_source,
    .edge = edge,
    .seek = seek,
    .read = read_rows,
    .advance = advance,
    .position = position,
    .locate = locate,
    .release = release,
    .report = report,
};
