#include "gateway/config/unmatched.h"

#include "gateway/core/log.h"

const char *const unmatched_action_names[] = { "ignore", "warning", "fail", NULL };

bool unmatched_judge(const struct unmatched_rule *rule, struct name_list names, json_t *warned, const char *subject,
                     struct error *err)
{
    for (size_t i = 0; i < names.count && rule->action != UNMATCHED_IGNORE; i++) {
        const char *name = names.names[i];
        if (rule->action == UNMATCHED_FAIL)
            return error_set(err, "%s %s %s, and %s is fail", rule->kind, name, rule->complaint, rule->option);
        if (!warned || json_object_get(warned, name))
            continue;
        json_object_set_new_nocheck(warned, name, json_true());
        log_warning(subject, "%s %s %s; %s (%s: warning)", rule->kind, name, rule->complaint, rule->outcome,
                    rule->option);
    }
    return true;
}
