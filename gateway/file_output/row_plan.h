/* How the rows of one schema are encoded, and which file each goes to. */
#pragma once

#include "gateway/file_output/layout.h"
#include "gateway/file_output/options.h"
#include "gateway/hive/loader.h"

struct row_plan {
    struct schema *schema;   /* NULL if none is known yet; then there is only the layout */
    struct encoder *encoder; /* of the columns that the files hold */
    struct hive_fit *fit;    /* to the table that the files are for, or NULL */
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

/* Replaces what the plan held, also on failure. A zeroed plan holds nothing. `loader` may be NULL. */
MUST_CHECK bool row_plan_make(struct row_plan *plan, const struct file_output_options *options, bool is_remote,
                              struct hive_loader *loader, struct schema *schema, struct error *err);
void row_plan_free(struct row_plan *plan);

/* Sets `plan->folder` and the part. Returns the values for row_plan_encode, or NULL for a row that has no place. */
MUST_CHECK const struct value *row_plan_place(struct row_plan *plan, const struct value *values, uint32_t *part,
                                              struct error *err);

/* As encode_row. */
MUST_CHECK bool row_plan_encode(struct row_plan *plan, const struct value *values, struct buffer *out,
                                struct error *err);
