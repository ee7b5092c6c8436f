/* An output's table: its options, and the statements that look at it and create it. */
#pragma once

#include "gateway/config/unmatched.h"
#include "gateway/sql/connection.h"
#include "gateway/sql/names.h"

struct sql_table_options {
    struct sql_options sql;
    const char *table, *catalog, *schema;
    struct text_list key;
    const char *binary_column;
    bool auto_create, write_ahead_log;
    enum sql_quote quote;
    enum unmatched_action unmatched_column, unmatched_attribute;
    const char *target; /* the table's whole name */
};

/* What the database says of a table. */
struct sql_table {
    const struct sql_column *columns;
    size_t column_count;
    bool takes_copy, can_roll_back; /* see enum sql_fact */
    bool key_decides;               /* the key is the sole index, so that an upsert's quick form is exact */
    size_t max_row_size;
    uint64_t fingerprint; /* of all that */
};

/* The name in SQL of a table in the output's catalog and schema. */
const char *sql_table_name(const struct sql_table_options *options, const struct sql_dialect *dialect,
                           const char *table, struct arena *arena);

/* The columns that rows of this schema are for: flat, and with `binary_column` in the place of `content`. Fails if a
 * column of the key is not among them. */
MUST_CHECK struct schema *sql_table_shape(const struct sql_table_options *options, struct schema *rows,
                                          struct error *err);

/* The place of a column of the shape in the key, or -1. */
int sql_place_in_key(const struct sql_table_options *options, const struct schema *shape, size_t column);

/* Adds the last statements of a run. After it, sql_table_described reads their results, and points into them. In a
 * transaction, they also keep the table from being altered. */
void sql_table_describe(struct sql_connection *connection, const struct sql_table_options *options);
struct sql_table sql_table_described(struct sql_connection *connection, const struct sql_table_options *options);

/* Adds the statement that creates the table for a shape. */
MUST_CHECK bool sql_table_create(struct sql_connection *connection, const struct sql_table_options *options,
                                 const struct schema *shape, struct error *err);
