/* What a transform is inside: plan.c works it out for one schema, and transform.c runs rows through it. */
#pragma once

#include "gateway/transform/expression.h"

/* Evaluates an expression into a slot, where later ones read it. */
struct step {
    const char *name;
    const struct expression *value;
    size_t slot;
};

struct steps {
    struct step *items;
    size_t count;
};

/* The columns of an output. Reading them cannot fail: each is a column, a slot, a constant or a field of one. */
struct projection {
    struct schema *schema;
    const struct expression **columns; /* NULL if they are the input's first ones, in place */
};

struct route {
    const char *name;
    const struct expression *constraint; /* or NULL */
    bool otherwise;
    int result; /* which routing it sets, or -1 if it only decides for a later `otherwise` */
    struct steps derivations;
    const struct projection *projection; /* the job's own, unless the output changes it */
};

struct transform {
    struct steps conversions; /* to `columns` */
    struct steps variables;
    struct route *routes; /* in the order of the rules */
    size_t route_count;
    struct projection selected; /* by the job */
    size_t output_count;
    struct evaluation row;
    struct value *slots;
    struct transform *earlier; /* or NULL; it runs first, and its `verdicts` stand in for constraints */
    struct routing *verdicts;

    struct schema *input;
    struct schema **schemas; /* for each output */
    bool *wanted;
    bool identity;
    struct name_list available;
    struct reconciler *reconciler;
    struct arena arena;
};

/* As transform_new takes them. */
struct plan_request {
    const json_t *rules;
    struct schema *input;
    const char *const *outputs;
    size_t output_count;
    const char *subject;
    bool announce_available;
    bool only_verdicts;        /* nobody will read the outputs' columns */
    struct transform *earlier; /* which the new one takes over, even if planning fails */
};

/* The option at fault. */
struct rule_place {
    bool in_output;
    size_t output; /* in the order of the rules */
    char key[160]; /* such as "constraint" or "derive.total" */
};

MUST_CHECK struct transform *transform_plan(const struct plan_request *request, struct rule_place *blame,
                                            struct error *err);
