#include "gateway/file_output/options.h"

#include "gateway/config/avro_options.h"
#include "gateway/config/extension.h"
#include "gateway/core/loop.h"
#include "gateway/engine/source.h"

#define AT(member) offsetof(struct file_output_options, member)

static const int64_t endless_waiting_size = 4096 * (int64_t)MIB;

const struct option_spec file_output_option_specs[] = {
    { "format", OPTION_FORMAT, AT(format), .fallback = "json", .help = "How rows are written." },
    { "separator", OPTION_TEXT, AT(separator),
      .help = "One character between the columns of csv, spl_csv or hive_text. The default is the format's own." },
    { "compression", OPTION_CHOICE, AT(compression), .choices = compression_names,
      .help = "The default is gzip for a path that ends in .gz, bzip2 for .bz2, and else none. zlib is refused." },
    { NULL, OPTION_GROUP, AT(avro), .group = avro_file_option_specs },
    { "header_options", OPTION_CHOICE, AT(header_options),
      .choices = (const char *const[]){ "none", "field_names", NULL },
      .help = "What each file starts with. The default is field_names for csv, and else none." },
    { "punctuations", OPTION_BOOLEAN, AT(punctuations), .fallback = "true",
      .help = "Whether each record of `spl_bin` has the tag that a reader with punctuations expects, as a file source "
              "and `wavegate convert` do. No window punctuation is written." },
    { "append_if_exists", OPTION_BOOLEAN, AT(append_if_exists), .fallback = "false",
      .help = "Add to a file or a folder that holds data which this job did not write." },
    { "overwrite", OPTION_BOOLEAN, AT(overwrite), .fallback = "false",
      .help = "Replace the data that is there, when a run starts from the beginning." },
    { "partitions", OPTION_INTEGER, AT(partitions), .fallback = "1", .min = "1", .max = "256",
      .help = "How many part files the rows are divided among." },
    { "partition_key", OPTION_TEXT, AT(partition_key),
      .help = "The column whose hash chooses a row's part. Without it, the parts take rows in turn." },
    { "auto_generate_partition_file_names", OPTION_BOOLEAN, AT(auto_generate_partition_file_names), .fallback = "false",
      .help = "Take path for a folder, and name the files in it after the job and the output." },
    { "merge_type", OPTION_CHOICE, AT(merge_type), .fallback = "no_merge",
      .choices = (const char *const[]){ "no_merge", "sequential_merge", NULL },
      .help = "sequential_merge joins the parts in order, at the end of the run and at each roll." },
    { "roll_size", OPTION_SIZE, AT(roll_size), .min = "1",
      .help = "Start new files after the wave that takes one to this size, before compression." },
    { "roll_interval", OPTION_DURATION, AT(roll_interval), .min = "1ms", .endless = "never",
      .help = "Start new files this long after their first row. The default is 5m on HDFS if the source has no end, "
              "and else never." },
    { "partition_by", OPTION_LIST, AT(partition_by),
      .help = "Columns whose values name Hive-style column=value folders, and are left out of the files." },
    { 0 },
};

bool text_ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

const char *compression_suffix(enum compression compression)
{
    return compression == COMPRESSION_GZIP ? ".gz" : compression == COMPRESSION_BZIP2 ? ".bz2" : "";
}

const char *file_output_target(const void *options)
{
    const struct file_output_options *own = options;
    return own->merge_file_path ? own->merge_file_path : own->path;
}

bool file_output_names_files(const struct file_output_options *options)
{
    return options->feeds_table || options->partition_by.count || text_ends_with(file_output_target(options), "/") ||
           (options->auto_generate_partition_file_names && !options->merge_file_path);
}

bool file_output_rolls(const struct file_output_options *options)
{
    return options->roll_size || options->roll_interval != FOREVER;
}

static bool has_separator(const struct format *format)
{
    return format == &format_csv || format == &format_spl_csv || format == &format_hive_text;
}

static void fill_defaults(struct file_output_options *options, const struct section *section)
{
    if (!options->roll_interval)
        options->roll_interval = FOREVER;
    if (!section_has(section, "header_options") && options->format->encode_header)
        options->header_options = HEADER_FIELD_NAMES;
    static const enum compression named[] = { COMPRESSION_GZIP, COMPRESSION_BZIP2 };
    for (size_t i = 0; i < COUNT_OF(named) && !section_has(section, "compression"); i++)
        if (text_ends_with(file_output_target(options), compression_suffix(named[i])))
            options->compression = named[i];
}

static bool check_format(const struct file_output_options *options, const struct section *section, struct error *err)
{
    const struct format *format = options->format;
    if (options->separator && !has_separator(format))
        return section_error(section, "separator", err, "the format %s has no separator", format->name);
    if (options->separator && strlen(options->separator) != 1)
        return section_error(section, "separator", err,
                             "expected one ASCII character, found \"%s\"; a tab is \"\\t\", in double quotes",
                             options->separator);
    if (options->header_options == HEADER_FIELD_NAMES && !format->encode_header && !has_separator(format))
        return section_error(section, "header_options", err, "the format %s has no header", format->name);
    if (options->compression == COMPRESSION_ZLIB)
        return section_error(section, "compression", err, "a zlib file cannot be added to; use gzip");
    if (format == &format_avro && options->compression)
        return section_error(section, "compression", err,
                             "no reader takes Avro that is compressed whole; use avro_codec");
    if (format == &format_avro && options->header_options == HEADER_NONE)
        return section_error(section, "header_options", err, "an Avro file cannot do without its header");
    return avro_options_check(format, section, err);
}

/* With neither an end nor a roll, rows would fill the state folder. A merge cannot be cut without changing its order.
 */
static void limit_waiting_rows(struct file_output_options *options, const struct section *section)
{
    if (options->merge_type == NO_MERGE)
        options->max_waiting_size = endless_waiting_size;
    else
        section_warn(section, "merge_type",
                     "all rows wait in the state folder until the job ends or stops; if it runs on, set roll_interval");
}

bool file_output_options_check(struct file_output_options *options, const struct job_config *job,
                               const struct section *section, struct error *err)
{
    fill_defaults(options, section);
    if (job->source.traits.is_endless && !file_output_rolls(options))
        limit_waiting_rows(options, section);
    warn_of_other_extension(file_output_target(options), options->format, section);
    if (options->append_if_exists && options->overwrite)
        return section_error(section, "overwrite", err, "cannot be set together with append_if_exists");
    if (options->merge_file_path && options->merge_type == NO_MERGE)
        return section_error(section, "merge_file_path", err, "needs merge_type: sequential_merge");
    for (size_t i = 0; i < options->partition_by.count; i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(options->partition_by.items[i], options->partition_by.items[earlier]) == 0)
                return section_error(section, "partition_by", err, "%s is listed twice",
                                     options->partition_by.items[i]);
    return check_format(options, section, err);
}

bool file_output_is_live(const struct file_output_options *options)
{
    return !file_output_rolls(options) && options->merge_type == NO_MERGE;
}
