#include "gateway/engine/inputs.h"

#include "gateway/engine/ledger.h"

bool inputs_check(const struct job_config *job, const json_t *record, struct error *err)
{
    struct text_list inputs = job->source.traits.inputs;
    for (size_t i = 0; i < inputs.count; i++) {
        const char *first = json_text_at(json_object_get(record, "inputs"), inputs.items[i]);
        if (*first && strcmp(first, inputs.items[0]) != 0)
            return error_set(err,
                             "the position in %s is stored under %s, so with %s first its rows would be delivered "
                             "again; list %s first, or choose a new position with wavegate reset",
                             inputs.items[i], first, inputs.items[0], first);
    }
    return true;
}

bool inputs_check_stored(const struct job_config *job, struct error *err)
{
    struct error reported_by_job;
    json_t *record = job->source.traits.inputs.count ? ledger_read(job->state_dir, &reported_by_job) : NULL;
    bool ok = inputs_check(job, record, err) || error_wrap(err, "job %s", job->name);
    json_decref(record);
    return ok;
}

void inputs_note(const struct job_config *job, json_t *record)
{
    struct text_list inputs = job->source.traits.inputs;
    if (inputs.count && !json_object_get(record, "inputs"))
        json_object_set_new(record, "inputs", allocated(json_object()));
    for (size_t i = 0; i < inputs.count; i++)
        json_object_set_new(json_object_get(record, "inputs"), inputs.items[i], json_string(inputs.items[0]));
}
