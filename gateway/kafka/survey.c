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

static bool find_group_offsets(struct kafka_survey *survey, struct kafka_client *client, struct error *err)
{
    int32_t count = survey->topic.partition_count;
    survey->at_time = xrealloc(survey->at_time, (size_t)count, sizeof *survey->at_time);
    rd_kafka_topic_partition_list_t *list =
        kafka_partition_list(rd_kafka_topic_name(client->topic), count, RD_KAFKA_OFFSET_INVALID);
    rd_kafka_resp_err_t code = rd_kafka_committed(client->handle, list, KAFKA_REQUEST_TIMEOUT);
    for (int i = 0; i < list->cnt && !code; i++) {
        const rd_kafka_topic_partition_t *found = &list->elems[i];
        code = found->err;
        survey->group_has_offsets |= found->offset >= 0;
        survey->at_time[found->partition] = found->offset >= 0 ? found->offset : survey->earliest[found->partition];
    }
    rd_kafka_topic_partition_list_destroy(list);
    return kafka_succeeded(code, "read the group's offsets", err);
}

static bool find_offsets_at(struct kafka_survey *survey, struct kafka_client *client, int64_t time, struct error *err)
{
    if (!kafka_topic_offsets(client, survey->topic.partition_count, time, &survey->at_time, err))
        return false;
    for (int32_t partition = 0; partition < survey->topic.partition_count; partition++)
        if (survey->at_time[partition] < 0 || survey->at_time[partition] > survey->latest[partition])
            survey->at_time[partition] = survey->latest[partition];
    return true;
}

bool kafka_survey_all(struct kafka_survey *survey, struct kafka_client *client, int64_t time, struct error *err)
{
    return kafka_survey_range(survey, client, err) &&
           (time == KAFKA_AT_GROUP ? find_group_offsets(survey, client, err)
                                   : find_offsets_at(survey, client, time, err)) &&
           find_cluster(survey, client, err);
}

void kafka_survey_free(struct kafka_survey *survey)
{
    free(survey->latest);
    free(survey->earliest);
    free(survey->at_time);
    free(survey->cluster);
}
