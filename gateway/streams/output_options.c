#include "gateway/streams/output_options.h"

#include "gateway/streams/spl_schema.h"

#define AT(member) offsetof(struct streams_output_options, member)

const struct option_spec streams_output_specs[] = {
    { NULL, OPTION_GROUP, AT(link), .group = link_option_specs },
    { "schema", OPTION_SCHEMA, AT(schema),
      .help = "The tuple type of the TCPSource. If unset, the handshake supplies it when connecting; otherwise it is "
              "that of the first rows." },
    { "unmatched_attribute", OPTION_CHOICE, AT(rules.unmatched_attribute), .fallback = "warning",
      .choices = unmatched_action_names, .help = "For an attribute that no column fills. It counts as null." },
    { "unmatched_column", OPTION_CHOICE, AT(rules.unmatched_column), .fallback = "warning",
      .choices = unmatched_action_names, .help = "For a column that no attribute takes. It is not sent." },
    { "null_values", OPTION_GROUP, AT(rules.null_values), .group = null_values_specs, .shorthand = "action",
      .help = "What an attribute that is not optional gets for a null. Each use is counted." },
    { "send_window_punctuations", OPTION_BOOLEAN, AT(send_window_punctuations), .fallback = "false",
      .help = "Send one window punctuation after each marked wave." },
    { "send_final_punctuation", OPTION_BOOLEAN, AT(send_final_punctuation), .fallback = "false",
      .help = "Send the final punctuation when the input ends. It ends a TCPSource for good." },
    { 0 },
};

bool streams_output_uses_row_schema(const struct streams_output_options *options)
{
    return !options->schema && (!link_awaits_offer(&options->link) || options->link.wire.format == LINK_FORMAT_JSON);
}

struct schema *streams_output_schema_for(const struct streams_output_options *options, struct schema *rows,
                                         struct error *err)
{
    return options->link.wire.format == LINK_FORMAT_JSON ? schema_retain(rows) : spl_schema_for(rows, err);
}

static bool check_punctuations(struct streams_output_options *options, const struct section *section, struct error *err)
{
    struct wire_options *wire = &options->link.wire;
    if (!options->send_window_punctuations && !options->send_final_punctuation)
        return true;
    const char *key = options->send_window_punctuations ? "send_window_punctuations" : "send_final_punctuation";
    if (wire->format != LINK_FORMAT_BIN)
        return section_error(
            section, key, err,
            "a TCPSource reads punctuations only in bin, and in %s would take one for bad input or for "
            "a tuple; use format bin at both ends, or send none",
            link_format_names[wire->format]);
    wire->punctuations_fixed_by = arena_format(section_arena(section), "%s: true", key);
    return wire->punctuations ||
           section_error(section, "punctuations", err,
                         "is false, but %s needs punctuations; turn them on here and in the operator",
                         wire->punctuations_fixed_by);
}

bool streams_output_check(const struct output_config *output, const struct job_config *job,
                          const struct section *section, struct error *err)
{
    struct streams_output_options *options = output->options;
    options->link.sends = true;
    if (!link_options_check(&options->link, options->schema, section, err))
        return false;
    if (options->send_window_punctuations && job->mark_end_of_wave == MARK_NO)
        return section_error(section, "send_window_punctuations", err,
                             "would never send one, because the job has no marked waves; set mark_end_of_wave");
    return check_punctuations(options, section, err) && null_values_check(&options->rules.null_values, section, err);
}

static void list_losses(const struct link_layout *layout, struct buffer *losses)
{
    format_list_losses(layout->format, layout->schema, losses);
    if (layout->kind == LINK_FORMAT_BLOCK)
        buffer_append_text(losses, "format block does not mark where a row ends\n");
    if (layout->kind != LINK_FORMAT_CSV && layout->kind != LINK_FORMAT_TXT)
        return;
    const char *real = spl_find_attribute(layout->schema, TYPE_FLOAT32, TYPE_FLOAT64);
    const char *complex = spl_find_attribute(layout->schema, TYPE_COMPLEX32, TYPE_COMPLEX64);
    if (real || complex)
        buffer_printf(losses, "a TCPSource reads -0 in text as 0, as in attribute %s\n", real ? real : complex);
    if (complex)
        buffer_printf(
            losses, "a TCPSource takes a complex number in text that is not finite for bad input, as in attribute %s\n",
            complex);
}

bool streams_output_review(const void *untyped, struct schema *rows, struct buffer *losses, struct error *err)
{
    const struct streams_output_options *options = untyped;
    const struct link_options *link = &options->link;
    if (!options->schema && !streams_output_uses_row_schema(options))
        return true;
    struct schema *tuples =
        options->schema ? schema_retain(options->schema) : streams_output_schema_for(options, rows, err);
    struct link_layout layout = layout_as_configured(link, tuples);
    bool is_possible =
        tuples && (options->schema || (layout_check(&layout, link, err) && layout_can_offer(&layout, link, err))) &&
        tuple_rules_allow(&options->rules, rows, tuples, err);
    if (is_possible)
        list_losses(&layout, losses);
    schema_release(tuples);
    return is_possible;
}
