#include <fcntl.h>
#include <signal.h>
#include <strings.h>
#include <unistd.h>

#include "gateway/commands/command.h"
#include "gateway/commands/conversion.h"
#include "gateway/config/quantity.h"

/* The flags that each side has, in the order of SIDE_FLAGS. */
enum {
    FORMAT,
    COMPRESSION,
    ENCODING,
    SEPARATOR,
    NO_HEADER,
    UNQUOTED_STRINGS,
    DELAY_FIELD,
    EOL_MARKER,
    SIDE_FLAG_COUNT
};

enum {
    SCHEMA,
    FROM,
    TO = FROM + SIDE_FLAG_COUNT,
    NO_PUNCTUATIONS = TO + SIDE_FLAG_COUNT,
    PUNCTUATIONS,
    DECIMAL_MARK,
    BLOCK_BYTES,
    MAX_TUPLE_SIZE,
    AVRO_CODEC,
    AVRO_TIME_UNIT,
};

static bool refuse_flag(int flag, const char *expected, const char *found, struct error *err)
{
    return error_set(err, "--%s: expected %s, found \"%s\"", convert_command.flags[flag].name, expected, found);
}

static bool read_format(const struct invocation *invocation, int flag, const struct format **format, struct error *err)
{
    if ((*format = format_find(invocation->flags[flag])))
        return true;
    struct buffer names = { 0 };
    for (const struct format *const *known = formats; *known; known++)
        buffer_printf(&names, "%s%s", known == formats ? "" : known[1] ? ", " : " or ", (*known)->name);
    refuse_flag(flag, buffer_text(&names), invocation->flags[flag], err);
    buffer_free(&names);
    return false;
}

/* The index of the flag's value in `names`, or 0 if it is not given. */
static bool read_choice(const struct invocation *invocation, int flag, const char *const *names, int *out,
                        struct error *err)
{
    const char *name = invocation->flags[flag];
    for (*out = 0; names[*out]; ++*out)
        if (!name || strcasecmp(name, names[*out]) == 0)
            return true;
    struct buffer expected = { 0 };
    for (int i = 0; names[i]; i++)
        buffer_printf(&expected, "%s%s", !i ? "" : names[i + 1] ? ", " : " or ", names[i]);
    refuse_flag(flag, buffer_text(&expected), name, err);
    buffer_free(&expected);
    return false;
}

static bool read_compression(const struct invocation *invocation, int flag, enum compression *out, struct error *err)
{
    int index;
    bool ok = read_choice(invocation, flag, compression_names, &index, err);
    *out = (enum compression)index;
    return ok;
}

/* A control character is hard to type, so \t, \r, \n and \1 stand for theirs. */
static bool read_bytes(const struct invocation *invocation, int flag, char *out, size_t limit, struct error *err)
{
    static const char letters[] = "trn1", meanings[] = "\t\r\n\1";
    const char *text = invocation->flags[flag], *at = text;
    size_t size = 0;
    for (; at && *at && size < limit; size++) {
        const char *letter = at[0] == '\\' && at[1] ? strchr(letters, at[1]) : NULL;
        out[size] = letter ? meanings[letter - letters] : *at;
        at += letter ? 2 : 1;
    }
    return !text || (size && !*at) || refuse_flag(flag, limit == 1 ? "one byte" : "one or two bytes", text, err);
}

static bool read_size(const struct invocation *invocation, int flag, size_t *out, struct error *err)
{
    const char *text = invocation->flags[flag];
    int64_t size = 0;
    if (text && (!parse_quantity(OPTION_SIZE, text, &size) || size < 1 || size > (int64_t)(1024 * MIB)))
        return refuse_flag(flag, "a size from 1 to 1GiB", text, err);
    *out = (size_t)size;
    return true;
}

static bool read_side(const struct invocation *invocation, int first, struct conversion_side *side, struct error *err)
{
    const char *const *flags = invocation->flags + first;
    struct format_options *options = &side->options;
    if (!read_format(invocation, first + FORMAT, &side->format, err))
        return false;
    options->punctuations =
        side->format == &format_spl_bin ? !invocation->flags[NO_PUNCTUATIONS] : invocation->flags[PUNCTUATIONS] != NULL;
    options->no_header = flags[NO_HEADER] != NULL;
    options->unquoted_strings = flags[UNQUOTED_STRINGS] != NULL;
    options->delay_field = flags[DELAY_FIELD] != NULL;
    side->packing = (struct packing){ .encoding = flags[ENCODING],
                                      .detect_compression = !flags[COMPRESSION] && side->format != &format_block,
                                      .is_avro_container = side->format == &format_avro,
                                      .detect_encoding = true };
    return read_compression(invocation, first + COMPRESSION, &side->packing.compression, err) &&
           read_bytes(invocation, first + SEPARATOR, &options->separator, 1, err) &&
           read_bytes(invocation, first + EOL_MARKER, options->eol_marker, sizeof options->eol_marker - 1, err) &&
           read_bytes(invocation, DECIMAL_MARK, &options->decimal_mark, 1, err) &&
           read_size(invocation, BLOCK_BYTES, &options->block_size, err) &&
           read_size(invocation, MAX_TUPLE_SIZE, &options->max_tuple_size, err) &&
           packing_check(&side->packing, side->format, err);
}

