/* How the rows of one schema are encoded, and which file each goes to. */
#pragma once

#include "gateway/file_output/layout.h"
#include "gateway/file_output/options.h"

struct row_plan {
    struct schema *schema;   /* NULL if none is known yet; then there is only the layout */
    struct encoder *encoder; /* of the columns that the files hold */
    struct layout layout;

    int key_column; /* or -1 */
    struct folder_level *levels;
    size_t level_count;
    uint32_t *kept_columns;
    struct value *kept_values;
    uint32_t next_part;
    struct buffer folder, text;
    struct arena arena;
};

/* Replaces what the plan held, also on failure. A zeroed plan holds nothing. */
MUST_CHECK bool row_plan_make(struct row_plan *plan, const struct file_output_options *options, bool is_remote,
                              struct schema *schema, struct error *err);
void row_plan_free(struct row_plan *plan);

/* Sets `plan->folder` and the part. Fails for a value that cannot name a folder. */
MUST_CHECK bool row_plan_place(struct row_plan *plan, const struct value *values, uint32_t *part, struct error *err);

/* As encode_row. */
MUST_CHECK bool row_plan_encode(struct row_plan *plan, const struct value *values, struct buffer *out,
                                struct error *err);
