/* Turns rows into the spool's frames, and decides where one bundle ends and the next begins. It does no I/O. */
#pragma once

#include "gateway/file_output/file_table.h"
#include "gateway/file_output/row_plan.h"

/* Where the spool stands. Each commit stores it. */
struct spool_state {
    int64_t end;
    int64_t sealed; /* the end of the last whole bundle; one is open if that is not `end` */
    bool has_begun; /* any bundle, ever */
    struct {
        int64_t fingerprint; /* of its layout */
        int64_t began_at;
        int64_t largest_file;
        int64_t file_count;
        bool replaces;
    } bundle;
};

struct bundler {
    const struct file_output_options *options;
    bool is_remote;
    struct hive_loader *loader; /* or NULL */
    struct row_plan plan;
    struct spool_state state;
    struct buffer frames; /* the last ones before `state.end`; the owner takes them away */

    struct file_table files;
    size_t gathered;                         /* bytes in their buffers */
    int64_t inherited_size, inherited_files; /* from before the last restart */
    int64_t committed_size, committed_sealed;
    bool must_replace, is_full;
};

void bundler_free(struct bundler *bundler);

/* Gives up what is not committed, and goes on from `state`. */
void bundler_restart(struct bundler *bundler, const struct spool_state *state);

/* Plans for the rows that follow. The schema is NULL if none is known. */
MUST_CHECK bool bundler_use_schema(struct bundler *bundler, struct schema *schema, struct error *err);

/* The next bundle starts here, and replaces what is at the destination. */
void bundler_replace(struct bundler *bundler);

/* A failure rejects the row. */
MUST_CHECK bool bundler_add_row(struct bundler *bundler, const struct value *values, struct error *err);
void bundler_end_wave(struct bundler *bundler);

/* Moves the gathered rows into frames. */
void bundler_flush(struct bundler *bundler);

/* Flushes for a commit. The open bundle ends with it if it is full, or if `seals`. */
void bundler_commit(struct bundler *bundler, const char *checkpoint, bool seals);

static inline bool bundle_is_open(const struct spool_state *state)
{
    return state->sealed != state->end;
}
