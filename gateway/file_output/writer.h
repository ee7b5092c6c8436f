/* The one writer of files, over any file system. A kind of output that uses it has a `struct file_sink` for its struct,
 * starts its options with a `struct file_output_options`, and supplies `create`.
 *
 * The loop encodes rows into frames. One blocking_call at a time adds them to the spool and commits; another publishes.
 */
#pragma once

#include "gateway/file_output/options.h"
#include "gateway/file_output/setup.h"
#include "gateway/hive/loader.h"

struct file_sink {
    struct sink base;
    struct file_writer *writer; /* outlives the sink, to publish what is committed */
};

/* The writer frees `files`, and `loader`, which may be NULL. `record_folder` is for a remote file system, and else
 * NULL. */
void file_sink_create(struct sink *sink, struct file_system *files, const char *record_folder,
                      struct hive_loader *loader);

void file_sink_destroy(struct sink *sink);
void file_sink_open(struct sink *sink, const char *key);
void file_sink_write(struct sink *sink, const struct rows *rows);
void file_sink_commit(struct sink *sink, const char *checkpoint);
void file_sink_finish(struct sink *sink);

/* The members of a sink_type that are the same for every file system. */
#define FILE_SINK_STEPS                                                                                               \
    .size = sizeof(struct file_sink), .destroy = file_sink_destroy, .open = file_sink_open, .write = file_sink_write, \
    .commit = file_sink_commit, .finish = file_sink_finish
