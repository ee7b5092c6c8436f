/* Reads files off the loop, one chunk ahead of whoever takes the bytes. */
#pragma once

#include "gateway/input/plain_file.h"

typedef void fetcher_ready_fn(void *context);

struct fetcher *fetcher_new(const char *scratch_folder, fetcher_ready_fn *on_ready, void *context);
void fetcher_free(struct fetcher *fetcher); /* accepts NULL */

/* Drops what was read ahead, and reads from `offset` of the plain bytes. The bytes before `needed_from` will be taken
 * only once. The packing is copied. */
void fetcher_start(struct fetcher *fetcher, const char *path, const struct packing *packing, uint64_t offset,
                   uint64_t needed_from);

/* STREAM_MORE comes with a chunk, valid until the next call. After STREAM_HUNGRY, `on_ready` is called. */
MUST_CHECK enum stream_result fetcher_take(struct fetcher *fetcher, const struct chunk **chunk, struct error *err);

/* Nobody will go back before this offset of this file, nor to a file that was opened before it. */
void fetcher_release(struct fetcher *fetcher, const char *path, uint64_t offset);
