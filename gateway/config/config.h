/* A configuration file, parsed and checked. It outlives the jobs that run from it, and never changes but for the
 * options marked `live` of a source or sink that a reload has kept. */
#pragma once

#include "gateway/config/option.h"
#include "gateway/core/log.h"
#include "gateway/transform/rules.h"

/* Of sources, and of outputs. */
enum { MAX_TYPES = 16 };

enum wave_mark { MARK_NO, MARK_RECORD_COUNT, MARK_WINDOW_PUNCTUATIONS, MARK_END_OF_INPUT };

/* What a source is like under its options. Zero suits an input that has an end, and nothing else of note. */
struct source_traits {
    bool is_endless;    /* the input goes on until the job is stopped, as a rule */
    bool is_shared;     /* several instances divide it among them */
    bool gives_deletes; /* some of its rows are a ROW_DELETE */

    /* Another identity may well stand for the same rows, so the job fails rather than read them again. The source has
     * an option `identity` by which the user says so. */
    bool may_move;

    struct text_list inputs; /* their names, if its identity follows from only the first; see engine/inputs.h */
    const char *sole_use;    /* what it reads, if only one job of a process can */
    const char *caveat;      /* a limit on every promise, as a phrase for `wavegate check` */

    /* A kind that fetches rejected rows anew, in a replay, instead of reading them from their rejects. `wavegate run`
     * then begins with that replay. */
    const struct source_type *refetcher;
};

struct source_config {
    const struct source_type *type;
    struct source_traits traits;
    void *options;             /* what the type's table filled */
    struct schema *schema;     /* or NULL */
    struct schema *row_schema; /* with the columns that the source adds; or NULL */
    int64_t max_tuple_size;
    struct source_rules written_rules;
    uint64_t digest; /* a reload keeps the source while this is the same */
};

/* What an output is like under its options. */
struct sink_traits {
    const char *promise; /* of delivery, as a phrase such as "exactly once, each wave visible at once" */
    bool can_delete;     /* it takes a ROW_DELETE */
    bool overwrites;     /* it replaces the target's data when sink_is_at_beginning */

    /* The first rows settle the target's schema, so a reload of the rules needs a new sink. */
    bool keeps_first_schema;

    /* `open` keeps every earlier writer of its key from committing, on whatever host it is, and writers of different
     * keys can work side by side. A shared job needs that. */
    bool can_be_fenced;

    /* The target cannot store a checkpoint, and shows rows as it gets them. The engine then notes each commit in the
     * state folder before the next. */
    bool is_forgetful;
};

struct output_config {
    const char *name;
    const struct sink_type *type;
    struct sink_traits traits;
    void *options;
    const char *reject_file_path;           /* the job's, unless the output has its own */
    int64_t abort_after_rows, abort_window; /* 0 is off */
    struct schema *schema;                  /* of its rows; NULL if the source has yet to tell */
    const char *losses; /* a line for each, from the type's `review`; NULL if the schema is not known */
    struct output_rules written_rules;
    uint64_t digest; /* a reload keeps the sink while this is the same */
};

/* Makes a job the replay of another's rejects. */
struct replay_config {
    const char *folder;     /* for its own ledger */
    const char *job_source; /* the identity of the other's source, under which the outputs know it */
};

struct job_config {
    const char *name;
    const char *state_dir; /* the job's own folder, inside the configuration's */
    struct source_config source;
    struct output_config *outputs;
    size_t output_count;
    enum wave_mark mark_end_of_wave;
    int64_t record_count;
    int64_t max_delay; /* FOREVER for marked waves, unless it was set */
    const char *reject_file_path;
    int64_t reject_file_max_size;
    int64_t abort_after_rejects, abort_window; /* 0 is off */
    int64_t restart_after;                     /* FOREVER is never */
    struct job_rules written_rules;
    json_t *rules;                      /* those of the source, the job and its outputs, for transform_new */
    const struct replay_config *replay; /* or NULL */
    uint64_t digest;                    /* of all that is configured */
    struct config *owner;
};

struct config {
    const char *path;
    const char *state_dir;
    struct address admin_listen; /* the host is NULL if it is off */
    enum log_level log_level;
    enum log_format log_format;
    struct job_config *jobs;
    size_t job_count;
};

/* The error starts with the file and line. Any thread may call it. */
MUST_CHECK struct config *config_load(const char *path, struct error *err);

/* Gives up the loader's reference. Accepts NULL. */
void config_free(struct config *config);

/* For the loop's thread. After the last release, the configuration lasts while any cleaning up holds the loop. */
struct config *config_retain(struct config *config);
void config_release(struct config *config);

/* Reads only `state_dir`, so it needs none of the jobs' secrets. The caller frees it. */
MUST_CHECK char *config_find_state_dir(const char *path, struct error *err);

/* The job's reject file and then its outputs', each once. The list and its paths live in `arena`. */
struct text_list job_reject_files(const struct job_config *job, struct arena *arena);

/* For a source's `check`: refuses marked waves that could never end. `has_end` says that the input can end, and
 * `has_windows` that it can carry window punctuations. */
MUST_CHECK bool check_waves_can_end(const struct job_config *job, bool has_end, bool has_windows,
                                    const struct section *section, struct error *err);
