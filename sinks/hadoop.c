/* Writes rows to files in HDFS, through WebHDFS. */
#include "gateway/core/loop.h"
#include "gateway/engine/source.h"
#include "gateway/file_output/probe.h"
#include "gateway/file_output/writer.h"
#include "gateway/hdfs/files.h"

static const int64_t endless_roll_interval = 300 * SECOND;

struct hadoop_options {
    struct file_output_options files;
    struct hdfs_options hdfs;
    const char *commit_record_path;
};

static const struct option_spec option_specs[] = {
    { NULL, OPTION_GROUP, offsetof(struct hadoop_options, hdfs), .group = hdfs_option_specs },
    { "path", OPTION_TEXT, offsetof(struct hadoop_options, files.path), .required = true,
      .help = "The file, or a folder for files that the gateway names. A relative path starts at the user's home." },
    { NULL, OPTION_GROUP, offsetof(struct hadoop_options, files), .group = file_output_option_specs },
    { "merge_file_path", OPTION_TEXT, offsetof(struct hadoop_options, files.merge_file_path),
      .help = "The merged file, or a folder for it. The default is path." },
    { "commit_record_path", OPTION_TEXT, offsetof(struct hadoop_options, commit_record_path), .fallback = ".wavegate",
      .help = "The folder in HDFS for the record of what has been published, outside the data." },
    { 0 },
};

static bool check(const struct output_config *output, const struct job_config *job, const struct section *section,
                  struct error *err)
{
    struct hadoop_options *options = output->options;
    if (!options->files.roll_interval && source_is_endless(&job->source))
        options->files.roll_interval = endless_roll_interval;
    return hdfs_options_check(&options->hdfs, section, err) &&
           hdfs_path_check(options->files.path, section, "path", err) &&
           hdfs_path_check(options->files.merge_file_path, section, "merge_file_path", err) &&
           hdfs_path_check(options->commit_record_path, section, "commit_record_path", err) &&
           file_output_options_check(&options->files, section, err);
}

static const char *promise(const void *options)
{
    return "exactly once, each file visible when it is whole";
}

static void probe(const struct output_config *output, struct probe *answer)
{
    const struct hadoop_options *options = output->options;
    file_output_probe(hdfs_files_new(&options->hdfs), file_output_target(options), answer);
}

static void create(struct sink *sink)
{
    const struct hadoop_options *options = sink->options;
    file_sink_create(sink, hdfs_files_new(&options->hdfs), options->commit_record_path);
}

const struct sink_type hadoop_sink_type = {
    .name = "hadoop",
    .help = "Writes rows to files in HDFS, through WebHDFS.",
    .options = option_specs,
    .options_size = sizeof(struct hadoop_options),
    .check = check,
    .promise = promise,
    .probe = probe,
    .create = create,
    FILE_SINK_STEPS,
};
