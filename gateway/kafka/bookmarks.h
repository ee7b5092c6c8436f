/* The offsets that a client commits to its group, so that lag tools see how far the job has come. */
#pragma once

#include "gateway/kafka/client.h"

/* The client's `result` handler passes on the commits' results. */
struct kafka_bookmarks *kafka_bookmarks_new(struct kafka_client *client);
void kafka_bookmarks_take_result(struct kafka_bookmarks *bookmarks, rd_kafka_event_t *result);

/* Commits it soon. */
void kafka_bookmarks_set(struct kafka_bookmarks *bookmarks, const char *topic, int32_t partition, int64_t offset);

/* Drops those that are still to be committed. */
void kafka_bookmarks_forget(struct kafka_bookmarks *bookmarks);

/* The end has two steps: one on the loop as the client is closed, and one in its farewell, which commits the rest. */
void kafka_bookmarks_close(struct kafka_bookmarks *bookmarks);
void kafka_bookmarks_flush_and_free(struct kafka_bookmarks *bookmarks);
