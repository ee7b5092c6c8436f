/* The options that decide what becomes of a row, and the JSON form in which a job stores and plans them:
 *
 *   { "version": 1, "columns": TYPE, "unmatched_attribute": ACTION, "unmatched_column": ACTION, "select": [NAME...],
 *     "variables": [[NAME, EXPRESSION]...],
 *     "outputs": [{ "name": NAME, "constraint": EXPRESSION, "otherwise": true, "derive": [[NAME, EXPRESSION]...],
 *                   "select": [NAME...] }...] }
 *
 * What was not configured is left out.
 */
#pragma once

#include "gateway/config/unmatched.h"

enum { RULES_VERSION = 1 };

struct source_rules {
    struct schema *columns;
    enum unmatched_action unmatched_attribute, unmatched_column;
};

struct job_rules {
    struct text_list select;
    struct pair_list variables;
};

struct output_rules {
    const char *constraint;
    bool otherwise;
    struct pair_list derive;
    struct text_list select;
};

extern const struct option_spec source_rule_options[], job_rule_options[], output_rule_options[];

struct job_config;
struct transform;

/* Sets `job->rules`, which the caller releases even after a failure, and checks them as far as the configuration tells
 * the schema. If it does, `*transform` is planned for it; else it is NULL. `outputs` has each output's section. */
MUST_CHECK bool rules_settle(struct job_config *job, const struct section *section, const struct section *outputs,
                             struct transform **transform, struct error *err);
