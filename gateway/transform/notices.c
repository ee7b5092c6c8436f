#include "gateway/transform/notices.h"

#include "gateway/core/log.h"

enum { MAX_REMEMBERED = 10000 };

/* An object that is emptied when it is full, which at worst repeats a notice. */
static json_t *remembered_in(json_t *memory, const char *key)
{
    if (json_object_size(memory) > MAX_REMEMBERED)
        json_object_clear(memory);
    if (!json_object_get(memory, key))
        json_object_set_new_nocheck(memory, key, allocated(json_object()));
    return json_object_get(memory, key);
}

/* The names logged so far on one topic, as keys. */
static json_t *names_logged(const char *subject, const char *topic)
{
    static json_t *subjects;
    if (!subjects)
        subjects = allocated(json_object());
    json_t *names = remembered_in(remembered_in(subjects, subject), topic);
    if (json_object_size(names) > MAX_REMEMBERED)
        json_object_clear(names);
    return names;
}

bool notice_unmatched(const char *subject, const struct unmatched_rule *rule, struct name_list names, struct error *err)
{
    return unmatched_judge(rule, names, subject ? names_logged(subject, rule->option) : NULL, subject, err);
}

void notice_available(const char *subject, const char *selector, struct name_list names)
{
    if (!subject)
        return;
    json_t *logged = names_logged(subject, selector);
    for (size_t i = 0; i < names.count; i++) {
        if (json_object_get(logged, names.names[i]))
            continue;
        json_object_set_new_nocheck(logged, names.names[i], json_true());
        log_info(subject, "column %s is available; to keep it, list it in the select of %s", names.names[i], selector);
    }
}
