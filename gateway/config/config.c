#include "gateway/config/config.h"

#include "codec/base/ascii.h"
#include "gateway/config/change.h"
#include "gateway/config/conflicts.h"
#include "gateway/config/section.h"
#include "gateway/config/tables.h"
#include "gateway/core/files.h"
#include "gateway/core/loop.h"
#include "gateway/engine/sink.h"
#include "gateway/engine/source.h"
#include "gateway/transform/transform.h"

enum { MAX_NAME_LENGTH = 64, DEFAULT_MAX_DELAY = 100 };

static const char no_aborts_when_shared[] =
    "a shared job cannot abort exactly, because each instance counts only its own rows";

struct loaded_config {
    struct config config;
    struct config_file file;
    unsigned references;
};

/* The `type` of a source or an output, which picks the table for its other options. */
struct type_choice {
    const char *names[MAX_TYPES + 1];
    struct option_spec table[2];
    int index;
};

static bool read_type(struct section *section, struct type_choice *choice, struct error *err)
{
    choice->table[0] = (struct option_spec){ "type", OPTION_CHOICE, .required = true, .choices = choice->names };
    section->bindings[0] = (struct binding){ choice->table, &choice->index };
    return section_read_option(section, choice->table, &choice->index, err);
}

/* A name becomes a folder's, and part of the key under which a position is stored. */
static bool is_safe_name(const char *name)
{
    size_t length = strspn(name, NAME_CHARACTERS);
    return length > 0 && length <= MAX_NAME_LENGTH && !name[length] && name[0] != '.' && name[0] != '-';
}

/* Enters `jobs` or `outputs`. */
static bool enter_names(const struct section *parent, const char *key, struct section *names, struct error *err)
{
    if (!section_enter(parent, node_find(parent->node, bytes_of(key)), key, names, err))
        return false;
    for (size_t i = 0; i < names->node->count; i++)
        if (!is_safe_name(names->node->entries[i].key))
            return section_error(names, names->node->entries[i].key, err,
                                 "a name has 1 to %d letters, digits, _, - and ., and does not start with - or .",
                                 MAX_NAME_LENGTH);
    return names->node->count > 0 || section_error(parent, key, err, "expected at least one, found none");
}

static bool enter_named(const struct section *names, size_t index, const char *noun, struct section *section,
                        struct error *err)
{
    const struct entry *entry = &names->node->entries[index];
    if (section_enter(names, entry, arena_format(section_arena(names), "%s %s", noun, entry->key), section, err))
        return true;
    return section_error(names, entry->key, err, "expected each %s's name here, with its options indented below it",
                         noun);
}

static bool settle_row_schema(const struct section *section, struct source_config *source, struct error *err)
{
    source->row_schema = source->schema;
    if (!source->schema || !source->type->row_schema)
        return true;
    source->row_schema = source->type->row_schema(source->options, source->schema, err);
    buffer_append(&section->file->schemas, (void *)&source->row_schema, sizeof(struct schema *));
    return source->row_schema || section_error(section, "schema", err, "%s", err->text);
}

static bool read_source(const struct section *job_section, struct job_config *job, struct error *err)
{
    struct source_config *source = &job->source;
    struct section section;
    struct type_choice choice = { 0 };
    for (size_t i = 0; source_types[i]; i++)
        choice.names[i] = source_types[i]->name;
    if (!section_enter(job_section, node_find(job_section->node, bytes_of("source")), "the source", &section, err) ||
        !read_type(&section, &choice, err))
        return false;

    source->type = source_types[choice.index];
    source->options = arena_calloc(section_arena(&section), 1, source->type->options_size);
    section.bindings[1] = (struct binding){ source->type->options, source->options };
    section.bindings[2] = (struct binding){ any_source_options, source };
    if (!section_read(&section, err) ||
        (source->type->check && !source->type->check(source->options, job, &section, err)))
        return false;
    const struct source_type *variant = source->type->variant ? source->type->variant(source->options) : NULL;
    source->type = variant ? variant : source->type;
    if (source->type->traits)
        source->traits = source->type->traits(source->options, section_arena(&section));
    return settle_row_schema(&section, source, err);
}

static bool review_output(const struct section *section, struct output_config *output, struct schema *schema,
                          struct error *err)
{
    output->schema = schema_retain(schema);
    buffer_append(&section->file->schemas, &output->schema, sizeof(struct schema *));
    struct buffer losses = { 0 };
    bool ok = !output->type->review || output->type->review(output->options, schema, &losses, err);
    output->losses = arena_copy(section_arena(section), buffer_bytes(&losses));
    buffer_free(&losses);
    if (!ok && err->column[0])
        error_wrap(err, "column %s", err->column);
    return ok || section_error(section, NULL, err, "%s: %s", section->title, err->text);
}

