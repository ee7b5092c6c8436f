/* Runs the jobs of a configuration, starts those that fail again, and answers signals. */
#pragma once

#include "gateway/config/config.h"

/* Between process_begin and process_end. If `persistent`, a failed job starts again even when no other is running. */
struct service *service_new(const struct config *config, bool persistent);

/* Runs the loop until no job is left to run, and returns the process's exit status. */
int service_run(struct service *service);

/* What SIGTERM does: stops every job, and bounds the time until the process exits. */
void service_stop(struct service *service);

void service_free(struct service *service);
