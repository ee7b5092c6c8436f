/* What a consumer asks the brokers about its topic. Each question waits, so it belongs in a kafka_client_call. */
#pragma once

#include "gateway/kafka/topic.h"

/* As a time to start at: where the client's group stands. */
#define KAFKA_AT_GROUP RD_KAFKA_OFFSET_STORED

/* A zeroed one is ready. The arrays have an offset for each partition. */
struct kafka_survey {
    struct kafka_topic topic;
    int64_t *latest; /* the end of what is committed */
    int64_t *earliest;
    int64_t *at_time;
    char *cluster;
    bool group_has_offsets; /* for KAFKA_AT_GROUP. A partition without one stands at its start */
};

/* Finds the partitions and `latest`. */
MUST_CHECK bool kafka_survey_end(struct kafka_survey *survey, struct kafka_client *client, struct error *err);

/* The same, and `earliest`. */
MUST_CHECK bool kafka_survey_range(struct kafka_survey *survey, struct kafka_client *client, struct error *err);

/* The same, and `cluster` and `at_time`. `time` is in milliseconds, RD_KAFKA_OFFSET_BEGINNING, _END or KAFKA_AT_GROUP.
 */
MUST_CHECK bool kafka_survey_all(struct kafka_survey *survey, struct kafka_client *client, int64_t time,
                                 struct error *err);

void kafka_survey_free(struct kafka_survey *survey);
