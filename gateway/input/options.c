#include "gateway/input/options.h"

#include <fnmatch.h>
#include <stdio.h>

#include "gateway/config/extension.h"
#include "gateway/engine/source.h"

#define AT(member) offsetof(struct input_options, member)

const struct option_spec input_option_specs[] = {
    { "path", OPTION_PATH, AT(path), .required = true,
      .help = "A file, a pattern with `*`, `?` or `[...]`, or `-` for standard input." },
    { "format", OPTION_FORMAT, AT(format), .fallback = "json", .help = "The format of the rows." },
    { "compression", OPTION_CHOICE, AT(compression), .fallback = "auto",
      .choices = (const char *const[]){ "auto", "none", "gzip", "zlib", "bzip2", NULL },
      .help = "`auto` knows gzip and bzip2 by a file's first bytes, or by a name that ends in `.gz` or `.bz2`." },
    { "encoding", OPTION_TEXT, AT(encoding),
      .help = "The character encoding of a text format, such as `windows-1252`. The default is UTF-8, or what a "
              "byte-order mark says." },
    { "separator", OPTION_TEXT, AT(separator),
      .help = "The character between fields. For `csv` the default is found from the header." },
    { "decimal_mark", OPTION_CHOICE, AT(decimal_mark), .fallback = "auto",
      .choices = (const char *const[]){ "auto", ".", ",", NULL },
      .help = "What stands before the fraction of a number in `csv`. With `auto`, `1,234` is rejected as ambiguous." },
    { "header_options", OPTION_CHOICE, AT(header), .fallback = "field_names",
      .choices = (const char *const[]){ "field_names", "none", NULL },
      .help = "Whether a `csv` file has a header. Without one, its fields are in the schema's order." },
    { "punctuations", OPTION_BOOLEAN, AT(punctuations),
      .help = "Whether a file in one of Streams' formats has punctuations. The default is true for `spl_bin`." },
    { "has_delay_field", OPTION_BOOLEAN, AT(has_delay_field), .fallback = "false",
      .help = "Whether each record in one of Streams' formats starts with a delay, which is dropped." },
    { "eol_marker", OPTION_TEXT, AT(eol_marker), .help = "What ends a row of the format `line`." },
    { "block_size", OPTION_SIZE, AT(block_size), .min = "1", .max = "1GiB",
      .help = "The bytes in a row of the format `block`. The default is the whole file." },
    { "journal_max_size", OPTION_SIZE, AT(journal_max_size), .fallback = "4GiB", .min = "1MiB",
      .help = "The most that standard input may take up in the state folder." },
    { 0 },
};

/* Outside double quotes, YAML leaves \t as two characters. */
static char separator_of(const char *text)
{
    if (text && strcmp(text, "\\t") == 0)
        return '\t';
    return text && strlen(text) == 1 ? text[0] : '\0';
}

char input_decimal_mark(const struct job_config *job)
{
    const struct input_options *options = job->source.options;
    return "\0.,"[job->source.type->options == input_option_specs ? options->decimal_mark : 0];
}

static struct decoder *new_decoder(const struct job_config *job, struct error *err)
{
    const struct input_options *options = job->source.options;
    struct format_options format = {
        .punctuations = options->punctuations,
        .delay_field = options->has_delay_field,
        .no_header = options->header == INPUT_HEADER_NONE,
        .separator = separator_of(options->separator),
        .decimal_mark = input_decimal_mark(job),
        .block_size = (size_t)options->block_size,
        .max_tuple_size = (size_t)job->source.max_tuple_size,
    };
    snprintf(format.eol_marker, sizeof format.eol_marker, "%s", options->eol_marker ? options->eol_marker : "");
    return decoder_new(options->format, job->source.schema, &format, err);
}

struct decoder *input_new_decoder(const struct job_config *job)
{
    struct error unreachable;
    return allocated(new_decoder(job, &unreachable));
}

struct packing input_packing(const struct input_options *options, const char *path)
{
    struct packing packing = { .encoding = options->encoding,
                               .detect_encoding = options->format->is_text,
                               .is_avro_container = options->format == &format_avro };
    if (options->compression)
        packing.compression = (enum compression)(options->compression - 1);
    else if (fnmatch("*.gz", path, FNM_CASEFOLD) == 0)
        packing.compression = COMPRESSION_GZIP;
    else if (fnmatch("*.bz2", path, FNM_CASEFOLD) == 0)
        packing.compression = COMPRESSION_BZIP2;
    else
        packing.detect_compression = true;
    return packing;
}

bool input_options_check(struct input_options *options, const struct job_config *job, const struct section *section,
                         struct error *err)
{
    if (!section_has(section, "punctuations"))
        options->punctuations = options->format == &format_spl_bin;
    warn_of_other_extension(options->path, options->format, section);
    bool is_standard_input = strcmp(options->path, "-") == 0;
    if (!job->source.schema && (!options->format->describes_itself || is_standard_input))
        return section_error(section, "schema", err, "%s needs one, such as tuple<int64 id, rstring name>",
                             options->format->describes_itself ? "standard input" : "a file source");
    if (options->separator && !separator_of(options->separator))
        return section_error(section, "separator", err, "expected one ASCII character, found \"%s\"",
                             options->separator);
    if (options->eol_marker && (!*options->eol_marker || strlen(options->eol_marker) > 2))
        return section_error(section, "eol_marker", err, "expected one or two bytes");

    struct error cause;
    struct packing packing = input_packing(options, "");
    if (!packing_check(&packing, options->format, &cause))
        return section_error(section, "encoding", err, "%s", cause.text);
    struct decoder *decoder = new_decoder(job, &cause);
    bool is_planned = decoder != NULL;
    decoder_release(decoder);
    return is_planned || section_error(section, "format", err, "%s", cause.text);
}
