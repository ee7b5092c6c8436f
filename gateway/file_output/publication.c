#include "gateway/file_output/publication.h"

#include <inttypes.h>

#include "gateway/core/json.h"

static const char *const action_names[] = { "create", "replace", "append" };

struct history history_of(const json_t *record)
{
    return (struct history){ json_text_at(record, "shape"), json_object_get(record, "sizes") };
}

void record_file(json_t *record, const char *name, const struct file_plan *plan, struct bytes partition)
{
    json_t *entry =
        allocated(json_pack("{s:o, s:s}", "name", json_of_text(name), "action", action_names[plan->action]));
    if (partition.size)
        json_object_set_new(entry, "partition", json_stringn(partition.data, partition.size));
    if (plan->offset)
        json_object_set_new(entry, "offset", json_integer(plan->offset));
    if (plan->ends_line)
        json_object_set_new(entry, "ends_line", json_true());
    json_array_append_new(json_object_get(record, "files"), entry);
}

const char *recorded_file(const json_t *record, size_t index, struct file_plan *plan)
{
    const json_t *file = json_array_get(json_object_get(record, "files"), index);
    *plan = (struct file_plan){ .offset = json_integer_at(file, "offset") };
    plan->ends_line = json_is_true(json_object_get(file, "ends_line"));
    for (size_t i = 0; i < COUNT_OF(action_names); i++)
        if (strcmp(action_names[i], json_text_at(file, "action")) == 0)
            plan->action = i;
    return json_text_at(file, "name");
}

static char *path_in(const char *folder, const json_t *record, size_t index)
{
    return xformat("%s/%" PRId64 "-%zu", folder, json_integer_at(record, "attempt"), index);
}

char *scratch_path(const struct staging_site *site, const json_t *record, size_t index)
{
    return path_in(site->scratch_folder, record, index);
}

char *staged_path(const struct staging_site *site, const json_t *record, size_t index)
{
    struct file_plan plan;
    recorded_file(record, index, &plan);
    bool is_copied = plan.action == ACTION_APPEND && !file_system_is_remote(site->destination->files);
    return path_in(is_copied ? site->scratch_folder : site->hidden_folder, record, index);
}
