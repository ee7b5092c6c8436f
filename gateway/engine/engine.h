/* The inside of a job, shared by the engine's files and by nothing else.
 *
 * A job is a state machine that takes one step on each turn that the loop gives it. Sources, sinks and files only
 * note what happened and wake it, so no step runs inside another.
 *
 *   job.c          the phases, starting and ending
 *   source.c       the engine's side of the source; output.c is that of each sink
 *   recovery.c     opening everything, and finding where each output stands
 *   planning.c     choosing what to do from there
 *   flow.c         moving rows: feed.c -> router.c -> output.c
 *   commit.c       making them durable
 *   record.c       what the ledger says
 *   reconfigure.c  taking a new configuration
 *   reset.c        moving every output to an edge of the source
 *   shares.c       running a job for each share of a shared source
 *   report.c       what the status says; summary.c has the totals
 *
 * Each other file is a part with a header of its own.
 */
#pragma once

#include "gateway/core/loop.h"
#include "gateway/engine/feed.h"
#include "gateway/engine/job.h"
#include "gateway/engine/ledger.h"
#include "gateway/engine/shares.h"
#include "gateway/engine/tap.h"
#include "gateway/rejects/rejects.h"

/* Each with what it waits for. */
#define JOB_PHASES(X)                                                                      \
    X(IDLE, idle)                       /* job_start */                                    \
    X(LOADING, loading)                 /* the ledger */                                   \
    X(OPENING_SOURCE, opening_source)   /* the source's identity */                        \
    X(OPENING_OUTPUTS, opening_outputs) /* every output's checkpoint */                    \
    X(RECALLING, recalling)             /* the rejects that are written already */         \
    X(PLANNING, planning)               /* nothing: it chooses among the next five */      \
    X(STREAMING, streaming)             /* rows, which go out as their waves complete */   \
    X(SCOUTING, scouting)               /* the end of a wave that is not held in memory */ \
    X(REPLAYING, replaying)             /* the rows up to `target` */                      \
    X(HELD, held)                       /* `wavegate resume` */                            \
    X(SHARING, sharing)                 /* changes to its shares */                        \
    X(CUTTING, cutting)                 /* the source to be durable up to an abort */      \
    X(SYNCING, syncing)                 /* the source and the rejects to be durable */     \
    X(COMMITTING, committing)           /* every output's answer */                        \
    X(NOTING, noting)                   /* the ledger to be durable */                     \
    X(FINISHING, finishing)             /* every output's last step */                     \
    X(ENDING, ending)                   /* the ledger's last save */

enum job_phase {
#define X(id, name) PHASE_##id,
    JOB_PHASES(X)
#undef X
};

#define X(id, name) void step_##name(struct job *job);
JOB_PHASES(X)
#undef X

/* How long a job that is about to end goes on reading what its source has. */
#define DRAIN_TIME SECOND

enum source_state { SOURCE_CLOSED, SOURCE_OPENING, SOURCE_OPEN };

struct job {
    const struct job_config *config;
    char *subject;
    job_ended_fn *ended;
    void *context;
    const struct job_config *next_config; /* while a reload waits for a wave's end */

    enum job_phase phase;
    enum job_phase after_commit, after_noting;
    struct timer *turn;
    int64_t turn_at; /* when that fires; FOREVER if it is not running */

    struct source *source;
    struct config *source_origin; /* the configuration that its options are in */
    char *source_subject;
    char *identity; /* the source's; NULL until it has opened */
    enum source_state source_state;
    struct retry source_retry;
    bool source_is_syncing;
    bool sync_failed;

    struct output *outputs;
    size_t output_count;
    struct ledger ledger;
    int64_t note_at; /* when to save it next */
    struct retry ledger_retry;
    struct rejects *rejects;
    uint64_t reject_scope;
    struct aborts aborts;
    struct router router;
    struct feed feed;
    struct slice slice; /* taken from the feed, and not yet routed */
    int64_t rules_hash;

    struct checkpoint committed; /* every output has the rows before it */
    struct checkpoint target;    /* of the open commit; while streaming, its position is known only at the end */
    struct checkpoint leg_end;   /* of the stretch being replayed */
    int64_t leg_start;           /* the order at its start: outputs that stand later are left out */
    int64_t last_order;          /* the highest that any checkpoint has had */
    bool commit_is_open;
    bool is_catching_up;         /* the target is where another output stands */
    bool takes_commit_back;      /* an output's reject has tripped an abort, so the open commit must be given up */
    const struct tally *tripped; /* while cutting */
    bool evidence_is_written;    /* the rows up to an abort's cut have been committed */
    int64_t commit_opened_at;
    int64_t next_idle_commit_at; /* until then, a source that runs dry is no reason to commit */
    uint64_t commit_count;
    uint64_t most_rows_read; /* the feed's own count goes back when rows are read again */
    struct history history;
    struct tap_list taps;

    struct shares shares; /* of a shared job */
    struct job *whole;    /* the shared job that this one runs a share of; or NULL */
    char *share;
    LIST_ENTRY(job) siblings;
    char *ledger_folder;

