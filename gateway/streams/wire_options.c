#include "gateway/streams/wire_options.h"

#include "codec/handshake.h"

const char *const link_format_names[] = { "bin", "csv", "txt", "line", "block", "json", NULL };

#define AT(member) offsetof(struct wire_options, member)

const struct option_spec wire_option_specs[] = {
    { "format", OPTION_CHOICE, AT(format), .fallback = "bin", .choices = link_format_names,
      .help = "The operator's `format`. `json` is its `line`, with one object in each." },
    { "punctuations", OPTION_BOOLEAN, AT(punctuations),
      .help = "The operator's `writePunctuations` or `readPunctuations`; by default true for `bin`." },
    { "has_delay_field", OPTION_BOOLEAN, AT(has_delay_field), .fallback = "false",
      .help = "The operator's `hasDelayField`. Delays are dropped when read, and sent as 0." },
    { "compression", OPTION_CHOICE, AT(packing.compression), .fallback = "none", .choices = compression_names,
      .help = "The operator's `compression`." },
    { "encoding", OPTION_TEXT, AT(packing.encoding), .help = "The operator's `encoding`, if text is not in UTF-8." },
    { "separator", OPTION_TEXT, AT(separator), .fallback = ",", .help = "The operator's `separator`, for `csv`." },
    { "quote_strings", OPTION_BOOLEAN, AT(quote_strings), .fallback = "true",
      .help = "A TCPSink's `quoteStrings`, for `csv`." },
    { "eol_marker", OPTION_TEXT, AT(eol_marker),
      .help = "The operator's `eolMarker`, for `line`: one or two bytes, by default a line feed." },
    { "block_size", OPTION_SIZE, AT(block_size), .min = "1",
      .help = "For `block`: the bytes that make one row, for a source or for the TCPSource that `spl` prints." },
    { 0 },
};

static bool check_applies(const struct wire_options *options, const struct section *section, struct error *err)
{
    enum link_format format = options->format;
    const struct {
        const char *key;
        bool is_misplaced;
        const char *formats;
    } uses[] = {
        { "punctuations", options->punctuations && !link_format_has_tuples(format), "bin, csv and txt" },
        { "has_delay_field", options->has_delay_field && !link_format_has_tuples(format), "bin, csv and txt" },
        { "encoding", format == LINK_FORMAT_BIN || format == LINK_FORMAT_BLOCK, "csv, txt, line and json" },
        { "separator", format != LINK_FORMAT_CSV, "csv" },
        { "quote_strings", format != LINK_FORMAT_CSV, "csv" },
        { "eol_marker", format != LINK_FORMAT_LINE, "line" },
        { "block_size", format != LINK_FORMAT_BLOCK, "block" },
    };
    for (size_t i = 0; i < COUNT_OF(uses); i++)
        if (uses[i].is_misplaced && section_has(section, uses[i].key))
            return section_error(section, uses[i].key, err, "applies only to %s, and format is %s", uses[i].formats,
                                 link_format_names[format]);
    return true;
}

static bool check_values(const struct wire_options *options, const struct section *section, struct error *err)
{
    const char *encoding = options->packing.encoding;
    if (strlen(options->separator) != 1)
        return section_error(section, "separator", err, "expected one byte; in YAML a tab is \"\\t\"");
    if (options->eol_marker && (!*options->eol_marker || strlen(options->eol_marker) > 2))
        return section_error(section, "eol_marker", err,
                             "expected one or two bytes, such as \"\\r\\n\" in double quotes");
    if (encoding && strlen(encoding) >= sizeof((struct wire_format){ 0 }).encoding)
        return section_error(section, "encoding", err, "is too long to be the name of one");
    return packing_check(&options->packing, &format_json, err) ||
           section_error(section, "encoding", err, "%s", err->text);
}

bool wire_options_check(struct wire_options *options, bool awaits_offer, const struct section *section,
                        struct error *err)
{
    options->format_is_fixed = section_has(section, "format") || !awaits_offer;
    options->compression_is_fixed = section_has(section, "compression");
    options->delay_field_is_fixed = section_has(section, "has_delay_field");
    if (section_has(section, "punctuations"))
        options->punctuations_fixed_by = options->punctuations ? "punctuations: true" : "punctuations: false";
    else
        options->punctuations = options->format == LINK_FORMAT_BIN;
    return (!options->format_is_fixed || check_applies(options, section, err)) && check_values(options, section, err);
}
