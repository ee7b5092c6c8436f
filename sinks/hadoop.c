/* Writes rows to files in HDFS, through WebHDFS, and loads them into a Hive table. */
#include "gateway/core/loop.h"
#include "gateway/engine/source.h"
#include "gateway/file_output/probe.h"
#include "gateway/file_output/writer.h"
#include "gateway/hdfs/files.h"
#include "gateway/hive/probe.h"

static const int64_t endless_roll_interval = 300 * SECOND;

struct hadoop_options {
    struct file_output_options files;
    struct hdfs_options hdfs;
    const char *commit_record_path;
    struct hive_options hive;

    /* Filled by the check. */
    const char *target;
    bool drops_header;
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
    { "hive", OPTION_GROUP, offsetof(struct hadoop_options, hive), .group = hive_option_specs,
      .help = "Load the rows into a Hive table. The default format is then hive_text." },
    { 0 },
};

/* Files that wait for a managed table neither disturb nor replace what else is at the path. */
static bool arrange_for_table(struct hadoop_options *options, const struct section *section, struct error *err)
{
    struct file_output_options *files = &options->files;
    const struct hive_options *hive = &options->hive;
    if (files->format != &format_hive_text)
        return section_error(section, "format", err,
                             "a Hive table is loaded with hive_text; for commas, set separator instead");
    if (hive->externally_managed && hive->overwrite_table && files->append_if_exists)
        return section_error(section, "hive.overwrite_table", err,
                             "cannot be set together with append_if_exists, for a table that lies at path");
    files->feeds_table = true;
    files->overwrite = hive->overwrite_table || (hive->externally_managed && files->overwrite);
    files->append_if_exists |= !hive->externally_managed;
    options->drops_header = files->header_options != HEADER_NONE;
    files->header_options = HEADER_NONE;
    options->target = arena_format(section_arena(section), "%s, table %s", options->target, hive->table_name);
    return true;
}

static bool check_hive(const struct output_config *output, const struct section *section, struct error *err)
{
    struct hadoop_options *options = output->options;
    return hive_options_check(&options->hive, output->name, options->hdfs.user_name, section, err) &&
           (!options->hive.generate_and_load_table || arrange_for_table(options, section, err));
}

static bool check_neighbours(const struct output_config *output, const struct job_config *job,
                             const struct section *section, struct error *err)
{
    struct hadoop_options *options = output->options;
    const struct hdfs_options *hdfs = &options->hdfs;
    const char *user = hdfs->user_name ? hdfs->user_name : hdfs->kerberos.principal;
    const char *home = *file_output_target(options) == '/' || !user ? "" : user;
    if (!options->files.feeds_table || options->hive.externally_managed)
        options->files.site = arena_format(section_arena(section), "%s %s", hdfs->name_nodes[0].origin, home);
    return file_sink_check_neighbours(output, job, section, err);
}

static bool check(const struct output_config *output, const struct job_config *job, const struct section *section,
                  struct error *err)
{
    struct hadoop_options *options = output->options;
    if (!options->files.roll_interval && job->source.traits.is_endless)
        options->files.roll_interval = endless_roll_interval;
    if (section_has(section, "hive") && !section_has(section, "format"))
        options->files.format = &format_hive_text;
    options->target = file_output_target(options);
    return hdfs_options_check(&options->hdfs, section, err) &&
           hdfs_path_check(options->files.path, section, "path", err) &&
           hdfs_path_check(options->files.merge_file_path, section, "merge_file_path", err) &&
           hdfs_path_check(options->commit_record_path, section, "commit_record_path", err) &&
           file_output_options_check(&options->files, job, section, err) &&
           (!section_has(section, "hive") || check_hive(output, section, err)) &&
           check_neighbours(output, job, section, err);
}

static const char *target(const void *options)
{
    return ((const struct hadoop_options *)options)->target;
}

static bool review(const void *settings, struct schema *schema, struct buffer *losses, struct error *err)
{
    const struct hadoop_options *options = settings;
    if (!file_sink_review(options, schema, losses, err))
        return false;
    if (!options->files.feeds_table)
        return true;
    json_t *table = hive_definition_for(schema, &options->files.partition_by, options->files.separator, err);
    bool possible = table != NULL;
    json_decref(table);
    hive_list_losses(schema, losses);
    if (options->drops_header)
        buffer_append_text(losses, "header_options: a table's files get no header, which Spark would read as a row\n");
    return possible;
}

static struct sink_traits traits(const void *untyped)
{
    const struct file_output_options *options = untyped;
    return (struct sink_traits){ "exactly once, each file visible when it is whole", .overwrites = options->overwrite };
}

static void probe(const struct output_config *output, struct probe *answer)
{
    const struct hadoop_options *options = output->options;
    struct file_system *files = hdfs_files_new(&options->hdfs);
    if (options->files.feeds_table)
        hive_probe(&options->hive, output->schema, files, file_output_target(options), answer);
    else
        file_output_probe(files, file_output_target(options), answer);
}

static void create(struct sink *sink)
{
    const struct hadoop_options *options = sink->options;
    struct hive_loader *loader = options->files.feeds_table ? hive_loader_new(&options->hive, sink->subject) : NULL;
    file_sink_create(sink, hdfs_files_new(&options->hdfs), options->commit_record_path, loader);
}

const struct sink_type hadoop_sink_type = {
    .name = "hadoop",
    .help = "Writes rows to files in HDFS, through WebHDFS, and loads them into a Hive table.",
    .options = option_specs,
    .options_size = sizeof(struct hadoop_options),
    .check = check,
    .target = target,
    .traits = traits,
    .review = review,
    .probe = probe,
    .create = create,
    FILE_SINK_STEPS,
};
