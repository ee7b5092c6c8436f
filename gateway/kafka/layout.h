/* Which columns become a message's key, time and headers, planned for one schema. */
#pragma once

#include "gateway/config/option.h"
#include "gateway/kafka/record.h"
#include "gateway/kafka/topic.h"

struct kafka_layout_options {
    const char *key;
    const char *timestamp;
    struct pair_list headers;
};

extern const struct option_spec kafka_layout_option_specs[];

/* A zeroed one is ready for planning. A column is an index, or -1. */
struct kafka_layout {
    const struct kafka_layout_options *options;
    const struct field *fields;
    int key;
    int timestamp;
    int *headers;
    struct buffer text;
};

/* Replaces any earlier plan. The schema must outlast this one. */
MUST_CHECK bool kafka_layout_plan(struct kafka_layout *layout, const struct kafka_layout_options *options,
                                  const struct schema *schema, struct error *err);
void kafka_layout_free(struct kafka_layout *layout);

/* Appends a line for each loss that lies in Kafka's nature. */
void kafka_layout_list_losses(const struct kafka_layout *layout, struct buffer *losses);

/* Each appends its part of `record`, before and after the value, and fails on a row that `topic` would refuse. */
MUST_CHECK bool kafka_layout_key(const struct kafka_layout *layout, const struct value *values,
                                 const struct kafka_topic *topic, struct buffer *out, struct kafka_record *record,
                                 struct error *err);
MUST_CHECK bool kafka_layout_extras(struct kafka_layout *layout, const struct value *values,
                                    const struct kafka_topic *topic, struct buffer *out, struct kafka_record *record,
                                    struct error *err);

static inline bool kafka_layout_has_extras(const struct kafka_layout *layout)
{
    return layout->timestamp >= 0 || layout->options->headers.count;
}
