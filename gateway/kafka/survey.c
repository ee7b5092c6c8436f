#include "gateway/kafka/survey.h"

bool kafka_survey_end(struct kafka_survey *survey, struct kafka_client *client, struct error *err)
{
    return kafka_topic_require(client, &survey->topic, err) &&
           kafka_topic_offsets(client, survey->topic.partition_count, RD_KAFKA_OFFSET_END, &survey->latest, err);
}

/* The end comes last, so that retention cannot move the start past it. */
bool kafka_survey_range(struct kafka_survey *survey, struct kafka_client *client, struct error *err)
{
    if (!kafka_topic_require(client, &survey->topic, err))
        return false;
    int32_t count = survey->topic.partition_count;
    return kafka_topic_offsets(client, count, RD_KAFKA_OFFSET_BEGINNING, &survey->earliest, err) &&
           kafka_topic_offsets(client, count, RD_KAFKA_OFFSET_END, &survey->latest, err);
}

static bool find_cluster(struct kafka_survey *survey, struct kafka_client *client, struct error *err)
{
    char *cluster = rd_kafka_clusterid(client->handle, KAFKA_REQUEST_TIMEOUT);
    if (!cluster)
        return error_transient(err, "the brokers do not tell the cluster's id");
    free(survey->cluster);
    survey->cluster = xstrdup(cluster);
    rd_kafka_mem_free(client->handle, cluster);
    return true;
}

bool kafka_survey_all(struct kafka_survey *survey, struct kafka_client *client, int64_t time, struct error *err)
{
    if (!kafka_survey_range(survey, client, err) ||
        !kafka_topic_offsets(client, survey->topic.partition_count, time, &survey->at_time, err))
        return false;
    for (int32_t partition = 0; partition < survey->topic.partition_count; partition++)
        if (survey->at_time[partition] < 0 || survey->at_time[partition] > survey->latest[partition])
            survey->at_time[partition] = survey->latest[partition];
    return find_cluster(survey, client, err);
}

void kafka_survey_free(struct kafka_survey *survey)
{
    free(survey->latest);
    free(survey->earliest);
    free(survey->at_time);
    free(survey->cluster);
}
