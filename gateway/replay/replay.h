/* Sends a job's outstanding rejects through it again. */
#pragma once

#include "gateway/config/config.h"

/* Runs the loop until that is over, and prints the counts or logs the failure. The caller holds the lock on the state
 * folder, and nothing else is running. */
MUST_CHECK bool replay_job(const struct job_config *job);
