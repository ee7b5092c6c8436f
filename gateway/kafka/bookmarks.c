#include "gateway/kafka/bookmarks.h"

#include "gateway/core/loop.h"

/* In milliseconds. */
enum { COMMIT_DELAY = 500, LAST_COMMIT_TIMEOUT = 3000 };

struct kafka_bookmarks {
    struct kafka_client *client;
    rd_kafka_topic_partition_list_t *unsent;
    struct timer *next_commit;
    bool committing;
};

void kafka_bookmarks_forget(struct kafka_bookmarks *bookmarks)
{
    rd_kafka_topic_partition_list_destroy(bookmarks->unsent);
    bookmarks->unsent = rd_kafka_topic_partition_list_new(0);
}

/* One at a time, because librdkafka begins no partition while a commit is open. */
static void commit(void *context)
{
    struct kafka_bookmarks *bookmarks = context;
    struct kafka_client *client = bookmarks->client;
    if (bookmarks->committing) {
        timer_start(bookmarks->next_commit, COMMIT_DELAY);
    } else if (bookmarks->unsent->cnt) {
        bookmarks->committing = !rd_kafka_commit_queue(client->handle, bookmarks->unsent, client->events, NULL, NULL);
        kafka_bookmarks_forget(bookmarks);
    }
}

struct kafka_bookmarks *kafka_bookmarks_new(struct kafka_client *client)
{
    struct kafka_bookmarks *bookmarks = NEW(struct kafka_bookmarks);
    *bookmarks = (struct kafka_bookmarks){ client, rd_kafka_topic_partition_list_new(0), timer_new(commit, bookmarks) };
    return bookmarks;
}

void kafka_bookmarks_take_result(struct kafka_bookmarks *bookmarks, rd_kafka_event_t *result)
{
    rd_kafka_resp_err_t code = rd_kafka_event_error(result);
    struct error err;
    bookmarks->committing = false;
    if (code != RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS &&
        !kafka_succeeded(code, "commit offsets to the group, so its lag is out of date", &err))
        kafka_client_warn(bookmarks->client, err.text);
}

void kafka_bookmarks_set(struct kafka_bookmarks *bookmarks, const char *topic, int32_t partition, int64_t offset)
{
    rd_kafka_topic_partition_t *mark = rd_kafka_topic_partition_list_find(bookmarks->unsent, topic, partition);
    if (!mark)
        mark = rd_kafka_topic_partition_list_add(bookmarks->unsent, topic, partition);
    mark->offset = offset;
    if (!timer_is_running(bookmarks->next_commit))
        timer_start(bookmarks->next_commit, COMMIT_DELAY);
}

void kafka_bookmarks_close(struct kafka_bookmarks *bookmarks)
{
    timer_free(bookmarks->next_commit);
}

void kafka_bookmarks_flush_and_free(struct kafka_bookmarks *bookmarks)
{
    rd_kafka_t *handle = bookmarks->client->handle;
    rd_kafka_queue_t *replies = rd_kafka_queue_new(handle);
    if (bookmarks->unsent->cnt && !rd_kafka_commit_queue(handle, bookmarks->unsent, replies, NULL, NULL))
        rd_kafka_event_destroy(rd_kafka_queue_poll(replies, LAST_COMMIT_TIMEOUT));
    rd_kafka_queue_destroy(replies);
    rd_kafka_topic_partition_list_destroy(bookmarks->unsent);
    free(bookmarks);
}
