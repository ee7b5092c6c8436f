/* Sorts rows among the outputs and the rejects, by the job's rules. */
#pragma once

#include "gateway/engine/output.h"
#include "gateway/engine/source.h"
#include "gateway/transform/transform.h"

/* Some rows of a batch. With none, there is no batch. */
struct slice {
    const struct batch *batch;
    size_t first, count;
    uint64_t rows_before;
    bool closes_wave;
};

/* Rules planned for a schema. */
struct plan {
    struct schema *schema;
    int64_t rules;
    struct transform *transform;
};

struct router {
    struct job *job;
    const json_t *earlier_rules; /* NULL while only the configuration's apply */
    int64_t rules_hash;
    struct plan plans[4]; /* the last used first: rows being read can have a newer schema than those being written */
    struct routing *routings;
    struct arena arena;        /* what the rules derive from one slice */
    const struct batch *batch; /* of the rows that the outputs have borrowed */
};

void router_init(struct router *router, struct job *job);
void router_free(struct router *router);

/* From now on the rules with this hash, if the ledger has them, choose the rows of the outputs that they name. All
 * else follows the configuration, so that a mended or a new output gets what it should. */
void router_use_rules(struct router *router, int64_t hash);

/* Makes sure that rows of this schema, which may be NULL, can be routed. */
MUST_CHECK bool router_plan(struct router *router, struct schema *schema, struct error *err);

/* Counts a row of the batch last planned towards the abort rules. Returns the first whose limit it reaches, or NULL. */
const struct tally *router_count(struct router *router, const struct batch *batch, const struct row *row,
                                 const struct row_context *context);

/* Takes rows from the front of the slice: all, unless what the rules derive from them grows large. Sets each output's
 * next write, and queues the rejects. */
void router_route(struct router *router, struct slice *slice, int64_t clock);

/* A row of `batch` with the columns that were stepped over too; or NULL if one of those is bad. */
const struct value *router_whole_row(struct router *router, const struct row *row);

/* For a row that an output refuses while it has borrowed it. */
void router_reject_late(struct router *router, struct output *output, size_t index, const struct error *err);
