/* The options of a Streams output, and what can be judged from them before it runs. */
#pragma once

#include "gateway/config/config.h"
#include "gateway/streams/tuple_writer.h"

struct streams_output_options {
    struct link_options link;
    struct schema *schema;
    struct tuple_rules rules;
    bool send_window_punctuations;
    bool send_final_punctuation;
};

extern const struct option_spec streams_output_specs[];

/* Whether tuples take the rows' own schema, because neither the configuration nor the operator gives one. */
bool streams_output_uses_row_schema(const struct streams_output_options *options);

/* The schema that tuples then have. The caller releases it. */
MUST_CHECK struct schema *streams_output_schema_for(const struct streams_output_options *options, struct schema *rows,
                                                    struct error *err);

/* For the members of sink_type that have the same names. */
bool streams_output_check(const struct output_config *output, const struct job_config *job,
                          const struct section *section, struct error *err);
bool streams_output_review(const void *untyped, struct schema *rows, struct buffer *losses, struct error *err);
