/* The options that a Kafka source and a Kafka output share, and the librdkafka configuration made from them. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "gateway/kafka/security.h"

enum { KAFKA_MAX_TOPIC_NAME = 249 };

struct kafka_options {
    struct text_list brokers;
    const struct format *format;
    struct kafka_security security;
    struct pair_list properties;
};

extern const struct option_spec kafka_option_specs[];

MUST_CHECK bool kafka_options_check(struct kafka_options *options, const struct section *section, struct error *err);

/* Fails if librdkafka would make no client of `conf`, which it takes. It connects to nothing. */
MUST_CHECK bool kafka_conf_check(const struct kafka_options *options, rd_kafka_type_t type, rd_kafka_conf_t *conf,
                                 const struct section *section, struct error *err);

/* The value of one of the user's properties, or NULL. */
const char *kafka_options_property(const struct kafka_options *options, const char *name);

/* Checks one name from the option `topic`. */
MUST_CHECK bool kafka_check_topic_name(const char *name, const struct section *section, struct error *err);

/* From options that passed the check. The user's properties override `defaults`, which end with { 0 }. A default that
 * the linked librdkafka does not know is left out. */
rd_kafka_conf_t *kafka_conf_new(const struct kafka_options *options, const struct pair *defaults);

/* For the gateway's own settings, which cannot be wrong. */
void kafka_conf_set(rd_kafka_conf_t *conf, const char *name, const char *value);
void kafka_conf_set_number(rd_kafka_conf_t *conf, const char *name, int64_t value);
int64_t kafka_conf_number(const rd_kafka_conf_t *conf, const char *name);
