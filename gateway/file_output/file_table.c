#include "gateway/file_output/file_table.h"

#include <xxhash.h>

enum { FIRST_CAPACITY = 16, FEW_FILES = 4 };

static struct gathered_file **bucket_of(const struct file_table *table, struct bytes folder, uint32_t part)
{
    uint64_t hash = folder.size ? XXH3_64bits(folder.data, folder.size) : 0;
    return &table->buckets[(hash + part) & (table->capacity - 1)];
}

static void link_file(struct file_table *table, struct gathered_file *file)
{
    struct gathered_file **bucket = bucket_of(table, file->folder, file->part);
    file->next_in_bucket = *bucket;
    *bucket = file;
}

static void grow(struct file_table *table)
{
    table->capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY;
    table->files = xrealloc(table->files, table->capacity, sizeof(struct gathered_file *));
    free(table->buckets);
    table->buckets = xcalloc(table->capacity, sizeof(struct gathered_file *));
    for (size_t i = 0; i < table->count; i++)
        link_file(table, table->files[i]);
}

struct gathered_file *file_table_get(struct file_table *table, struct bytes folder, uint32_t part)
{
    if (table->count == table->capacity)
        grow(table);
    struct gathered_file *file = *bucket_of(table, folder, part);
    while (file && !(file->part == part && bytes_equal(file->folder, folder)))
        file = file->next_in_bucket;
    if (file)
        return file;
    file = arena_alloc(&table->arena, sizeof *file);
    *file = (struct gathered_file){ { arena_copy(&table->arena, folder), folder.size }, part, (uint32_t)table->count };
    table->files[table->count++] = file;
    link_file(table, file);
    return file;
}

void file_table_drop_rows(const struct file_table *table, struct gathered_file *file)
{
    file->rows.size = 0;
    file->row_count = 0;
    if (table->count > FEW_FILES)
        buffer_free(&file->rows);
}

void file_table_free(struct file_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        buffer_free(&table->files[i]->rows);
    free(table->files);
    free(table->buckets);
    arena_free(&table->arena);
    *table = (struct file_table){ 0 };
}
