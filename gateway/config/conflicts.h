/* What two jobs of one process cannot both use. */
#pragma once

#include "gateway/config/config.h"

/* Refuses a job that has a reject file, or an input that only one can read, in common with an earlier job. */
MUST_CHECK bool check_no_conflicts(const struct job_config *job, const struct section *section, struct error *err);
