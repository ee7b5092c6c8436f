/* An aborted job is held until someone resumes it. The release is a file beside the ledger, so that it can be given
 * whether or not the service is running. */
#pragma once

#include "codec/base/error.h"
#include "gateway/core/json.h"

/* Whether `hold`, from a ledger in `folder`, has been released. */
bool hold_is_released(const char *folder, const json_t *hold);

/* Releases the job whose state is in `folder`, and appends why it was held. Fails if it is not held. */
MUST_CHECK bool hold_release(const char *folder, struct buffer *reason, struct error *err);