static bool check_job_can_share(const struct section *section, const struct job_config *job, struct error *err)
{
    if (job->mark_end_of_wave != MARK_NO)
        return section_error(section, "mark_end_of_wave", err,
                             "a shared job cannot mark waves, because each instance sees only some of their rows");
    return !job->abort_after_rejects || section_error(section, "abort_after_rejects", err, "%s", no_aborts_when_shared);
}

static bool check_output_can_share(const struct section *section, const struct output_config *output, struct error *err)
{
    if (!output->traits.can_be_fenced)
        return section_error(section, NULL, err,
                             "%s cannot be fenced, so the job cannot be shared: an instance that has lost its "
                             "partitions could still write there. Kafka with delivery: exactly_once and SQL can be",
                             section->title);
    return !output->abort_after_rows || section_error(section, "abort_after_rows", err, "%s", no_aborts_when_shared);
}

static bool check_deletes(const struct output_config *output, const struct source_config *source,
                          const struct section *section, struct error *err)
{
    if (!source->traits.gives_deletes)
        return true;
    return output->traits.can_delete ||
           section_error(section, NULL, err,
                         "%s cannot delete, as the source's tombstones: delete asks; only a sql or kafka output with a "
                         "key can",
                         section->title);
}

static bool read_output(const struct section *outputs, size_t index, struct job_config *job, struct section *section,
                        struct error *err)
{
    struct output_config *output = &job->outputs[index];
    struct type_choice *choice = arena_calloc(section_arena(outputs), 1, sizeof *choice);
    for (size_t i = 0; sink_types[i]; i++)
        choice->names[i] = sink_types[i]->name;
    if (!enter_named(outputs, index, "output", section, err) || !read_type(section, choice, err))
        return false;

    output->name = outputs->node->entries[index].key;
    output->type = sink_types[choice->index];
    output->options = arena_calloc(section_arena(section), 1, output->type->options_size);
    output->reject_file_path = job->reject_file_path;
    section->bindings[1] = (struct binding){ output->type->options, output->options };
    section->bindings[2] = (struct binding){ any_output_options, output };
    if (!section_read(section, err) || (output->type->check && !output->type->check(output, job, section, err)))
        return false;
    output->traits = output->type->traits(output->options);
    return check_deletes(output, &job->source, section, err) &&
           (!job->source.traits.is_shared || check_output_can_share(section, output, err));
}

static bool read_outputs(const struct section *job_section, struct job_config *job, struct error *err)
{
    struct section outputs;
    if (!enter_names(job_section, "outputs", &outputs, err))
        return false;
    job->outputs = arena_calloc(section_arena(&outputs), outputs.node->count, sizeof *job->outputs);
    struct section *sections = arena_calloc(section_arena(&outputs), outputs.node->count, sizeof *sections);
    for (; job->output_count < outputs.node->count; job->output_count++)
        if (!read_output(&outputs, job->output_count, job, &sections[job->output_count], err))
            return false;

    struct transform *transform;
    bool ok = rules_settle(job, job_section, sections, &transform, err);
    for (size_t i = 0; ok && transform && i < job->output_count; i++)
        ok = review_output(&sections[i], &job->outputs[i], transform_schema(transform, i), err);
    transform_free(transform);
    return ok;
}

static void settle_waves(const struct section *section, struct job_config *job)
{
    if (!section_has(section, "max_delay"))
        job->max_delay = job->mark_end_of_wave == MARK_NO ? DEFAULT_MAX_DELAY : FOREVER;
    if (job->record_count && job->mark_end_of_wave != MARK_RECORD_COUNT)
        section_warn(section, "record_count", "has no effect without mark_end_of_wave: record_count");
}

static bool read_job(const struct section *jobs, size_t index, struct config *config, struct error *err)
{
    struct job_config *job = &config->jobs[index];
    struct section section;
    if (!enter_named(jobs, index, "job", &section, err))
        return false;
    job->owner = config;
    job->name = jobs->node->entries[index].key;
    job->state_dir = arena_format(section_arena(jobs), "%s/%s", config->state_dir, job->name);
    job->reject_file_path = arena_format(section_arena(jobs), "%s/rejects.jsonl", job->state_dir);
    section.bindings[0] = (struct binding){ job_options, job };
    if (!section_read(&section, err))
        return false;
    settle_waves(&section, job);
    if (!read_source(&section, job, err) ||
        (job->source.traits.is_shared && !check_job_can_share(&section, job, err)) ||
        !read_outputs(&section, job, err) || !check_no_conflicts(job, &section, err))
        return false;
    change_take_digests(job);
    return true;
}

