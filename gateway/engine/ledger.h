/* A job's own record in the state folder: one JSON object, read and replaced off the loop.
 *
 *   source     the identity of the source that all but `inputs` is about
 *   inputs     for each input that the job has read, the one under which its position is stored (inputs.h)
 *   committed  the checkpoint that every output has reached
 *   released   the position that the source has been told of
 *   outputs    each output's checkpoint, by its key
 *   reset      the checkpoint of the last `wavegate reset`, which replaces all earlier ones
 *   cuts       the checkpoints of aborts that some output has yet to pass
 *   hold       the abort that holds the job: its cut's order, its output, its reason
 *   rules      by hash, the rules that some output may yet need
 *   rejects    for each reject file, where the lines start that a replay could meet again
 */
#pragma once

#include "codec/base/error.h"
#include "gateway/core/json.h"

typedef void ledger_idle_fn(void *context);

struct ledger {
    json_t *record; /* the owner changes it, then saves it */
    json_t *saved;  /* as it is on disk; NULL until loaded */
    bool failed;    /* the last load or save did, for the reason in `err` */
    struct error err;

    const char *folder;
    ledger_idle_fn *on_idle;
    void *context;
    struct ledger_task *task;
    bool save_again;
};

void ledger_init(struct ledger *ledger, const char *folder, ledger_idle_fn *on_idle, void *context);
void ledger_free(struct ledger *ledger);

/* Loading creates the folder. Saves that come while one is under way are joined into one. */
void ledger_load(struct ledger *ledger);
void ledger_save(struct ledger *ledger);

static inline bool ledger_is_busy(const struct ledger *ledger)
{
    return ledger->task != NULL;
}

/* The record in `folder`, empty if there is none. This blocks. */
MUST_CHECK json_t *ledger_read(const char *folder, struct error *err);
