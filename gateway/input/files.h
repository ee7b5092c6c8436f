/* Reads the files of a path as one source, and keeps its cursor. These functions make up a source_type. */
#pragma once

#include "gateway/engine/source.h"
#include "gateway/input/leg_reader.h"

struct file_source {
    struct source base;
    struct file_task *task; /* what is being listed or synced off the loop; or NULL */
    struct matches *matches;
    struct trail *trail;
    struct fetcher *fetcher;

    struct route route;
    size_t next_leg;
    struct leg_reader reader; /* between legs it has none */
    uint64_t size_behind;     /* of the files before that */
    bool has_failed;          /* for the reason in `failure`, after the rows that were given */
    struct error failure;

    struct place cursor;
    json_t *sought; /* which the cursor may borrow its name from */

    /* The rows that were passed last, and how far lines have been counted among them. */
    struct counted_rows {
        const struct row *next;
        struct place place;
    } passed, located;
};

void files_open(struct source *source, const json_t *recorded);
void files_close(struct source *source);
json_t *files_edge(struct source *source, enum source_edge edge);
bool files_seek(struct source *source, const json_t *from, const json_t *until, struct error *err);
enum read_result files_read(struct source *source, struct batch *batch, struct error *err);
void files_advance(struct source *source, const struct batch *batch, size_t first, size_t count);
json_t *files_position(struct source *source);
json_t *files_locate(struct source *source, const struct row *row);
void files_sync(struct source *source);
void files_release(struct source *source, const json_t *position);
double files_progress(struct source *source);
