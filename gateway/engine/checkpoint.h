/* Where an output stands, with all that another needs to get there by the same rows and the same results. */
#pragma once

#include "codec/base/error.h"
#include "gateway/core/json.h"

/* A zeroed checkpoint is unset. */
struct checkpoint {
    json_t *position;
    int64_t order;      /* grows with each checkpoint of a job, so that they compare though positions do not */
    int64_t clock;      /* what expressions took for the time, in microseconds since 1970 */
    int64_t rules;      /* a hash of the rules that routed the rows before it */
    uint64_t rows;      /* read before it */
    json_t *tallies;    /* of the abort rules; or NULL */
    bool at_beginning;  /* the rows after it start a run from the beginning */
    bool is_shared;     /* an output has it stored, and only a shared job may go on from it */
    bool is_cut;        /* it follows the row that tripped an abort */
    uint64_t wave_rows; /* for a cut inside a marked wave, the rows of that wave before it */
};

static inline bool checkpoint_is_set(const struct checkpoint *checkpoint)
{
    return checkpoint->position != NULL;
}

void checkpoint_assign(struct checkpoint *to, const struct checkpoint *from);
void checkpoint_clear(struct checkpoint *checkpoint);

json_t *checkpoint_to_json(const struct checkpoint *checkpoint);

/* Anything that is no checkpoint, NULL too, leaves `to` unset. */
void checkpoint_from_json(struct checkpoint *to, const json_t *json);

/* An output stores the job's checkpoint with that of the last replay inside it. Each commit changes one and keeps the
 * other, so a replay writes as the job does, into the same files, and moves nothing of the job's. `replay` is the
 * identity of a replay's source, or NULL for the job itself; `stored` is NULL if the output has nothing. */
MUST_CHECK json_t *stored_checkpoints_parse(struct bytes text, struct error *err);
void stored_checkpoints_get(const json_t *stored, const char *replay, struct checkpoint *to);
void stored_checkpoints_print(json_t *stored, const char *replay, const struct checkpoint *checkpoint,
                              struct buffer *out);

/* An order later than `earlier`, and than any that a lost state folder may have given out. */
int64_t order_after(int64_t earlier);
