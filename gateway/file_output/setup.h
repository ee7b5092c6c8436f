/* What follows from a file output's configuration alone, with no I/O. */
#pragma once

#include "gateway/engine/sink.h"
#include "gateway/file_output/publisher.h"

#define STATE_FOLDER_PREFIX "files-"

/* As the members of a sink_type. */
bool file_sink_review(const void *options, struct schema *schema, struct buffer *losses, struct error *err);
void file_sink_own_files(const struct output_config *output, const struct job_config *job, struct own_files *own);

/* Refuses an output whose files an earlier one would overwrite, or the reverse. It ends a sink_type's `check`. */
MUST_CHECK bool file_sink_check_neighbours(const struct output_config *output, const struct job_config *job,
                                           const struct section *section, struct error *err);

/* Where an output to files keeps its spool and its records. */
const char *state_folder_of(const struct job_config *job, const struct output_config *output, struct arena *arena);

/* A publisher with its owner's fields set, but for `record_folder`. What they point to lives in `arena`. */
struct publisher publisher_for(const struct sink *sink, struct file_system *files, struct arena *arena);
