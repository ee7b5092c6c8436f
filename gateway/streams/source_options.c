#include "gateway/streams/source_options.h"

#include "gateway/core/loop.h"

#define AT(member) offsetof(struct streams_source_options, member)

const struct option_spec streams_source_specs[] = {
    { NULL, OPTION_GROUP, AT(link), .group = link_option_specs },
    { "data_receive_timeout", OPTION_DURATION, AT(data_receive_timeout), .fallback = "15", .live = true,
      .help = "Fail the job if no byte arrives for this long while connected and reading; 0 is off. The link stays "
              "open meanwhile." },
    { "journal_max_size", OPTION_SIZE, AT(journal_max_size), .fallback = "4GiB", .min = "1MiB", .live = true,
      .help = "Reading pauses while the journal holds this much." },
    { "finish_on_final", OPTION_BOOLEAN, AT(finish_on_final), .fallback = "true", .live = true,
      .help = "Finish the job when the connection ends right after a final punctuation. False suits applications that "
              "send watermarks." },
    { "finish_on_close", OPTION_BOOLEAN, AT(finish_on_close), .fallback = "false", .live = true,
      .help = "Finish the job when the peer closes between two tuples, for data that has no final punctuation. A peer "
              "that crashes can look the same." },
    { 0 },
};

static bool check_marks(struct streams_source_options *options, const struct job_config *job,
                        const struct section *section, struct error *err)
{
    struct wire_options *wire = &options->link.wire;
    bool has_end = options->finish_on_close || (wire->punctuations && options->finish_on_final);
    if (!check_waves_can_end(job, has_end, wire->punctuations, section, err))
        return false;
    /* Punctuations are on by default, but an offer could still turn them off. */
    if (!wire->punctuations || job->max_delay != FOREVER)
        return true;
    if (job->mark_end_of_wave == MARK_WINDOW_PUNCTUATIONS)
        wire->punctuations_fixed_by = "mark_end_of_wave: window_punctuations";
    if (job->mark_end_of_wave == MARK_END_OF_INPUT && !options->finish_on_close)
        wire->punctuations_fixed_by = "mark_end_of_wave: end_of_input";
    return true;
}

bool streams_source_check(void *untyped, const struct job_config *job, const struct section *section, struct error *err)
{
    struct streams_source_options *options = untyped;
    if (!link_options_check(&options->link, job->source.schema, section, err))
        return false;
    if (!job->source.schema && options->link.wire.format == LINK_FORMAT_JSON)
        return section_error(section, "format", err, "json needs a schema, which says what the objects hold");
    if (options->link.wire.block_size > job->source.max_tuple_size)
        return section_error(section, "block_size", err, "is over max_tuple_size");
    if (!job->source.schema && options->link.listens)
        return section_error(section, "listen", err,
                             "needs a schema, because a Streams client never tells its own; set schema, or give the "
                             "operator role: server and use host and port");
    if (!job->source.schema && !options->link.confirm_wire_format)
        return section_error(section, "confirm_wire_format", err,
                             "is false and there is no schema; set schema, or let the handshake supply it");
    return check_marks(options, job, section, err);
}
