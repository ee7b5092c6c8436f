#include "gateway/kafka/topic.h"

#include <poll.h>
#include <string.h>

/* A new topic takes a moment to reach every broker. In milliseconds. */
enum { PROPAGATION_TIME = 2000, PROPAGATION_STEP = 20 };

static bool is_missing(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
}

bool kafka_topic_look_up(struct kafka_client *client, struct kafka_topic *topic, struct error *err)
{
    const char *name = rd_kafka_topic_name(client->topic);
    const struct rd_kafka_metadata *metadata;
    rd_kafka_resp_err_t code = rd_kafka_metadata(client->handle, 0, client->topic, &metadata, KAFKA_REQUEST_TIMEOUT);
    if (code)
        return error_transient(err, "no broker answers about topic %s: %s", name, rd_kafka_err2str(code));

    code = metadata->topic_cnt == 1 ? metadata->topics[0].err : RD_KAFKA_RESP_ERR__BAD_MSG;
    topic->partition_count = code ? 0 : metadata->topics[0].partition_cnt;
    topic->broker = metadata->orig_broker_id;
    if (topic->broker < 0 && metadata->broker_cnt) /* a bootstrap address has no id */
        topic->broker = metadata->brokers[0].id;
    rd_kafka_metadata_destroy(metadata);
    if (code && !is_missing(code))
        return error_transient(err, "cannot look up topic %s: %s", name, rd_kafka_err2str(code));
    return true;
}

bool kafka_topic_require(struct kafka_client *client, struct kafka_topic *topic, struct error *err)
{
    for (int waited = 0, step = PROPAGATION_STEP;; waited += step, step *= 2) {
        if (!kafka_topic_look_up(client, topic, err))
            return false;
        if (topic->partition_count)
            return true;
        if (waited >= PROPAGATION_TIME || client->closing)
            return error_set(err, "topic %s does not exist; create it", rd_kafka_topic_name(client->topic));
        poll(NULL, 0, step);
    }
}

/* An admin request under way. */
struct request {
    rd_kafka_AdminOptions_t *options;
    rd_kafka_queue_t *replies;
};

static struct request request_new(struct kafka_client *client, rd_kafka_admin_op_t operation)
{
    struct request request = { rd_kafka_AdminOptions_new(client->handle, operation),
                               rd_kafka_queue_new(client->handle) };
    rd_kafka_AdminOptions_set_request_timeout(request.options, KAFKA_REQUEST_TIMEOUT, NULL, 0);
    return request;
}

/* Frees the request. There is always a reply, if only that it timed out. */
static rd_kafka_event_t *request_finish(struct request request)
{
    rd_kafka_event_t *reply = NULL;
    while (!reply)
        reply = rd_kafka_queue_poll(request.replies, -1);
    rd_kafka_AdminOptions_destroy(request.options);
    rd_kafka_queue_destroy(request.replies);
    return reply;
}

static enum kafka_cleanup parse_cleanup(const char *policy)
{
    if (!strstr(policy, "compact"))
        return KAFKA_CLEANUP_DELETE;
    return strstr(policy, "delete") ? KAFKA_CLEANUP_BOTH : KAFKA_CLEANUP_COMPACT;
}

static void take_settings(const rd_kafka_ConfigResource_t *resource, struct kafka_topic *topic)
{
    size_t count;
    bool stamps_itself = false;
    const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(resource, &count);
    for (size_t i = 0; i < count; i++) {
        const char *name = rd_kafka_ConfigEntry_name(entries[i]);
        const char *value = rd_kafka_ConfigEntry_value(entries[i]);
        if (!value)
            continue;
        if (strcmp(name, "max.message.bytes") == 0)
            topic->max_message_bytes = strtoull(value, NULL, 10);
        else if (strcmp(name, "cleanup.policy") == 0)
            topic->cleanup = parse_cleanup(value);
        else if (strcmp(name, "message.timestamp.before.max.ms") == 0)
            topic->max_time_before = strtoll(value, NULL, 10);
        else if (strcmp(name, "message.timestamp.after.max.ms") == 0)
            topic->max_time_after = strtoll(value, NULL, 10);
        else if (strcmp(name, "message.timestamp.type") == 0)
            stamps_itself = strcmp(value, "LogAppendTime") == 0;
    }
    if (stamps_itself)
        topic->max_time_before = topic->max_time_after = 0;
}

