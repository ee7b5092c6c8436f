/* Writes rows to files on this machine. */
#include <sys/stat.h>

#include "gateway/core/files.h"
#include "gateway/file_output/local.h"
#include "gateway/file_output/probe.h"
#include "gateway/file_output/stranded.h"
#include "gateway/file_output/writer.h"

static const struct option_spec option_specs[] = {
    { "path", OPTION_PATH, offsetof(struct file_output_options, path), .required = true,
      .help = "The file, or a folder for files that the gateway names." },
    { NULL, OPTION_GROUP, 0, .group = file_output_option_specs },
    { "merge_file_path", OPTION_PATH, offsetof(struct file_output_options, merge_file_path),
      .help = "The merged file, or a folder for it. The default is path." },
    { 0 },
};

/* The state folder lies beside the configuration unless it is set, so this also spares that and the input beside it. */
static bool would_empty_own_folder(const struct file_output_options *options, const struct job_config *job)
{
    char *state = parent_folder(job->state_dir);
    char *around_state = parent_folder(state);
    struct stat target;
    struct stat own;
    bool would = options->overwrite && !options->merge_file_path && stat(options->path, &target) == 0 &&
                 stat(around_state, &own) == 0 && target.st_dev == own.st_dev && target.st_ino == own.st_ino;
    free(around_state);
    free(state);
    return would;
}

static bool check(const struct output_config *output, const struct job_config *job, const struct section *section,
                  struct error *err)
{
    if (strcmp(file_output_target(output->options), "-") == 0)
        return section_error(section, "path", err,
                             "standard output cannot commit; name a file, or use `wavegate convert`");
    ((struct file_output_options *)output->options)->site = "";
    if (!file_output_options_check(output->options, job, section, err) ||
        !file_sink_check_neighbours(output, job, section, err))
        return false;
    return !would_empty_own_folder(output->options, job) ||
           section_error(section, "overwrite", err,
                         "would empty %s, which holds the state folder; write to a folder of its own",
                         file_output_target(output->options));
}

static struct sink_traits traits(const void *untyped)
{
    const struct file_output_options *options = untyped;
    return (struct sink_traits){
        .promise = file_output_is_live(options) ? "exactly once, each commit visible as it is made"
                                                : "exactly once, each file visible when it is whole",
        .overwrites = options->overwrite,
    };
}

static void probe(const struct output_config *output, struct probe *answer)
{
    file_output_probe(&local_files, file_output_target(output->options), answer);
}

static void create(struct sink *sink)
{
    file_sink_create(sink, &local_files, NULL, NULL);
}

const struct sink_type file_sink_type = {
    .name = "file",
    .help = "Writes rows to a file, or to part files that can roll and be merged.",
    .options = option_specs,
    .options_size = sizeof(struct file_output_options),
    .check = check,
    .traits = traits,
    .own_files = file_sink_own_files,
    .check_stranded_rows = check_for_stranded_rows, /* for hadoop too, which keeps the same spools */
    .probe = probe,
    .create = create,
    .target = file_output_target,
    .review = file_sink_review,
    FILE_SINK_STEPS,
};
