#include "gateway/kafka/fetch.h"

#include "gateway/kafka/options.h"

void kafka_fetch_init(struct kafka_fetch *fetch, struct kafka_client *client, struct kafka_scan *scan)
{
    const rd_kafka_conf_t *conf = rd_kafka_conf(client->handle);
    *fetch = (struct kafka_fetch){ client, scan, rd_kafka_topic_partition_list_new(0) };
    fetch->wake_after.records = (size_t)kafka_conf_number(conf, "queued.min.messages") / 4;
    fetch->wake_after.bytes = (size_t)kafka_conf_number(conf, "queued.max.messages.kbytes") * KIB / 4;
}

void kafka_fetch_free(struct kafka_fetch *fetch)
{
    if (fetch->assigned)
        rd_kafka_topic_partition_list_destroy(fetch->assigned);
}

bool kafka_fetch_assign(struct kafka_fetch *fetch, int32_t first, struct error *err)
{
    rd_kafka_topic_partition_list_t *added = rd_kafka_topic_partition_list_new(0);
    for (int32_t partition = first; partition < fetch->scan->count; partition++) {
        int64_t offset = kafka_scan_first_offset(fetch->scan, partition);
        if (offset == RD_KAFKA_OFFSET_INVALID)
            continue;
        kafka_client_gather(fetch->client, partition);
        rd_kafka_topic_partition_list_add(added, fetch->scan->topic, partition)->offset = offset;
        rd_kafka_topic_partition_list_add(fetch->assigned, fetch->scan->topic, partition);
    }
    rd_kafka_error_t *result = added->cnt ? rd_kafka_incremental_assign(fetch->client->handle, added) : NULL;
    bool succeeded = kafka_succeeded(rd_kafka_error_code(result), "start reading", err);
    rd_kafka_error_destroy(result);
    rd_kafka_topic_partition_list_destroy(added);
    return succeeded;
}

/* A fetcher that has found the queue full sleeps for a second, unless it is given a request to send. This one's answer
 * is of no interest, so it is not waited for. */
static void wake_fetchers(struct kafka_fetch *fetch)
{
    rd_kafka_topic_partition_list_t *question = rd_kafka_topic_partition_list_copy(fetch->assigned);
    for (int i = 0; i < question->cnt; i++)
        question->elems[i].offset = RD_KAFKA_OFFSET_END;
    rd_kafka_offsets_for_times(fetch->client->handle, question, 0);
    rd_kafka_topic_partition_list_destroy(question);
    fetch->taken.records = fetch->taken.bytes = 0;
}

static void stop_fetching(struct kafka_fetch *fetch, int32_t partition)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(list, fetch->scan->topic, partition);
    rd_kafka_pause_partitions(fetch->client->handle, list);
    rd_kafka_topic_partition_list_destroy(list);
}

/* The library hides transaction markers, but its position steps over them. */
static bool note_progress(struct kafka_fetch *fetch, struct error *err)
{
    rd_kafka_position(fetch->client->handle, fetch->assigned);
    for (int i = 0; i < fetch->assigned->cnt; i++) {
        const rd_kafka_topic_partition_t *at = &fetch->assigned->elems[i];
        if (!kafka_scan_reach(fetch->scan, at->partition, at->offset, err))
            return false;
    }
    return true;
}

static bool handle_notice(struct kafka_fetch *fetch, const rd_kafka_message_t *notice, struct error *err)
{
    if (notice->err == RD_KAFKA_RESP_ERR__PARTITION_EOF)
        return kafka_scan_reach(fetch->scan, notice->partition, notice->offset, err);
    /* If the offset is gone, the next start finds that out and names the range. */
    return error_transient(err, "cannot read topic %s, partition %d: %s", fetch->scan->topic, notice->partition,
                           rd_kafka_message_errstr(notice));
}

struct poll {
    struct kafka_fetch *fetch;
    kafka_record_fn *take;
    void *context;
    struct error *err;
    bool full;
    bool failed;
};

static void handle_message(struct poll *poll, const rd_kafka_message_t *message)
{
    struct kafka_fetch *fetch = poll->fetch;
    if (UNLIKELY(message->err)) {
        poll->failed = !handle_notice(fetch, message, poll->err);
        return;
    }
    fetch->taken.records++;
    fetch->taken.bytes += message->len;
    enum kafka_verdict verdict = kafka_scan_judge(fetch->scan, message, poll->err);
    if (LIKELY(verdict == KAFKA_TAKE))
        poll->full = !poll->take(poll->context, message);
    else if (verdict == KAFKA_BEYOND)
        stop_fetching(fetch, message->partition);
    poll->failed = verdict == KAFKA_MISMATCH;
}

static void on_message(rd_kafka_message_t *message, void *context)
{
    struct poll *poll = context;
    handle_message(poll, message);
    if (poll->full || poll->failed)
        rd_kafka_yield(poll->fetch->client->handle);
}

/* Serving a partition serves the queue that it is forwarded to. Unlike the calls that take that queue, this one takes
 * its lock once for many messages, yet leaves the rest where the fetchers count them. */
static bool serve_some(struct poll *poll)
{
    const struct kafka_fetch *fetch = poll->fetch;
    return rd_kafka_consume_callback(fetch->client->topic, fetch->assigned->elems[0].partition, 0, on_message, poll) >
           0;
}

enum kafka_poll_result kafka_fetch_poll(struct kafka_fetch *fetch, kafka_record_fn *take, void *context,
                                        struct error *err)
{
    if (!fetch->assigned->cnt)
        return KAFKA_POLL_DRY;
    struct poll poll = { fetch, take, context, err };
    while (!poll.full && !poll.failed && serve_some(&poll))
        continue;
    if (fetch->taken.records > fetch->wake_after.records || fetch->taken.bytes > fetch->wake_after.bytes)
        wake_fetchers(fetch);
    if (poll.failed || (!poll.full && !note_progress(fetch, err)))
        return KAFKA_POLL_FAILED;
    return poll.full ? KAFKA_POLL_FULL : KAFKA_POLL_DRY;
}
