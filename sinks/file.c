/* Writes rows to files on this machine. */
#include "gateway/file_output/local.h"
#include "gateway/file_output/writer.h"

static const struct option_spec option_specs[] = {
    { "path", OPTION_PATH, offsetof(struct file_output_options, path), .required = true,
      .help = "The file, or a folder for files that the gateway names." },
    { NULL, OPTION_GROUP, 0, .group = file_output_option_specs },
    { "merge_file_path", OPTION_PATH, offsetof(struct file_output_options, merge_file_path),
      .help = "The merged file, or a folder for it. The default is path." },
    { 0 },
};

static bool check(const struct output_config *output, const struct job_config *job, const struct section *section,
                  struct error *err)
{
    if (strcmp(file_output_target(output->options), "-") == 0)
        return section_error(section, "path", err,
                             "standard output cannot commit; name a file, or use `wavegate convert`");
    return file_output_options_check(output->options, section, err);
}

static const char *promise(const void *options)
{
    return file_output_is_live(options) ? "exactly once, each commit visible as it is made"
                                        : "exactly once, each file visible when it is whole";
}

static void create(struct sink *sink)
{
    file_sink_create(sink, &local_files, NULL);
}

const struct sink_type file_sink_type = {
    .name = "file",
    .help = "Writes rows to a file, or to part files that can roll and be merged.",
    .options = option_specs,
    .options_size = sizeof(struct file_output_options),
    .check = check,
    .promise = promise,
    .own_files = file_sink_own_files,
    .create = create,
    FILE_SINK_STEPS,
};
