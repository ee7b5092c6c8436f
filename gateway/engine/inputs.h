/* A source with several inputs stores all their positions under the first. The ledger remembers which that was for
 * each, because a list with another first input would find no position and deliver their rows again. */
#pragma once

#include "gateway/config/config.h"

/* Fails if the ledger's `record` has one of the job's inputs under another first one. */
MUST_CHECK bool inputs_check(const struct job_config *job, const json_t *record, struct error *err);

/* The same for the record in the state folder, if that can be read. This blocks. */
MUST_CHECK bool inputs_check_stored(const struct job_config *job, struct error *err);

void inputs_note(const struct job_config *job, json_t *record);
