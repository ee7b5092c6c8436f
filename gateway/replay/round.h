/* One round of replay. The rejects that are owed are first copied aside, so that a round that a crash interrupts goes
 * on with the same rows at the same positions, whatever has been edited meanwhile. All of this blocks. */
#pragma once

#include "gateway/rejects/backlog.h"

struct round {
    struct job_config job; /* the one to run: it has the copy for its source, and only the outputs that are owed rows */
    struct replay_config replay;
    const struct job_config *original;
    const char *rows_path;
    const char *identity;
    size_t row_count;
    bool was_interrupted; /* an earlier process began it */
    struct arena arena;
};

/* Takes up the round that is under way, or else begins one. With no rows there is nothing to run or to close. */
MUST_CHECK bool round_open(struct round *round, const struct job_config *job, const struct backlog *backlog,
                           struct error *err);

/* After its job has finished: saves what became of each row. */
MUST_CHECK bool round_close(const struct round *round, struct backlog *backlog, struct error *err);

void round_free(struct round *round);

/* In the copy, a line is a reject with this member added: the output that is to get the row, unless all are. */
#define OWED_TO "owed_to"

static inline const char *owed_to(const json_t *members)
{
    return json_string_value(json_object_get(members, OWED_TO));
}
