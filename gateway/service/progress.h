/* On a terminal, a line for each running job below the log. */
#pragma once

#include "gateway/service/service.h"

/* NULL unless standard error is a terminal that can move its cursor. */
struct progress *progress_new(const struct service *service);

/* Takes the lines away. Accepts NULL. */
void progress_free(struct progress *progress);
