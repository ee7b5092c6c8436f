/* How the rows of a query's result become the source's rows. */
#pragma once

#include "codec/batch.h"
#include "gateway/sql/conversion.h"
#include "gateway/sql/query.h"

struct result_plan {
    struct schema *schema; /* of the rows; with include_content, the last column is `content` */
    struct sql_column *columns;
    size_t column_count;
    size_t *ids; /* the columns of id_field */
    size_t id_count;
    size_t content_field;
    uint64_t fingerprint;

    struct schema *declared, *flat; /* without `content` */
    struct result_value *values;    /* for each column of `flat` */
    bool is_flat;
    struct bytes *fields; /* of the row last read */
    size_t row_size;
    struct buffer id; /* its id, as JSON */
    struct buffer text;
    struct arena arena;
};

/* What a row keeps of the result besides its values. The row's `raw` is `text`. */
struct row_label {
    struct bytes id; /* as JSON; empty without id_field */
    int64_t read_at; /* see content.h */
    char text[];     /* of a bad row: its fields as JSON, as well as they can be shown */
};

static inline struct row_label *row_label_of(const struct row *row)
{
    return CONTAINER_OF(row->raw.data, struct row_label, text);
}

/* A new reference to the schema of rows with these columns and, if it is included, `content`. */
MUST_CHECK struct schema *result_row_schema(const struct sql_query_options *options, struct schema *columns,
                                            struct error *err);

/* Without a `declared` schema, the columns give it; all but the ids are optional. */
MUST_CHECK struct result_plan *result_plan_new(const struct sql_query_options *options, struct schema *declared,
                                               const struct sql_result *result, struct error *err);

/* Accepts NULL. */
void result_plan_free(struct result_plan *plan);

/* Sets `fields`, `row_size` and `id`. Fails if the row has no id that can serve as a position. */
MUST_CHECK bool result_plan_identify(struct result_plan *plan, const char *row, struct error *err);

/* Adds the row to the batch, as a ROW_BAD if a value does not fit. It leaves `content` unset. Fails as above. */
MUST_CHECK bool result_plan_read(struct result_plan *plan, const char *row, struct batch *batch, struct error *err);

/* Turns the row last read into a ROW_BAD. */
void result_plan_spoil(struct result_plan *plan, struct batch *batch, const struct error *reason);

/* As a new value. */
json_t *sql_id_parse(struct bytes id);
