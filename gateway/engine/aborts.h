/* The counts behind abort_after_rows and abort_after_rejects. They are stored in each checkpoint, so they stay exact
 * through crashes. */
#pragma once

#include "gateway/config/config.h"
#include "gateway/core/json.h"

/* A window is counted in this many steps, and a step is forgotten when its last row has left the window. */
enum { TALLY_STEPS = 64 };

struct tally {
    const char *output; /* NULL for the rejects */
    int64_t limit;      /* 0 is off */
    int64_t window;     /* 0 is since the last resume */
    int64_t in_open_wave;
    int64_t in_steps;
    struct tally_step {
        int64_t last_time; /* milliseconds since 1970 */
        int64_t count;
    } steps[TALLY_STEPS + 2];
    size_t step_count;
};

struct aborts {
    struct tally *outputs;
    struct tally *rejects; /* the one after those */
    bool enabled;
    bool any_in_open_wave;
};

void aborts_init(struct aborts *aborts, const struct job_config *config);
void aborts_free(struct aborts *aborts);

/* Counts a row of the open wave, and says whether it reaches the limit. */
bool aborts_count(struct aborts *aborts, struct tally *tally);

/* The open wave's rows now belong in a checkpoint. */
void aborts_end_wave(struct aborts *aborts);

/* Counts a row of a wave that is already being delivered, and says whether the limit is reached. */
bool tally_count_late(struct tally *tally);

/* Whether the waves that have ended reach the limit. */
bool tally_is_reached(struct tally *tally);

/* The caller frees it. */
char *tally_describe(const struct tally *tally);

/* The counts of the waves that have ended; NULL if there are none. */
json_t *aborts_to_json(const struct aborts *aborts);
void aborts_from_json(struct aborts *aborts, const json_t *json);
