/* Encoded records on their way to a connection. It knows where each ends, so that sending can stop between two. */
#pragma once

#include "gateway/tcp/connection.h"

/* A zeroed outbox is empty and ready. Append a record to `records`, then call outbox_end_record. */
struct outbox {
    struct buffer records;
    struct buffer ends; /* of size_t */
    size_t sent;
    bool is_indivisible; /* its bytes are packed: each depends on those before, so none can be dropped */
};

static inline void outbox_end_record(struct outbox *outbox)
{
    if (!outbox->is_indivisible)
        buffer_append(&outbox->ends, &outbox->records.size, sizeof outbox->records.size);
}

static inline bool outbox_is_empty(const struct outbox *outbox)
{
    return outbox->records.size == 0;
}

static inline bool outbox_is_full(const struct outbox *outbox)
{
    return outbox->records.size >= 256 * KIB;
}

static inline struct bytes outbox_unsent(const struct outbox *outbox)
{
    return bytes_after(buffer_bytes(&outbox->records), outbox->sent);
}

/* Sends what the connection takes now. The outbox is empty once all is sent. */
MUST_CHECK bool outbox_send(struct outbox *outbox, struct connection *connection, struct error *err);

/* Drops the records of which no byte has been sent. */
void outbox_drop_unbegun(struct outbox *outbox);

void outbox_clear(struct outbox *outbox);
void outbox_free(struct outbox *outbox);
