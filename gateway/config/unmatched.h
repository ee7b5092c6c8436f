/* What to do about a name that only one of two reconciled schemas has. */
#pragma once

#include <jansson.h>

#include "codec/reconcile.h"
#include "gateway/config/option.h"

enum unmatched_action { UNMATCHED_IGNORE, UNMATCHED_WARNING, UNMATCHED_FAIL };

/* The actions' names in order, then NULL. */
extern const char *const unmatched_action_names[];

struct unmatched_rule {
    enum unmatched_action action;
    const char *option;    /* that chose the action */
    const char *kind;      /* "column" or "attribute" */
    const char *complaint; /* follows the name: "has no attribute to go to" */
    const char *outcome;   /* unless the action is to fail: "it is not sent" */
};

/* Fails, or warns of each name that is not yet a key of `warned` and adds it. With `warned` NULL, nothing is logged. */
MUST_CHECK bool unmatched_judge(const struct unmatched_rule *rule, struct name_list names, json_t *warned,
                                const char *subject, struct error *err);
