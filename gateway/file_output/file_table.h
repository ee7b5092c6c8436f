/* The files of one bundle, found by partition folder and part, each with the rows gathered for it in memory. */
#pragma once

#include "codec/base/arena.h"

struct gathered_file {
    struct bytes folder; /* "column=value/" for each level, with a NUL behind it */
    uint32_t part;
    uint32_t index; /* in the order of arrival */
    struct buffer rows;
    size_t row_count;
    int64_t size; /* of the rows that have left the buffer */
    struct gathered_file *next_in_bucket;
};

/* A zeroed table is empty and ready. */
struct file_table {
    struct gathered_file **files;
    size_t count;
    struct gathered_file **buckets;
    size_t capacity;
    struct arena arena;
};

/* Adds the file if it is new. */
struct gathered_file *file_table_get(struct file_table *table, struct bytes folder, uint32_t part);

/* Empties the file's buffer, whose memory it keeps only if files are few. */
void file_table_drop_rows(const struct file_table *table, struct gathered_file *file);

/* Leaves the table empty and ready. */
void file_table_free(struct file_table *table);
