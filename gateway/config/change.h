/* What differs between two configurations, as the option tables tell it. Each part is summed up in a digest when it is
 * loaded, so that the files that it names count as they were then. */
#pragma once

#include "gateway/config/config.h"

/* Sets the digests of the job, its source and its outputs. */
void change_take_digests(struct job_config *job);

/* Copies the options that are marked `live` from one struct of this table to another. */
void change_copy_live(const struct option_spec *table, const void *from, void *to);
