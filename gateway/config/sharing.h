/* What two jobs cannot share. */
#pragma once

#include "gateway/config/config.h"

/* Refuses a job that has a reject file, or an input that only one can read, in common with an earlier job. */
MUST_CHECK bool check_nothing_shared(const struct job_config *job, const struct section *section, struct error *err);
