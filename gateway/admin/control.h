/* The private socket in the state folder, over which commands talk to the running service. A request is one line, and
 * each line of the answer is a JSON object. Any request may be answered with {"error": TEXT}.
 *
 *   status    the service's report
 *   reload    when it is over: {"jobs": {NAME: CHANGE...}}, or {"refused": TEXT}
 *   tap JOB   {"tapping": JOB}; then, until either side closes, lines of "SKIPPED ROW": a count, and the row as JSON
 */
#pragma once

#include "gateway/service/service.h"

/* The caller holds the lock on the state folder. */
MUST_CHECK struct control *control_new(const char *state_dir, struct service *service, struct error *err);

/* Both accept NULL. */
void control_free(struct control *control);
void control_answer_reload(struct control *control, uint64_t number, const json_t *result);

/* For a command: a blocking connection to the service, or -1. */
MUST_CHECK int control_connect(const char *state_dir, struct error *err);
