/* What the record of a publication says of its files: where each is staged, and what is to be done with it. */
#pragma once

#include "gateway/file_output/destination.h"

/* All of it outlives the staging. */
struct staging_site {
    const struct destination *destination;
    const char *hidden_folder;  /* inside the destination */
    const char *scratch_folder; /* in the state folder */
};

/* `partition` is that of a table, or empty. */
void record_file(json_t *record, const char *name, const struct file_plan *plan, struct bytes partition);

/* Where one of a record's files is staged, and where it is made on this machine if not there. The caller frees it. */
char *staged_path(const struct staging_site *site, const json_t *record, size_t index);
char *scratch_path(const struct staging_site *site, const json_t *record, size_t index);

/* What a record says of one of its files. */
const char *recorded_file(const json_t *record, size_t index, struct file_plan *plan);

struct history history_of(const json_t *record);
