/* The rows that a driver has fetched and the job has yet to read. */
#pragma once

#include "gateway/sql/connection.h"

/* A zeroed queue is empty and ready. */
struct row_queue {
    struct row_block *head, *tail;
    size_t row_count;
    size_t size;
    struct buffer spare; /* for the next fetch */
};

/* Takes the result's rows away from it. */
void row_queue_push(struct row_queue *queue, struct sql_result *result);

/* The queue must not be empty. Only reading a row shows its size. */
const char *row_queue_next(struct row_queue *queue);
void row_queue_pop(struct row_queue *queue, size_t size);

void row_queue_clear(struct row_queue *queue);
void row_queue_free(struct row_queue *queue);
