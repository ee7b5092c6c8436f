#include "gateway/kafka/source_options.h"

#include <strings.h>

#include "codec/json/value_text.h"
#include "gateway/core/loop.h"
#include "gateway/kafka/subscription.h"

#define AT(member) offsetof(struct kafka_source_options, member)

const struct option_spec kafka_source_option_specs[] = {
    { NULL, OPTION_GROUP, AT(kafka), .group = kafka_option_specs },
    REGISTRY_OPTION(AT(registry), registry_source_option_specs),
    { "topic", OPTION_LIST, AT(topics), .required = true,
      .help = "A topic's name, or a list. Positions are stored under the first, so add others after it." },
    { "metadata", OPTION_PAIRS, AT(metadata.written), .takes_list = true,
      .help = "Columns to add, each `key`, `topic`, `partition`, `offset`, `timestamp` or `header.NAME`: a list, or "
              "a mapping from the columns' names." },
    { "group", OPTION_TEXT, AT(group),
      .help = "The consumer group in which lag tools find the job's offsets, and shared instances meet. The default is "
              "the job's name." },
    { "start", OPTION_TEXT, AT(start), .fallback = "earliest",
      .help = "Where a job with no stored position begins: earliest, latest, a time such as 2024-03-01T13:00:00Z, or "
              "`group` for the offsets that another consumer has left in `group`." },
    { "stop_at_end", OPTION_BOOLEAN, AT(stop_at_end), .fallback = "false",
      .help = "Finish at the end that the topic had when the job started." },
    { "shared", OPTION_BOOLEAN, AT(shared), .fallback = "false",
      .help = "Divide the partitions among all instances that run this job, through `group`." },
    { "tombstones", OPTION_CHOICE, AT(tombstones), .fallback = "skip",
      .choices = (const char *const[]){ "skip", "delete", NULL },
      .help = "What becomes of a message whose value is null: it is only counted, or its key is deleted from every "
              "output." },
    { 0 },
};

static bool parse_start(struct kafka_source_options *options, struct arena *arena, struct error *err)
{
    struct value time;
    if (strcasecmp(options->start, "earliest") == 0)
        options->start_time = RD_KAFKA_OFFSET_BEGINNING;
    else if (strcasecmp(options->start, "latest") == 0)
        options->start_time = RD_KAFKA_OFFSET_END;
    else if (strcasecmp(options->start, "group") == 0)
        options->start_time = KAFKA_AT_GROUP;
    else if (value_from_text(&(struct type){ TYPE_TIMESTAMP }, bytes_of(options->start), arena, &time, err) &&
             time.seconds >= 0 && time.seconds < INT64_MAX / SECOND)
        options->start_time = time.seconds * SECOND + (time.nanos + 999999) / 1000000;
    else
        return false;
    return true;
}

struct decoder *kafka_source_decoder(const struct kafka_source_options *options, const struct job_config *job,
                                     struct error *err)
{
    struct format_options format = { .message = true, .max_tuple_size = (size_t)job->source.max_tuple_size };
    return decoder_new(options->kafka.format, job->source.schema, &format, err);
}

static bool check_schema(const struct kafka_source_options *options, const struct job_config *job,
                         const struct section *section, struct error *err)
{
    if (options->registry.url)
        return true;
    if (!job->source.schema)
        return section_error(section, "schema", err, "a Kafka source needs one, such as tuple<int64 id, rstring name>");
    struct error cause;
    struct decoder *decoder = kafka_source_decoder(options, job, &cause);
    if (!decoder)
        return section_error(section, "schema", err, "%s", cause.text);
    decoder_release(decoder);
    return true;
}

static bool check_topics(struct text_list topics, const struct section *section, struct error *err)
{
    for (size_t i = 0; i < topics.count; i++) {
        if (!kafka_check_topic_name(topics.items[i], section, err))
            return false;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (!kafka_topics_differ(topics.items[earlier], topics.items[i]))
                return section_error(section, "topic", err, "%s cannot be told from %s, which is listed before it",
                                     topics.items[i], topics.items[earlier]);
    }
    return true;
}

bool kafka_source_check(void *untyped, const struct job_config *job, const struct section *section, struct error *err)
{
    struct kafka_source_options *options = untyped;
    if (!kafka_options_check(&options->kafka, section, err) || !check_topics(options->topics, section, err) ||
        !registry_options_check(&options->registry, &options->kafka.format, options->topics.items[0], section, err) ||
        !kafka_metadata_check(&options->metadata, section, err) || !check_schema(options, job, section, err))
        return false;
    if (!options->group)
        options->group = job->name;
    if (!*options->group)
        return section_error(section, "group", err, "cannot be empty");
    if (!parse_start(options, section_arena(section), err))
        return section_error(
            section, "start", err,
            "expected earliest, latest, group or a time since 1970 such as 2024-03-01T13:00:00Z, found \"%s\"",
            options->start);
    struct kafka_consumer_options consumer = { &options->kafka, .group = options->group,
                                               .fetch_size = &(struct kafka_fetch_size){ KAFKA_LARGEST_FETCH } };
    if (!kafka_conf_check(&options->kafka, RD_KAFKA_CONSUMER, kafka_consumer_conf(&consumer), section, err))
        return false;
    if (options->shared && options->stop_at_end)
        return section_error(section, "shared", err, "instances have no end in common; remove stop_at_end");
    if (check_waves_can_end(job, options->stop_at_end, true, section, err))
        return true;
    struct error cause = *err;
    return error_set(err, "%s (stop_at_end gives a topic an end)", cause.text);
}