void kafka_topic_read_settings(struct kafka_client *client, struct kafka_topic *topic)
{
    struct request request = request_new(client, RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS);
    /* Left to itself the library waits for a controller, which a cluster without admin calls never names. */
    rd_kafka_AdminOptions_set_broker(request.options, topic->broker, NULL, 0);
    rd_kafka_ConfigResource_t *resource =
        rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, rd_kafka_topic_name(client->topic));
    rd_kafka_DescribeConfigs(client->handle, &resource, 1, request.options, request.replies);
    rd_kafka_ConfigResource_destroy(resource);

    rd_kafka_event_t *reply = request_finish(request);
    if (!rd_kafka_event_error(reply)) {
        size_t count;
        const rd_kafka_ConfigResource_t **resources = rd_kafka_DescribeConfigs_result_resources(reply, &count);
        if (count == 1)
            take_settings(resources[0], topic);
    }
    rd_kafka_event_destroy(reply);
}

static bool check_created(rd_kafka_event_t *reply, const char *name, struct error *err)
{
    rd_kafka_resp_err_t code = rd_kafka_event_error(reply);
    const char *cause = code ? rd_kafka_event_error_string(reply) : NULL;
    size_t count = 0;
    const rd_kafka_topic_result_t **results = code ? NULL : rd_kafka_CreateTopics_result_topics(reply, &count);
    if (count) {
        code = rd_kafka_topic_result_error(results[0]);
        cause = rd_kafka_topic_result_error_string(results[0]);
    }
    if (!code || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS)
        return true;
    return error_transient(err, "cannot create topic %s: %s; have it created with cleanup.policy=compact", name,
                           cause ? cause : rd_kafka_err2str(code));
}

bool kafka_topic_create_compacted(struct kafka_client *client, struct error *err)
{
    enum { BROKERS_DEFAULT = -1 };
    const char *name = rd_kafka_topic_name(client->topic);
    rd_kafka_NewTopic_t *topic = allocated(rd_kafka_NewTopic_new(name, 1, BROKERS_DEFAULT, NULL, 0));
    rd_kafka_NewTopic_set_config(topic, "cleanup.policy", "compact");
    rd_kafka_NewTopic_set_config(topic, "segment.bytes", "4194304"); /* the newest segment is never compacted */

    struct request request = request_new(client, RD_KAFKA_ADMIN_OP_CREATETOPICS);
    rd_kafka_CreateTopics(client->handle, &topic, 1, request.options, request.replies);
    rd_kafka_NewTopic_destroy(topic);
    rd_kafka_event_t *reply = request_finish(request);
    bool created = check_created(reply, name, err);
    rd_kafka_event_destroy(reply);
    return created;
}

rd_kafka_topic_partition_list_t *kafka_partition_list(const char *topic, int32_t count, int64_t offset)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(count);
    for (int32_t partition = 0; partition < count; partition++)
        rd_kafka_topic_partition_list_add(list, topic, partition)->offset = offset;
    return list;
}

static rd_kafka_resp_err_t list_offsets(struct kafka_client *client, int32_t count, int64_t when, int64_t *offsets)
{
    rd_kafka_topic_partition_list_t *list = kafka_partition_list(rd_kafka_topic_name(client->topic), count, when);
    rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(client->handle, list, KAFKA_REQUEST_TIMEOUT);
    for (int i = 0; i < list->cnt && !code; i++) {
        const rd_kafka_topic_partition_t *found = &list->elems[i];
        bool unanswered = when < 0 && found->offset < 0;
        code = !found->err && unanswered ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE : found->err;
        offsets[found->partition] = found->offset;
    }
    rd_kafka_topic_partition_list_destroy(list);
    return code;
}

static bool awaits_leader(rd_kafka_resp_err_t code)
{
    return is_missing(code) || code == RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION ||
           code == RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
}

bool kafka_topic_offsets(struct kafka_client *client, int32_t count, int64_t when, int64_t **offsets, struct error *err)
{
    *offsets = xrealloc(*offsets, (size_t)count, sizeof **offsets);
    for (int waited = 0, step = PROPAGATION_STEP;; waited += step, step *= 2) {
        rd_kafka_resp_err_t code = list_offsets(client, count, when, *offsets);
        if (!code)
            return true;
        if (!awaits_leader(code) || waited >= PROPAGATION_TIME || client->closing)
            return error_transient(err, "cannot list the offsets of topic %s: %s", rd_kafka_topic_name(client->topic),
                                   rd_kafka_err2str(code));
        poll(NULL, 0, step);
    }
}
