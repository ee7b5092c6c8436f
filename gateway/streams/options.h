/* The options that a Streams source and a Streams output share. */
#pragma once

#include "gateway/config/option.h"

enum link_format { LINK_FORMAT_BIN };

/* In Streams' own words, then NULL. */
extern const char *const link_format_names[];

struct retry_policy {
    bool enabled;
    int64_t period;
    int64_t interval;
};

struct link_options {
    struct address peer;
    struct address listen;
    enum link_format format;
    bool punctuations;
    bool has_delay_field;
    bool confirm_wire_format;
    struct retry_policy retry;
    struct retry_policy reconnect;

    /* The rest is filled by link_options_check. */
    bool listens;
    struct address address; /* `peer` or `listen` */
    const char *endpoint;   /* the same, as HOST:PORT */
    /* The setting that an offer must agree with, or NULL where the offer decides. */
    const char *punctuations_fixed_by;
    bool delay_field_is_fixed;
};

extern const struct option_spec link_option_specs[];

/* `schema` is the configured one, or NULL. */
MUST_CHECK bool link_options_check(struct link_options *options, const struct schema *schema,
                                   const struct section *section, struct error *err);
