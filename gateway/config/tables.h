/* The options that do not depend on a source's or an output's type. */
#pragma once

#include "gateway/config/config.h"

extern const struct option_spec top_level_options[];  /* struct config */
extern const struct option_spec job_options[];        /* struct job_config */
extern const struct option_spec any_source_options[]; /* struct source_config */
extern const struct option_spec any_output_options[]; /* struct output_config */

/* In the order of enum wave_mark, then NULL. */
extern const char *const wave_mark_names[];
