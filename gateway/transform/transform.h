/* The middle of the pipeline: reconcile with `columns`, select, variables, then each output's constraint, derive and
 * select. It is planned once for a schema, and keeps nothing from one row to the next. */
#pragma once

#include <jansson.h>

#include "codec/batch.h"
#include "codec/reconcile.h"

/* All that an expression can see besides the row. */
struct row_context {
    int64_t clock;       /* microseconds since 1970, the same for a whole commit */
    uint64_t row_number; /* from 1 */
};

/* What became of a row at one output. With neither member set, it was filtered out. */
struct routing {
    const struct value *values; /* in the output's schema */
    const struct fault *fault;  /* the output took the row, but could not derive its columns */
};

/* `rules` is a job's rules as the configuration states them, in JSON so that they can be stored. Results are numbered
 * as `outputs` is; an output that the rules do not name takes no row. Unmatched and newly available columns are logged
 * under `subject`, unless that is NULL: each once for as long as the process runs. */
MUST_CHECK struct transform *transform_new(const json_t *rules, struct schema *input, const char *const *outputs,
                                           size_t output_count, const char *subject, struct error *err);

/* The same for rows that were routed before, by the `earlier` rules. Those still decide which rows go to each output
 * that they name; `rules` decide that for the others, and give every output its columns. */
MUST_CHECK struct transform *transform_new_after(const json_t *earlier, const json_t *rules, struct schema *input,
                                                 const char *const *outputs, size_t output_count, struct error *err);

/* Accepts NULL. */
void transform_free(struct transform *transform);

/* Whether every output takes every row as it is, so that transform_route need not be called. */
bool transform_is_identity(const struct transform *transform);

/* The input columns that anything uses, for decoder.wanted. */
const bool *transform_wanted(const struct transform *transform);

/* The columns that arrive and that a `select` does not list, for the job's status. */
struct name_list transform_available(const struct transform *transform);

/* The input's own schema, and in transform_route its own values, for an output that changes no column. */
struct schema *transform_schema(const struct transform *transform, size_t output);

/* Sets one routing for each output; what they point to lives in the row's batch, `arena` or the transform. Fails if the
 * row cannot be reconciled, or a variable or a constraint cannot be evaluated: no output gets it then. */
MUST_CHECK bool transform_route(struct transform *transform, const struct value *values,
                                const struct row_context *context, struct arena *arena, struct routing *routings,
                                struct error *err);