static bool read_avro_options(const struct invocation *invocation, struct avro_options *out, struct error *err)
{
    int codec, unit;
    bool ok = read_choice(invocation, AVRO_CODEC, avro_codec_names, &codec, err) &&
              read_choice(invocation, AVRO_TIME_UNIT, avro_time_unit_names, &unit, err);
    if (ok)
        *out = (struct avro_options){ (enum avro_codec)codec, (enum avro_time_unit)unit };
    return ok;
}

/* Leaves the schema NULL where a header will give it. */
static bool read_schema(const struct invocation *invocation, struct conversion *conversion, struct error *err)
{
    const struct conversion_side *from = &conversion->from;
    const char *text = invocation->flags[SCHEMA] ? invocation->flags[SCHEMA] : from->format->own_schema;
    if (!text && (from->format == &format_csv || from->format->describes_itself) && !from->options.no_header)
        return true;
    if (!text && !(text = conversion->to.format->own_schema))
        return error_set(err, "--schema is needed to read %s, such as --schema 'tuple<int64 id, rstring name>'",
                         from->format->name);
    conversion->schema = schema_parse(bytes_of(text), err);
    return conversion->schema || error_wrap(err, "--schema");
}

static int convert_file(struct conversion *conversion, const char *path)
{
    bool is_file = path && strcmp(path, "-") != 0;
    conversion->input_name = is_file ? path : "standard input";
    conversion->input = is_file ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
    struct error err;
    if (conversion->input < 0) {
        error_errno(&err, "cannot open %s", path);
        log_error(NULL, "%s", err.text);
        return EXIT_FAILURE;
    }
    signal(SIGPIPE, SIG_IGN);
    enum conversion_outcome outcome = conversion_run(conversion, STDOUT_FILENO, &err);
    if (is_file)
        close(conversion->input);
    if (outcome == CONVERSION_IMPOSSIBLE)
        return usage_error(&convert_command, "%s", err.text);
    return outcome == CONVERSION_WHOLE ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int convert(const struct invocation *invocation)
{
    struct conversion conversion = { 0 };
    struct error err;
    if (!read_side(invocation, FROM, &conversion.from, &err) || !read_side(invocation, TO, &conversion.to, &err) ||
        !read_avro_options(invocation, &conversion.to.options.avro, &err) ||
        !read_schema(invocation, &conversion, &err))
        return usage_error(&convert_command, "%s", err.text);
    int status = convert_file(&conversion, invocation->operands[0]);
    schema_release(conversion.schema);
    return status;
}

/* clang-format off */
#define SIDE_FLAGS(side, whose, detected)                                                        \
    { side, "FORMAT", whose " format", .required = true },                                       \
    { side "-compression", "NAME", "gzip, zlib, bzip2 or none" detected },                       \
    { side "-encoding", "NAME", "an iconv name; UTF-8 unless set" },                             \
    { side "-separator", "BYTE", "csv, spl_csv, hive_text: between fields; \\t is a tab" },      \
    { side "-no-header", NULL, "csv: no header, and the columns in the schema's order" },        \
    { side "-unquoted-strings", NULL, "spl_csv: as with quoteStrings: false" },                  \
    { side "-delay-field", NULL, "spl_bin, spl_csv, spl_txt: as with hasDelayField" },           \
    { side "-eol-marker", "BYTES", "line: what ends a line, such as \\r\\n; \\n unless set" }
/* clang-format on */

const struct command convert_command = {
    .name = "convert",
    .operands = { "[FILE]" },
    .flags = {
        [SCHEMA] = { "schema", "TYPE", "the rows' type, such as 'tuple<int64 id, rstring name>'" },
        [FROM] = SIDE_FLAGS("from", "the input's", "; gzip and bzip2 are found unless set"),
        [TO] = SIDE_FLAGS("to", "the output's", ""),
        [NO_PUNCTUATIONS] = { "no-punctuations", NULL, "spl_bin: the records have no tags" },
        [PUNCTUATIONS] = { "punctuations", NULL, "spl_csv, spl_txt: write the input's punctuations as lines" },
        [DECIMAL_MARK] = { "decimal-mark", ".|,", "csv input: settles what 1,234 and 1.234 mean" },
        [BLOCK_BYTES] = { "block-size", "SIZE", "block: the bytes in a row; the whole input unless set" },
        [MAX_TUPLE_SIZE] = { "max-tuple-size", "SIZE", "refuse a longer record; 16MiB unless set" },
        [AVRO_CODEC] = { "avro-codec", "NAME", "avro output: deflate, snappy, zstandard or bzip2 for its blocks" },
        [AVRO_TIME_UNIT] = { "avro-time-unit", "UNIT", "avro output: nanos; or micros or millis, which drop finer digits" },
    },
    .summary = "convert rows from one format to another",
    .help = "Converts FILE, or standard input, to standard output. The formats are json, csv, avro, spl_bin,\n"
            "spl_csv, spl_txt, hive_text, line and block. Without --schema, an avro file gives its own, the header of\n"
            "a csv file gives columns of text, and line and block have their one column; the others need it.\n"
            "A bad row is reported and left out, the rest is converted, and the exit status is 1.",
    .run = convert,
};
