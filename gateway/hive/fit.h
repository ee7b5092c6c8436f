/* Fits rows to a table: its columns in its order, each value of its type, and nothing that it would cut short. */
#pragma once

#include "codec/reconcile.h"
#include "gateway/hive/definition.h"

/* Callers read the first members and change none. */
struct hive_fit {
    struct reconciler *reconciler; /* `to` is the schema of the fitted rows */
    struct text_list partition_by; /* its last columns */
    struct hive_dialect dialect;
    const char *definition_text;

    json_t *definition;
    struct hive_type columns;
    uint32_t *checked_columns;
    size_t checked_count;
    bool unescapes_partitions;
    struct arena plan, row;
};

/* Fails if the rows could never be stored. `unescapes_partitions` says whether the server decodes the escapes in a
 * partition's value. */
MUST_CHECK struct hive_fit *hive_fit_new(const json_t *definition, struct schema *schema, bool unescapes_partitions,
                                         struct error *err);
void hive_fit_free(struct hive_fit *fit); /* accepts NULL */

/* The row lasts until the next call. If the table cannot hold it, this is NULL and `err` has the column. */
MUST_CHECK const struct value *hive_fit_row(struct hive_fit *fit, const struct value *values, struct error *err);

/* Appends a line for each loss in a generated table, beyond those of its format. */
void hive_list_losses(const struct schema *schema, struct buffer *losses);
