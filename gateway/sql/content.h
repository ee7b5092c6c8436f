/* include_content: gives each row the bytes of the file that it names, one file at a time and off the loop.
 *
 * A large file is also staged in output_directory, where a second reading of its row finds the same bytes whatever has
 * become of the original. Each row's label has the time at which it was read, and so has its position: once that is
 * released, the files that were last used before then are removed. */
#pragma once

#include "gateway/sql/reader.h"

/* A zeroed one is ready. */
struct sql_content {
    struct content_load *load;
};

/* As sql_reader_read into an empty batch, with the content if that is included. After READ_WAIT the reader's `on_news`
 * follows. */
enum read_result sql_content_read(struct sql_content *content, struct sql_reader *reader, struct batch *batch,
                                  struct error *err);

/* Drops the rows that were not yet given. */
void sql_content_stop(struct sql_content *content);

void sql_content_release(const struct source *source, int64_t read_at);