    bool has_no_stranded_rows; /* as its first start found; an output that a reload drops reports its own */
    bool is_resetting;
    enum source_edge reset_edge;
    bool restart_is_expected;
    bool is_stopping;
    bool has_failed;
    int64_t drain_until; /* once stopping or failing, reading goes on until then */
    int64_t give_up_at;  /* on a stop that takes too long */
    int64_t reconfigured_at;
    int64_t rested_at; /* when it last gave back the memory of a burst */
    int64_t revive_intake_at;
    enum job_outcome outcome;
};

#define FOR_EACH_OUTPUT(each, job) \
    for (struct output * (each) = (job)->outputs; (each) < (job)->outputs + (job)->output_count; (each)++)

/* The job that the user knows, in which rows are counted and watched. */
static inline struct job *job_whole(struct job *job)
{
    return job->whole ? job->whole : job;
}

/* job.c */

/* As job_new, for one of `whole`'s shares. */
struct job *job_new_share(struct job *whole, const char *name, job_ended_fn *ended);

void job_enter(struct job *job, enum job_phase phase);
void job_wake(struct job *job);

/* Each step that waits for a time says so anew. */
void job_wake_at(struct job *job, int64_t time);

/* Whether `time` has come; if not, the job is woken when it does. */
bool job_is_due(struct job *job, int64_t time);

void job_end(struct job *job, enum job_outcome outcome);

/* Logs the cause. However the job ends from here, it has failed. */
void job_note_failure(struct job *job, const char *subject, const struct error *err);
void job_fail(struct job *job, const struct error *err);

static inline bool job_is_winding_down(const struct job *job)
{
    return job->is_stopping || job->has_failed || job->next_config;
}

bool any_output_is(const struct job *job, enum output_state state);
bool any_output_is_busy(const struct job *job);

/* The parts that are built from the configuration, the source and the outputs. */
void job_init_parts(struct job *job);
void job_free_parts(struct job *job);

/* source.c */

void job_create_source(struct job *job);
void job_destroy_source(struct job *job);

/* A slow output can keep a failed job from ending, and so from restarting. Its source must not lose rows meanwhile. */
void revive_intake(struct job *job);

/* Begins to make the rows before the cursor durable. */
void sync_source(struct job *job);

/* Whether the last sync is over. Ends the job if it has failed. */
bool source_is_synced(struct job *job);

/* recovery.c */

/* Gives up the open commit, and starts again from what the outputs say. */
void recover(struct job *job);

/* planning.c */

/* The earliest place after `order`, and before the target, where an output stands or an abort cut; else the target. */
void find_leg_end(struct job *job, int64_t order);

/* flow.c */

void start_streaming(struct job *job);
void start_scouting(struct job *job, const struct checkpoint *from);

/* Brings the outputs that are in the commit up to `target`, from `from`, where the earliest of them stands. */
void start_replaying(struct job *job, const struct checkpoint *from);

/* commit.c */

/* Makes `target` a checkpoint that follows all others, for rows routed now. It has no position yet. */
void choose_new_target(struct job *job);

/* Sets the target's position to the source's cursor. */
void fix_target_here(struct job *job);

/* Opens a commit to `target` for every output that stands before it, or for `only` if that is not NULL. */
void commit_open(struct job *job, const char *only);
void commit_start(struct job *job);

/* Has every output store where it stands, marked as shared, with no rows. They must be level. */
void commit_as_shared(struct job *job);

/* A forgetful output shows rows before their commit, and must not show one that a power cut could still take from the
 * others. Returns whether it has begun a sync for that. */
bool sync_before_showing(struct job *job);

/* Whether no output has let anyone see a row of the open commit. */
bool commit_can_be_taken_back(const struct job *job);

/* Records that the job is held at `target`, then writes the evidence. */
void abort_at_target(struct job *job, const struct tally *tripped);

/* record.c */

static inline json_t *record_get(const struct job *job, const char *key)
{
    return json_object_get(job->ledger.record, key);
}

/* Forgets all that is about another source. */
void record_adopt_source(struct job *job);

/* Records where each output stands, and sets `committed` to the earliest. */
void record_outputs(struct job *job);

/* Records one output's commit ahead of the others', which may never come. */
void record_output(const struct output *output);

/* Lets the source know of `committed`, once the ledger is saved. */
void record_release(struct job *job);
bool record_is_released(const struct job *job);

const json_t *record_find_rules(const struct job *job, int64_t hash);

/* Saves the ledger within a second. */
void record_save_soon(struct job *job);
void record_save(struct job *job);

/* Saves the ledger, and goes on with `phase` once it is durable. */
void record_save_then(struct job *job, enum job_phase phase);
void record_on_idle(void *context);

/* reconfigure.c */

/* Whether the job, which is ending, will go on with this output's sink. */
bool output_outlasts_end(const struct output *output);

/* Shuts the outputs that keep a reload waiting, so that the commit goes on as in an outage. If it is the source or a
 * file that does, ends the job. */
void abandon_what_is_dead(struct job *job);

/* Starts a job that has ended on `next_config`. */
void switch_configuration(struct job *job);

/* summary.c */

/* Rows that the gateway has read or taken in, and that the output has not committed. */
uint64_t pending_rows(struct job *job, const struct output *output);

/* The source's own counters, as a new object. */
json_t *source_counters(struct job *job);

/* reset.c */

void reset_positions(struct job *job);
