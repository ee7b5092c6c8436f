/* The options of a Streams source. */
#pragma once

#include "gateway/config/config.h"
#include "gateway/streams/options.h"

struct streams_source_options {
    struct link_options link;
    int64_t data_receive_timeout;
    int64_t journal_max_size;
    bool finish_on_final;
    bool finish_on_close;
};

extern const struct option_spec streams_source_specs[];

/* For the member of source_type that has the same name. */
bool streams_source_check(void *untyped, const struct job_config *job, const struct section *section,
                          struct error *err);
