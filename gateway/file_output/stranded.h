/* Committed rows wait in a spool, and only the output that committed them can publish them. These find the spools
 * whose output is no longer configured. They read a few small files, and only if there is such a spool. */
#pragma once

#include "gateway/config/config.h"

/* Fails if rows wait in the job's folder for an output that it does not have. */
MUST_CHECK bool check_for_stranded_rows(const struct job_config *job, struct error *err);

/* Logs the rows that wait for jobs which are not in the configuration. */
void report_stranded_jobs(const struct config *config);

/* Says where the rows for `target` are, and what to do about them. Returns false. */
bool error_rows_wait(struct error *err, const char *target, const char *folder);
