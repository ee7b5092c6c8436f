/* The options of a Kafka source. */
#pragma once

#include "gateway/config/config.h"
#include "gateway/kafka/metadata.h"
#include "gateway/kafka/options.h"
#include "gateway/registry/options.h"

enum tombstones { TOMBSTONES_SKIP, TOMBSTONES_DELETE };

struct kafka_source_options {
    struct kafka_options kafka;
    struct registry_options registry;
    struct text_list topics;
    struct kafka_metadata metadata;
    const char *group;
    const char *start;
    bool stop_at_end;
    bool shared;
    enum tombstones tombstones;
    int64_t start_time; /* `start`, as kafka_survey_all takes it */
};

extern const struct option_spec kafka_source_option_specs[];

/* A source_type's `check`. */
MUST_CHECK bool kafka_source_check(void *untyped, const struct job_config *job, const struct section *section,
                                   struct error *err);

/* For values of the job's `schema`. */
MUST_CHECK struct decoder *kafka_source_decoder(const struct kafka_source_options *options,
                                                const struct job_config *job, struct error *err);
