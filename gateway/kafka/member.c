#include "gateway/kafka/member.h"

#include "gateway/core/loop.h"
#include "gateway/kafka/bookmarks.h"

/* In milliseconds. */
enum { CONFIRM_AGAIN_AFTER = 500 };

struct kafka_member {
    struct kafka_member_options options;
    struct kafka_client *client;
    struct kafka_bookmarks *bookmarks;
    rd_kafka_topic_partition_list_t *owned; /* NULL during a rebalance */
    int64_t rebalancing_since;

    rd_kafka_topic_partition_list_t *sample; /* the partition that a confirmation under way asks about */
    bool sample_is_outdated;
    struct timer *confirm_again;
};

static void announce(struct kafka_member *member)
{
    json_t *names = allocated(json_array());
    for (int i = 0; member->owned && i < member->owned->cnt; i++)
        json_array_append_new(names,
                              json_sprintf("%s-%d", member->owned->elems[i].topic, member->owned->elems[i].partition));
    member->options.handlers->assigned(member->options.owner, names);
    json_decref(names);
}

static void replace_list(rd_kafka_topic_partition_list_t **list, rd_kafka_topic_partition_list_t *with)
{
    if (*list)
        rd_kafka_topic_partition_list_destroy(*list);
    *list = with;
}

static void on_assigned(struct kafka_member *member, const rd_kafka_topic_partition_list_t *partitions)
{
    rd_kafka_topic_partition_list_t *none = rd_kafka_topic_partition_list_new(0);
    rd_kafka_assign(member->client->handle, none);
    rd_kafka_topic_partition_list_destroy(none);
    replace_list(&member->owned, rd_kafka_topic_partition_list_copy(partitions));
    rd_kafka_topic_partition_list_sort(member->owned, NULL, NULL);
    announce(member);
}

/* Every rebalance revokes all partitions, and most come back. Their work goes on meanwhile, because it is the outputs
 * that keep two owners apart. Only a member that was thrown out knows that they have other owners by now. */
static void on_revoked(struct kafka_member *member)
{
    bool lost = rd_kafka_assignment_lost(member->client->handle);
    replace_list(&member->owned, NULL);
    member->rebalancing_since = loop_now();
    member->sample_is_outdated = true;
    kafka_bookmarks_forget(member->bookmarks);
    rd_kafka_assign(member->client->handle, NULL);
    if (lost)
        announce(member);
}

static void on_event(void *context, rd_kafka_event_t *event)
{
    struct kafka_member *member = context;
    if (rd_kafka_event_type(event) != RD_KAFKA_EVENT_REBALANCE)
        kafka_bookmarks_take_result(member->bookmarks, event);
    else if (rd_kafka_event_error(event) == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS)
        on_assigned(member, rd_kafka_event_topic_partition_list(event));
    else
        on_revoked(member);
}

/* The coordinator takes a commit only from a member of the current generation. This one changes no offset. */
static bool commit_sample(void *context, struct error *err)
{
    struct kafka_member *member = context;
    rd_kafka_t *handle = member->client->handle;
    if (!kafka_succeeded(rd_kafka_committed(handle, member->sample, KAFKA_REQUEST_TIMEOUT), "reach the group", err))
        return false;
    if (member->sample->elems[0].offset < 0)
        member->sample->elems[0].offset = 0;
    return kafka_succeeded(rd_kafka_commit(handle, member->sample, false), "confirm the group's assignment", err);
}

static void on_sample_committed(void *context, const struct error *failure)
{
    struct kafka_member *member = context;
    replace_list(&member->sample, NULL);
    if (failure)
        kafka_client_warn(member->client, failure->text);
    if (failure || member->sample_is_outdated)
        timer_start(member->confirm_again, CONFIRM_AGAIN_AFTER);
    else
        announce(member);
}

/* During a rebalance, its end is the answer. */
void kafka_member_confirm(struct kafka_member *member)
{
    if (!member->owned || !member->owned->cnt || member->sample || timer_is_running(member->confirm_again))
        return;
    member->sample = rd_kafka_topic_partition_list_new(1);
    member->sample_is_outdated = false;
    rd_kafka_topic_partition_list_add(member->sample, member->owned->elems[0].topic, member->owned->elems[0].partition);
    kafka_client_call(member->client, commit_sample, on_sample_committed);
}

static void confirm_again(void *member)
{
    kafka_member_confirm(member);
}

void kafka_member_set_bookmark(struct kafka_member *member, const char *topic, int32_t partition, int64_t offset)
{
    if (member->owned && rd_kafka_topic_partition_list_find(member->owned, topic, partition))
        kafka_bookmarks_set(member->bookmarks, topic, partition, offset);
}

int64_t kafka_member_wait(const struct kafka_member *member)
{
    return member->owned ? 0 : loop_now() - member->rebalancing_since;
}

static void on_broken(void *context, const struct error *err)
{
    struct kafka_member *member = context;
    member->options.handlers->failed(member->options.owner, err);
}

static void leave_group(void *context)
{
    struct kafka_member *member = context;
    kafka_bookmarks_flush_and_free(member->bookmarks);
    rd_kafka_consumer_close(member->client->handle);
}

static void free_member(void *context)
{
    struct kafka_member *member = context;
    replace_list(&member->owned, NULL);
    replace_list(&member->sample, NULL);
    free(member);
}

static rd_kafka_conf_t *new_conf(const struct kafka_member_options *options)
{
    static const struct pair defaults[] = {
        { "session.timeout.ms", "15000" },
        { "heartbeat.interval.ms", "1000" },
        { "topic.metadata.refresh.interval.ms", "5000" }, /* which is how added partitions are found */
        { 0 },
    };
    rd_kafka_conf_t *conf = kafka_conf_new(options->kafka, defaults);
    kafka_conf_set(conf, "group.id", options->group);
    kafka_conf_set(conf, "enable.auto.commit", "false");
    kafka_conf_set(conf, "partition.assignment.strategy", "roundrobin");
    return conf;
}

static bool subscribe(struct kafka_member *member, struct error *err)
{
    rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(0);
    for (size_t i = 0; i < member->options.topics.count; i++)
        rd_kafka_topic_partition_list_add(topics, member->options.topics.items[i], RD_KAFKA_PARTITION_UA);
    rd_kafka_resp_err_t code = rd_kafka_subscribe(member->client->handle, topics);
    rd_kafka_topic_partition_list_destroy(topics);
    return kafka_succeeded(code, "join the group", err);
}

struct kafka_member *kafka_member_new(const struct kafka_member_options *options, struct error *err)
{
    static const struct kafka_handlers handlers = {
        .result = on_event, .broken = on_broken, .farewell = leave_group, .free = free_member, .joins_group = true
    };
    struct kafka_member *member = NEW(struct kafka_member);
    *member = (struct kafka_member){ *options, .rebalancing_since = loop_now() };
    struct kafka_client_options client = { RD_KAFKA_CONSUMER, new_conf(options), options->kafka,
                                           options->topics.items[0], options->subject };
    member->client = kafka_client_new(&client, &handlers, member, err);
    if (!member->client) {
        free_member(member);
        return NULL;
    }
    member->bookmarks = kafka_bookmarks_new(member->client);
    member->confirm_again = timer_new(confirm_again, member);
    if (subscribe(member, err))
        return member;
    kafka_member_close(member);
    return NULL;
}

void kafka_member_close(struct kafka_member *member)
{
    if (!member)
        return;
    timer_free(member->confirm_again);
    kafka_bookmarks_close(member->bookmarks);
    kafka_client_close(member->client);
}
