/* Publishes the spool's bundles in order, each exactly once: it stages the files, stores a record of what is to be
 * done, and does it. After a crash it does the rest of the last record. All calls but the first two block. */
#pragma once

#include "gateway/file_output/slots.h"
#include "gateway/file_output/staging.h"
#include "gateway/hive/loader.h"

struct publisher {
    /* The owner sets these, and keeps what they point to. */
    struct destination destination;
    struct hive_loader *loader; /* or NULL */
    const char *subject;
    const char *state_folder;
    const char *record_folder; /* on a remote file system, for a copy of each record */
    bool leaves_trace;         /* on the local one: a file in the destination shows that the output has written there */

    int64_t published; /* the offset in the spool */

    struct staging_site site;
    char *key;
    char *trace_path; /* of the copy or the trace, or NULL */
    bool has_trace;
    struct slots slots;
    json_t *record;       /* the last, or NULL */
    size_t untried_files; /* the last of its files, which this process knows that nothing has tried to place */
    struct spool_cursor cursor;
    int64_t trimmed;
    struct staging *staging; /* of the next bundle, or NULL */
    struct arena paths;
};

void publisher_init(struct publisher *publisher);
void publisher_free(struct publisher *publisher);

/* Gives up what was only staged, and loads the last record. If the remote copy is ahead, because the state folder was
 * lost, `*stray` is that copy: the caller empties the spool and passes it to publisher_adopt. Else it is NULL. */
MUST_CHECK bool publisher_open(struct publisher *publisher, const char *key, json_t **stray, struct error *err);
MUST_CHECK bool publisher_adopt(struct publisher *publisher, json_t *stray, struct error *err);

/* Follows those two: does the rest of the last record, and removes what earlier attempts left. */
MUST_CHECK bool publisher_recover(struct publisher *publisher, struct error *err);

/* Refuses a destination that rows of this layout must not go to. It writes nothing. */
MUST_CHECK bool publisher_check(struct publisher *publisher, const struct layout *layout, struct error *err);

/* Comes before the first rows: notes at the destination that the output starts at `checkpoint`, unless it has. */
MUST_CHECK bool publisher_announce(struct publisher *publisher, const char *checkpoint, struct error *err);

/* Publishes the bundles before `sealed`, and works ahead on the next, which is in the spool up to `written`. */
MUST_CHECK bool publisher_run(struct publisher *publisher, int64_t sealed, int64_t written, struct error *err);
