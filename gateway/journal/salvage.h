/* `wavegate journal salvage`. */
#pragma once

#include <stdio.h>

#include "gateway/config/config.h"

/* Prints, as rejects, the rows that the job cannot read from the journal but that can still be decoded. Sets `count`.
 * This blocks. */
MUST_CHECK bool journal_salvage(const char *folder, const struct job_config *job, FILE *out, uint64_t *count,
                                struct error *err);
