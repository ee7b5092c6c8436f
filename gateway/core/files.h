/* Small file operations with errors that name the path. Those that sync belong on a blocking_call. */
#pragma once

#include <sys/types.h>

#include "codec/base/buffer.h"
#include "codec/base/error.h"

/* Creates a folder and its parents durably, as `mkdir -p` does. */
MUST_CHECK bool make_folders(const char *path, mode_t mode, struct error *err);

/* The folder that holds `path`. The caller frees it. */
char *parent_folder(const char *path);

/* Whether `path` is the folder or lies below it, by its text alone. */
bool path_is_within(const char *path, const char *folder);

/* An absolute path without symbolic links, "." and "..", as far as it exists. The caller frees it. */
char *resolve_path(const char *path);

/* Appends the whole file to `out`. On failure errno is still the cause. */
MUST_CHECK bool read_file(const char *path, struct buffer *out, struct error *err);

/* Each moves every byte, or fails with errno set. A file that ends early is ENODATA. */
MUST_CHECK bool write_at(int fd, struct bytes bytes, off_t offset);
MUST_CHECK bool read_at(int fd, void *out, size_t size, off_t offset);

/* Makes a file's contents, or a folder's names, durable. */
MUST_CHECK bool sync_path(const char *path, struct error *err);
MUST_CHECK bool sync_folder_of(const char *path, struct error *err);

/* After a sync has failed, Linux counts the pages as written, and the next sync succeeds without them. So what a failed
 * sync or a process that is gone may have left is durable only if it is written again. These do that for as much of the
 * range as the file has; the first fails with errno set, and the second also syncs the file and its folder. */
MUST_CHECK bool write_again(int fd, off_t from, off_t to);
MUST_CHECK bool sync_again(const char *path, off_t from, off_t to, struct error *err);

/* Replaces a private file durably: a crash leaves the old contents or the new. */
MUST_CHECK bool replace_file(const char *path, struct bytes contents, struct error *err);