static bool read_jobs(const struct section *top, struct config *config, struct error *err)
{
    struct section jobs;
    if (!enter_names(top, "jobs", &jobs, err))
        return false;
    config->jobs = arena_calloc(section_arena(top), jobs.node->count, sizeof *config->jobs);
    while (config->job_count < jobs.node->count)
        if (!read_job(&jobs, config->job_count++, config, err))
            return false;
    return true;
}

/* systemd separates several state folders with colons. */
static const char *default_state_dir(struct config_file *file)
{
    const char *folders = getenv("STATE_DIRECTORY");
    if (folders && *folders)
        return arena_copy(&file->arena, (struct bytes){ folders, strcspn(folders, ":") });
    return arena_format(&file->arena, "%s/wavegate-state", file->folder);
}

static bool find_folder(struct config_file *file, struct error *err)
{
    char *parent = parent_folder(file->path);
    char *folder = realpath(parent, NULL);
    if (folder)
        file->folder = arena_copy(&file->arena, bytes_of(folder));
    else
        error_errno(err, "cannot find the folder of %s", file->path);
    free(folder);
    free(parent);
    return file->folder;
}

static bool enter_top(struct config_file *file, struct config *config, struct section *top, struct error *err)
{
    const struct node *root = document_load(file->path, &file->arena, err);
    if (!root || !find_folder(file, err))
        return false;
    *top = (struct section){ file, NULL, "the top level", "", root, 1, { { top_level_options, config } } };
    if (root->kind != NODE_MAPPING)
        return section_error(top, NULL, err, "expected a mapping with the key jobs, found %s", node_shape(root));
    config->path = file->path;
    config->state_dir = default_state_dir(file);
    return true;
}

char *config_find_state_dir(const char *path, struct error *err)
{
    struct config_file file = { path };
    struct config config = { 0 };
    struct section top;
    bool found = enter_top(&file, &config, &top, err) &&
                 section_read_option(&top, &top_level_options[0], (void *)&config.state_dir, err);
    char *state_dir = found ? xstrdup(config.state_dir) : NULL;
    config_file_free(&file);
    return state_dir;
}

struct config *config_load(const char *path, struct error *err)
{
    struct loaded_config *loaded = NEW(struct loaded_config);
    loaded->file.path = arena_copy(&loaded->file.arena, bytes_of(path));
    loaded->references = 1;
    struct section top;
    if (enter_top(&loaded->file, &loaded->config, &top, err) && section_read(&top, err) &&
        read_jobs(&top, &loaded->config, err))
        return &loaded->config;
    config_free(&loaded->config);
    return NULL;
}

static struct loaded_config *loaded_of(struct config *config)
{
    return CONTAINER_OF(config, struct loaded_config, config);
}

void config_free(struct config *config)
{
    if (!config || --loaded_of(config)->references)
        return;
    for (size_t i = 0; i < config->job_count; i++)
        json_decref(config->jobs[i].rules);
    config_file_free(&loaded_of(config)->file);
    free(loaded_of(config));
}

struct config *config_retain(struct config *config)
{
    loaded_of(config)->references++;
    return config;
}

static void free_unused(void *config)
{
    config_free(config);
}

void config_release(struct config *config)
{
    if (loaded_of(config)->references > 1)
        config_free(config);
    else
        loop_when_settled(free_unused, config);
}

static void add_once(struct text_list *list, const char *text, struct arena *arena)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return;
    list->items[list->count++] = arena_copy(arena, bytes_of(text));
}

struct text_list job_reject_files(const struct job_config *job, struct arena *arena)
{
    struct text_list paths = { (const char **)arena_calloc(arena, job->output_count + 1, sizeof *paths.items) };
    add_once(&paths, job->reject_file_path, arena);
    for (size_t i = 0; i < job->output_count; i++)
        add_once(&paths, job->outputs[i].reject_file_path, arena);
    return paths;
}

bool check_waves_can_end(const struct job_config *job, bool has_end, bool has_windows, const struct section *section,
                         struct error *err)
{
    if (has_end || job->max_delay != FOREVER)
        return true;
    const char *cause = NULL;
    if (job->mark_end_of_wave == MARK_END_OF_INPUT)
        cause = "this source has no end; give it one";
    else if (job->mark_end_of_wave == MARK_RECORD_COUNT && job->record_count == 0)
        cause = "record_count is 0 and this source has no end; set record_count";
    else if (job->mark_end_of_wave == MARK_WINDOW_PUNCTUATIONS && !has_windows)
        cause = "this source has neither window punctuations nor an end; turn punctuations on";
    return !cause || section_error(section->parent, "mark_end_of_wave", err,
                                   "a wave could never end, because %s, set max_delay, or choose another mark", cause);
}
