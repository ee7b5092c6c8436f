/* How the rows of one schema go into a table as it is now. */
#pragma once

#include "codec/batch.h"
#include "gateway/sql/conversion.h"
#include "gateway/sql/table.h"

/* The commonest columns, whose values need no conversion and all fit, if text is ASCII without a NUL. */
enum shortcut { SHORTCUT_NONE, SHORTCUT_8_BYTES, SHORTCUT_4_BYTES, SHORTCUT_TEXT };

struct planned_column {
    enum shortcut shortcut;
    size_t source; /* in the shape */
    struct sql_conversion conversion;
};

struct table_plan {
    struct schema *rows, *shape;
    uint64_t fingerprint; /* of the table */
    const struct sql_dialect *dialect;
    size_t max_row_size;

    /* The columns that are written. Those of the key come last, as they do in an UPDATE. */
    struct sql_column *columns;
    struct planned_column *planned;
    size_t count, key_count;

    struct sql_statement each_row; /* only the kinds and texts of these two are set */
    struct sql_statement in_bulk;  /* quicker, for rows without a delete; it has no text if there is none */
    const struct json_plan *key_reader;
    const struct type *key_tuple;

    bool is_flat;
    struct value *flat;
    struct buffer text;
    struct arena scratch, arena;
};

/* Unmatched columns and losses are logged under `subject`, each once: `warned` remembers them. */
MUST_CHECK struct table_plan *table_plan_new(const struct sql_table_options *options, const struct sql_dialect *dialect,
                                             const struct sql_table *table, struct schema *rows, json_t *warned,
                                             const char *subject, struct error *err);

/* Accepts NULL. */
void table_plan_free(struct table_plan *plan);

/* Appends a ROW_DATA or a ROW_DELETE as a row of parameters; or nothing, if a value does not fit. */
MUST_CHECK bool table_plan_encode(struct table_plan *plan, const struct row *row, struct buffer *out,
                                  struct error *err);

/* Adds the statement that applies such rows in order. */
struct sql_statement *table_plan_apply(const struct table_plan *plan, struct sql_connection *connection,
                                       struct bytes rows, bool has_deletes);
