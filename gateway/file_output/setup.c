#include "gateway/file_output/setup.h"

#include <inttypes.h>
#include <xxhash.h>

#include "codec/name_index.h"
#include "gateway/engine/source.h"
#include "gateway/file_output/row_plan.h"

/* Keeps a name to what is safe in a path, and from being hidden. */
static const char *plain_name(struct arena *arena, char *name)
{
    for (char *at = name; *at; at++)
        if (!is_identifier_character(*at) && (*at != '-' || at == name))
            *at = '_';
    return *name == '_' ? arena_format(arena, "part%s", name) : name;
}

static const char *generated_stem(const struct job_config *job, const struct output_config *output, struct arena *arena)
{
    return plain_name(arena, arena_format(arena, "%.80s-%.80s", job->name, output->name));
}

void file_sink_own_files(const struct output_config *output, const struct job_config *job, struct own_files *own)
{
    const struct file_output_options *options = output->options;
    destination_add_own_files(file_output_target(options), generated_stem(job, output, &own->arena),
                              options->compression, own);
}

/* In a folder for merged files, an output removes only those of its own name. */
static bool would_remove(const struct file_output_options *own, const struct file_output_options *other)
{
    if (!own->overwrite || (own->merge_file_path && !own->partition_by.count))
        return false;
    struct bytes folder = bytes_of(file_output_target(own));
    folder.size -= text_ends_with(folder.data, "/");
    const char *path = file_output_target(other);
    if (strncmp(path, folder.data, folder.size) != 0)
        return false;
    const char *rest = path + folder.size;
    bool is_file_in_folder = *rest == '/' && !strchr(rest + 1, '/') && !file_output_names_files(other);
    return !*rest || strcmp(rest, "/") == 0 || is_file_in_folder;
}

static bool collide(const struct output_config *a, const struct output_config *b)
{
    const struct file_output_options *first = a->options, *second = b->options;
    return a->type == b->type && first->site && second->site && strcmp(first->site, second->site) == 0 &&
           (would_remove(first, second) || would_remove(second, first));
}

bool file_sink_check_neighbours(const struct output_config *output, const struct job_config *job,
                                const struct section *section, struct error *err)
{
    for (const struct job_config *each = job->owner->jobs; each <= job; each++) {
        const struct output_config *end = each == job ? output : each->outputs + each->output_count;
        for (const struct output_config *other = each->outputs; other < end; other++)
            if (collide(output, other))
                return section_error(section, "path", err,
                                     "output %s of job %s writes to %s, and with overwrite one would remove the "
                                     "other's files; give each a folder of its own",
                                     other->name, each->name, file_output_target(other->options));
    }
    return true;
}

const char *state_folder_of(const struct job_config *job, const struct output_config *output, struct arena *arena)
{
    const char *place =
        arena_format(arena, "%s\n%s\n%s", output->name, output->type->name, output->type->target(output->options));
    return arena_format(arena, "%s/" STATE_FOLDER_PREFIX "%016" PRIx64, job->state_dir, XXH64(place, strlen(place), 0));
}

struct publisher publisher_for(const struct sink *sink, struct file_system *files, struct arena *arena)
{
    const struct file_output_options *options = sink->options;
    const char *target = file_output_target(options);
    return (struct publisher){
        .destination = {
            .files = files,
            .path = arena_copy(arena, bytes_of(target)),
            .generated_stem = generated_stem(sink->job, sink->config, arena),
            .appends = options->append_if_exists,
            .overwrites = options->overwrite,
            .is_folder = file_output_names_files(options),
            .is_merge_folder = options->merge_file_path != NULL,
        },
        .state_folder = state_folder_of(sink->job, sink->config, arena),
        .leaves_trace = options->append_if_exists || sink->job->source.traits.is_endless,
    };
}

bool file_sink_review(const void *options, struct schema *schema, struct buffer *losses, struct error *err)
{
    struct row_plan plan = { 0 };
    bool possible = row_plan_make(&plan, options, false, NULL, schema, err);
    if (possible)
        format_list_losses(plan.encoder->format, schema, losses);
    row_plan_free(&plan);
    return possible;
}
