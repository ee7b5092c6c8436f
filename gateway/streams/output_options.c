#include "gateway/streams/output_options.h"

#include "codec/handshake.h"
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
    return !options->schema && (options->link.listens || !options->link.confirm_wire_format);
}

bool streams_output_check(const struct output_config *output, const struct job_config *job,
                          const struct section *section, struct error *err)
{
    struct streams_output_options *options = output->options;
    struct link_options *link = &options->link;
    if (!link_options_check(link, options->schema, section, err))
        return false;
    if (options->send_window_punctuations && job->mark_end_of_wave == MARK_NO)
        return section_error(section, "send_window_punctuations", err,
                             "would never send one, because the job has no marked waves; set mark_end_of_wave");
    if (options->send_window_punctuations || options->send_final_punctuation) {
        link->punctuations_fixed_by =
            options->send_window_punctuations ? "send_window_punctuations: true" : "send_final_punctuation: true";
        if (!link->punctuations)
            return section_error(section, "punctuations", err,
                                 "is false, but %s needs punctuations; turn them on here and in the operator",
                                 link->punctuations_fixed_by);
    }
    return null_values_check(&options->rules.null_values, section, err);
}

bool streams_output_review(const void *untyped, struct schema *rows, struct buffer *losses, struct error *err)
{
    const struct streams_output_options *options = untyped;
    if (!streams_output_uses_row_schema(options))
        return !options->schema || tuple_rules_allow(&options->rules, rows, options->schema, err);

    struct schema *tuples = spl_schema_for(rows, err);
    bool is_possible = tuples && (!options->link.confirm_wire_format || handshake_can_offer(tuples, err)) &&
                       tuple_rules_allow(&options->rules, rows, tuples, err);
    schema_release(tuples);
    return is_possible;
}
