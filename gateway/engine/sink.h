/* What the engine asks of an output. Each kind is one constant struct in sinks/, named in sinks/list.c.
 *
 * The engine takes one step at a time:   open, then (write... commit)..., then finish.
 * The sink answers each step once, with sink_done or sink_failed. A commit holds whole waves, and may hold no rows.
 * When one output fails the others still commit; it is then opened again, and gets the rows after its checkpoint.
 */
#pragma once

#include <jansson.h>

#include "gateway/config/config.h"
#include "gateway/core/own_files.h"
#include "gateway/engine/probe.h"

/* The first member of each kind's own struct. */
struct sink {
    const struct job_config *job;
    const struct output_config *config;
    const void *options;
    const char *subject; /* for the log */
    struct output *owner;
};

/* Rows for one output: ROW_DATA, ROW_DELETE if it can delete, and a ROW_WINDOW after each marked wave. */
struct rows {
    struct schema *schema; /* may differ from one write to the next */
    const struct row *items;
    size_t count;
};

struct sink_type {
    const char *name;
    const char *help;
    const struct option_spec *options;
    size_t options_size;

    /* Optional. Checks what the table cannot, and fills in the defaults that depend on other options. */
    bool (*check)(const struct output_config *output, const struct job_config *job, const struct section *section,
                  struct error *err);

    /* What is written to: a topic, table or path. An output whose target changes is a new output. */
    const char *(*target)(const void *options);

    /* Follows `check`. */
    struct sink_traits (*traits)(const void *options);

    /* Optional. Fails if rows of this schema can never be written; else appends a line for each loss that lies in the
     * target's nature. Called by `wavegate check` if the schema is known, and before the first write of each schema. */
    bool (*review)(const void *options, struct schema *schema, struct buffer *losses, struct error *err);

    /* Optional. Adds the files on this machine that it may write, which the job must then not read. */
    void (*own_files)(const struct output_config *output, const struct job_config *job, struct own_files *own);

    /* Optional. Fails if committed rows wait in the job's folder for an output of this kind that the job no longer has.
     * Every kind is asked, at a job's first start. */
    bool (*check_stranded_rows)(const struct job_config *job, struct error *err);

    /* Optional. Tries the endpoint, as probe.h describes. */
    void (*probe)(const struct output_config *output, struct probe *probe);

    /* The sink arrives zeroed but for its first member. `create` does no I/O. `destroy` may come in mid-step, and
     * gives up what is not committed. The engine then frees the struct and hears nothing more; cleaning up that takes
     * time carries on under loop_hold. */
    size_t size;
    void (*create)(struct sink *sink);
    void (*destroy)(struct sink *sink);

    /* Gives up what is not committed, fences earlier writers, and passes the checkpoint stored under `key`, if there is
     * one, to sink_found_checkpoint. It is called again after every failure. The key stands for the job, the output,
     * the target and the source's identity; it is at most 200 bytes of letters, digits and "._-". */
    void (*open)(struct sink *sink, const char *key);

    /* Adds rows to the open commit, beginning one if need be. They are borrowed until the answer, and holding the
     * answer back is how a sink pushes back. */
    void (*write)(struct sink *sink, const struct rows *rows);

    /* Commits the rows together with `checkpoint`, a line of JSON that stays valid until the answer. An outcome that
     * is not known is a transient failure: the next `open` tells. */
    void (*commit)(struct sink *sink, const char *checkpoint);

    /* Optional. The input has ended and all of it is committed. */
    void (*finish)(struct sink *sink);

    /* Optional. Adds its own details to the job's status, as a source's `report` does. */
    void (*report)(struct sink *sink, json_t *counters);
};

/* Every kind, then NULL. */
extern const struct sink_type *const sink_types[MAX_TYPES + 1];

/* A sink calls these on the loop, also from within the step itself. The engine acts on them later. */

void sink_done(struct sink *sink);

/* May also come between steps. The sink lets go of any borrowed rows, and stays quiet until the next `open`. After a
 * transient error that follows with back-off; any other fails the job. */
void sink_failed(struct sink *sink, const struct error *err);

void sink_found_checkpoint(struct sink *sink, struct bytes checkpoint);

/* Whether the open commit is the first of a run that starts from the beginning, the only one that may replace data. */
bool sink_is_at_beginning(const struct sink *sink);

/* Appends the checkpoint where the output stands, before the open commit. */
void sink_append_checkpoint(const struct sink *sink, struct buffer *out);

/* The schema of the output's latest rows, even if all were filtered out; or the configured one; or NULL. */
struct schema *sink_schema(const struct sink *sink);

/* If not, a wave may be taken to end after any row. */
bool sink_gets_marked_waves(const struct sink *sink);

/* Whether the sink gets one share of a shared job, beside others of its kind. */
bool sink_writes_share(const struct sink *sink);

/* Sets aside one of the rows now borrowed, for the reason in `err`. `row` points into them. */
void sink_reject(struct sink *sink, const struct row *row, const struct error *err);

/* The sink needs the open commit's rows anew, or another output of the job holds what it needs until that commit ends.
 * As a transient sink_failed, but it is no outage: the output is opened again at once, and catches up. */
void sink_give_way(struct sink *sink);

/* For a row that the target refuses after its write was answered. The sink follows it with a transient sink_failed;
 * the engine opens it again at once, and rejects that row when it comes round again. */
void sink_reject_on_replay(struct sink *sink, struct origin origin, const struct error *err);
