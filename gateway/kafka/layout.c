#include "gateway/kafka/layout.h"

#include <inttypes.h>

#include "codec/json/value_text.h"
#include "gateway/core/loop.h"

#define AT(member) offsetof(struct kafka_layout_options, member)

const struct option_spec kafka_layout_option_specs[] = {
    { "key", OPTION_TEXT, AT(key),
      .help = "The column whose text is the message's key. Keys are partitioned as the Java client does it." },
    { "timestamp", OPTION_TEXT, AT(timestamp),
      .help = "The column that is the message's time: a `timestamp`, or an `int64` of milliseconds since 1970. The "
              "default, and a null, is the time of sending." },
    { "headers", OPTION_PAIRS, AT(headers), .takes_list = true,
      .help = "The columns whose texts are the message's headers: a list, or a mapping from the headers' names." },
    { 0 },
};

static bool plan_timestamp(struct kafka_layout *layout, const struct schema *schema, struct error *err)
{
    if (!schema_find_column(schema, "timestamp", layout->options->timestamp, &layout->timestamp, err))
        return false;
    enum type_kind kind = layout->timestamp < 0 ? TYPE_TIMESTAMP : layout->fields[layout->timestamp].type->kind;
    return kind == TYPE_TIMESTAMP || kind == TYPE_INT64 ||
           error_set(err, "timestamp: expected a column of type timestamp or int64, found %s %s", type_kind_name(kind),
                     layout->options->timestamp);
}

bool kafka_layout_plan(struct kafka_layout *layout, const struct kafka_layout_options *options,
                       const struct schema *schema, struct error *err)
{
    kafka_layout_free(layout);
    *layout = (struct kafka_layout){ options, schema->tuple->fields };
    layout->headers = xcalloc(options->headers.count + 1, sizeof *layout->headers);
    for (size_t i = 0; i < options->headers.count; i++) {
        const struct pair *header = &options->headers.items[i];
        if (strcmp(header->name, KAFKA_WAVE_HEADER) == 0)
            return error_set(err, "headers: %s is the gateway's own", KAFKA_WAVE_HEADER);
        if (!schema_find_column(schema, "headers", header->value, &layout->headers[i], err))
            return false;
    }
    return schema_find_column(schema, "key", options->key, &layout->key, err) && plan_timestamp(layout, schema, err);
}

void kafka_layout_free(struct kafka_layout *layout)
{
    free(layout->headers);
    buffer_free(&layout->text);
}

void kafka_layout_list_losses(const struct kafka_layout *layout, struct buffer *losses)
{
    if (layout->timestamp >= 0 && layout->fields[layout->timestamp].type->kind == TYPE_TIMESTAMP)
        buffer_printf(losses, "column %s: the message's time keeps only whole milliseconds of it\n",
                      layout->options->timestamp);
}

/* A null is no key. */
bool kafka_layout_key(const struct kafka_layout *layout, const struct value *values, const struct kafka_topic *topic,
                      struct buffer *out, struct kafka_record *record, struct error *err)
{
    const struct field *field = &layout->fields[layout->key];
    const struct value *value = &values[layout->key];
    record->keyed = !value_is_null(value);
    bool encoded = record->keyed
                       ? value_to_text(field->type, value, out, err)
                       : !kafka_topic_is_compacted(topic) || error_set(err, "a compacted topic takes no null key");
    record->key_size = (uint32_t)(out->size - record->offset);
    return encoded || error_in_column(err, field->name);
}

static bool check_time(int64_t time, const struct kafka_topic *topic, struct error *err)
{
    if (time <= 0) /* the library takes 0 for the time of sending */
        return error_set(err, "a message's time must be after the start of 1970");
    int64_t ahead = time - wall_clock() / 1000;
    if (topic->max_time_after && ahead > topic->max_time_after)
        return error_set(err,
                         "the time is %" PRId64 " ms ahead, and the topic's message.timestamp.after.max.ms is %" PRId64,
                         ahead, topic->max_time_after);
    if (topic->max_time_before && -ahead > topic->max_time_before)
        return error_set(err,
                         "the time is %" PRId64 " ms ago, and the topic's message.timestamp.before.max.ms is %" PRId64,
                         -ahead, topic->max_time_before);
    return true;
}

static bool find_time(const struct kafka_layout *layout, const struct value *values, const struct kafka_topic *topic,
                      int64_t *time, struct error *err)
{
    if (layout->timestamp < 0 || value_is_null(&values[layout->timestamp]))
        return true;
    const struct field *field = &layout->fields[layout->timestamp];
    const struct value *value = &values[layout->timestamp];
    *time = value->integer;
    bool fits = field->type->kind == TYPE_INT64 || (!__builtin_mul_overflow(value->seconds, SECOND, time) &&
                                                    !__builtin_add_overflow(*time, value->nanos / 1000000, time));
    return (fits ? check_time(*time, topic, err) : error_set(err, "the time is too far off for a message")) ||
           error_in_column(err, field->name);
}

static bool append_header(struct kafka_layout *layout, size_t index, const struct value *values, struct buffer *out,
                          struct error *err)
{
    const struct field *field = &layout->fields[layout->headers[index]];
    const struct value *value = &values[layout->headers[index]];
    layout->text.size = 0;
    if (!value_is_null(value) && !value_to_text(field->type, value, &layout->text, err))
        return error_in_column(err, field->name);
    struct bytes text = buffer_bytes(&layout->text);
    kafka_extras_append_header(out, bytes_of(layout->options->headers.items[index].name),
                               value_is_null(value) ? NULL : &text);
    return true;
}

bool kafka_layout_extras(struct kafka_layout *layout, const struct value *values, const struct kafka_topic *topic,
                         struct buffer *out, struct kafka_record *record, struct error *err)
{
    size_t start = out->size;
    int64_t time = 0;
    if (!find_time(layout, values, topic, &time, err))
        return false;
    kafka_extras_append_time(out, time);
    for (size_t i = 0; i < layout->options->headers.count; i++)
        if (!append_header(layout, i, values, out, err))
            return false;
    record->extras_size = (uint32_t)(out->size - start);
    return out->size - start <= INT32_MAX || error_set(err, "the headers are too large for a message");
}
