/* Runs the jobs of a configuration, starts those that fail again, reloads, and answers signals and systemd. */
#pragma once

#include "gateway/config/config.h"

/* Between process_begin and process_end. If `persistent`, a failed job starts again even when no other is running. The
 * service takes a reference to the configuration. */
struct service *service_new(struct config *config, bool persistent);

/* Optional. Opens the control socket, and `admin_listen` if that is set. */
MUST_CHECK bool service_listen(struct service *service, struct error *err);

/* Runs the loop until no job is left to run, and returns the process's exit status. */
int service_run(struct service *service);

/* What SIGTERM does: stops every job, and bounds the time until the process exits. */
void service_stop(struct service *service);

/* What SIGHUP does. One reload runs at a time, and all that are asked for meanwhile are served by the next. Returns the
 * number of the one that serves this request. */
uint64_t service_reload(struct service *service);

/* A new object, which docs/monitoring.md describes. */
json_t *service_report(const struct service *service);

/* NULL if there is no such job, or it has finished. */
struct job *service_find_job(const struct service *service, const char *name);

void service_free(struct service *service);
