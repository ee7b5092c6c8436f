/* Bytes that are added at the back and used up from the front. A zeroed queue is empty and ready. */
#pragma once

#include "codec/base/buffer.h"

struct byte_queue {
    struct buffer buffer;
    size_t used;
};

static inline struct bytes queue_unread(const struct byte_queue *queue)
{
    return bytes_after(buffer_bytes(&queue->buffer), queue->used);
}

/* The buffer to append to. Unread bytes move only when no more than were used up, so the moving stays linear. */
static inline struct buffer *queue_back(struct byte_queue *queue)
{
    if (queue->used >= queue->buffer.size - queue->used) {
        buffer_drop_front(&queue->buffer, queue->used);
        queue->used = 0;
    }
    return &queue->buffer;
}
