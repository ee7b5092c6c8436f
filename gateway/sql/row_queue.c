#include "gateway/sql/row_queue.h"

struct row_block {
    struct row_block *next;
    struct buffer rows;
    const char *unread;
};

void row_queue_push(struct row_queue *queue, struct sql_result *result)
{
    if (!result->row_count)
        return;
    struct row_block *block = NEW(struct row_block);
    *block = (struct row_block){ NULL, result->rows, result->rows.data };
    *(queue->head ? &queue->tail->next : &queue->head) = block;
    queue->tail = block;
    queue->row_count += result->row_count;
    queue->size += result->rows.size;
    result->rows = queue->spare;
    queue->spare = (struct buffer){ 0 };
}

static void drop_head(struct row_queue *queue)
{
    struct row_block *head = queue->head;
    queue->head = head->next;
    if (!queue->spare.data && head->rows.capacity <= 4 * SQL_FETCH_BYTES)
        queue->spare = (struct buffer){ head->rows.data, 0, head->rows.capacity };
    else
        buffer_free(&head->rows);
    free(head);
}

const char *row_queue_next(struct row_queue *queue)
{
    if (queue->head->next && queue->head->unread == queue->head->rows.data + queue->head->rows.size)
        drop_head(queue);
    for (size_t ahead = 512; ahead < 768; ahead += 64) /* it has left the cache while it waited */
        __builtin_prefetch(queue->head->unread + ahead);
    return queue->head->unread;
}

void row_queue_pop(struct row_queue *queue, size_t size)
{
    queue->head->unread += size;
    queue->row_count--;
    queue->size -= size;
}

void row_queue_clear(struct row_queue *queue)
{
    while (queue->head)
        drop_head(queue);
    queue->row_count = queue->size = 0;
}

void row_queue_free(struct row_queue *queue)
{
    row_queue_clear(queue);
    buffer_free(&queue->spare);
}
