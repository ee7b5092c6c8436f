/* The `schema_registry` group of a Kafka source or output. */
#pragma once

#include "gateway/tls/options.h"

struct registry_options {
    const char *url;       /* NULL if there is no registry */
    struct text_list urls; /* that, split by the check */
    const char *user_name, *password;
    struct tls_options tls;

    /* An output's. */
    const char *subject;
    bool registers;
};

extern const struct option_spec registry_source_option_specs[];
extern const struct option_spec registry_output_option_specs[];

/* The row for a table whose struct has a `struct registry_options` at `offset`. */
#define REGISTRY_OPTION(offset, specs)                                                           \
    {                                                                                            \
        "schema_registry", OPTION_GROUP, offset,                                                 \
            .group = (specs), .shorthand = "url",                                                \
            .help = "The Schema Registry that the format avro needs. It makes avro the default." \
    }

/* Also settles `*format`, and the subject. */
MUST_CHECK bool registry_options_check(struct registry_options *options, const struct format **format,
                                       const char *topic, const struct section *section, struct error *err);
