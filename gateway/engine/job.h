/* A job moves the rows of one source to its outputs, wave by wave. */
#pragma once

#include "gateway/engine/source.h"

enum job_outcome {
    JOB_FINISHED, /* the input ended, and every output has it all */
    JOB_STOPPED,  /* by job_stop */
    JOB_ABORTED,  /* by a rule, and held until `wavegate resume` */
    JOB_FAILED,   /* the cause has been logged */
    JOB_RELOADED, /* by job_reconfigure, and it has started again already */
};

/* Called on a turn of the loop of its own, so it may restart or free the job. */
typedef void job_ended_fn(struct job *job, enum job_outcome outcome, void *context);

/* Does no I/O. The caller holds the lock on the state folder. */
struct job *job_new(const struct job_config *config, job_ended_fn *ended, void *context);

/* Starts a new job, or one that has ended. Until it is freed, a job that has ended keeps its source's intake open. */
void job_start(struct job *job);

/* Instead of job_start: moves every output to an edge of the source, prints what that repeats or skips, and ends. */
void job_reset(struct job *job, enum source_edge edge);

/* Commits the waves that are complete, if the outputs allow it within five seconds, and ends. */
void job_stop(struct job *job);

/* Commits the waves that are complete, without waiting for an output that is dead, and starts again on `config`. A job
 * that has ended does too. Whatever is unchanged keeps its connection. A job that finishes or stops first just ends. */
void job_reconfigure(struct job *job, const struct job_config *config);

/* Tells a job that it will be started again if it fails, so that it does not first work off a backlog. */
void job_expect_restart(struct job *job, bool expected);

/* For a job that ended as JOB_ABORTED: whether it has been resumed since, so that it may be started again. */
bool job_is_released(const struct job *job);

/* How many commits have reached every output, which tells a job that works from one that only fails. */
uint64_t job_commit_count(const struct job *job);

/* A new object, which docs/monitoring.md describes. */
json_t *job_report(struct job *job);

/* Logs what was read, delivered, filtered, rejected and is pending. */
void job_log_summary(struct job *job);

void job_free(struct job *job);
