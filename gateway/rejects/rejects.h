/* A job's rejects on their way to its reject files. Each is written once: before the job reads rows again, it recalls
 * from the files which of them are rejected already. */
#pragma once

#include "gateway/config/config.h"
#include "gateway/rejects/withheld.h"

typedef void rejects_idle_fn(void *context);

struct rejects *rejects_new(const struct job_config *config, const char *subject, rejects_idle_fn *on_idle,
                            void *context);
void rejects_free(struct rejects *rejects);

/* Queues the line, and logs it unless one was logged lately. */
void rejects_add(struct rejects *rejects, const char *path, const struct reject *reject);

/* Whether all that was queued or asked for is done and durable. If not, `on_idle` is called when it is; a file that
 * cannot be written is tried again for as long as it takes. */
bool rejects_flush(struct rejects *rejects);

/* Whether so much is queued that the job should flush before it adds more. */
bool rejects_are_backed_up(const struct rejects *rejects);

bool rejects_are_being_written(const struct rejects *rejects);

/* Why a file cannot be written, or NULL. */
const char *rejects_failure(const struct rejects *rejects);

/* Follows a flush, and has the next one fill the withheld set anew with the keys of these scopes that lie after
 * `marks`. */
void rejects_recall(struct rejects *rejects, const json_t *marks, const uint64_t *scopes, size_t scope_count);

struct withheld *rejects_withheld(struct rejects *rejects);

/* Every output has committed past every reject written so far, unless recalled ones are still to be met. Returns the
 * new marks to recall from, or NULL if the old ones still hold. */
json_t *rejects_settle(struct rejects *rejects, bool input_ended);
