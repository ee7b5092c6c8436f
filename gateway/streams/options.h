/* The options that a Streams source and a Streams output share. */
#pragma once

#include "gateway/streams/name_options.h"
#include "gateway/streams/wire_options.h"

struct retry_policy {
    bool enabled;
    int64_t period;
    int64_t interval;
};

struct link_options {
    struct address peer;
    struct address listen;
    struct name_options name;
    const char *application_name;
    struct wire_options wire;
    struct tls_options tls;
    bool confirm_wire_format;
    struct retry_policy retry;
    struct retry_policy reconnect;

    bool sends; /* an output sets this before link_options_check, which fills the rest */
    bool listens;
    struct address address; /* `peer` or `listen`; unset if a name is looked up */
    const char *endpoint;   /* the same as HOST:PORT, or else SCOPE/NAME */
};

extern const struct option_spec link_option_specs[];

static inline bool link_awaits_offer(const struct link_options *options)
{
    return options->confirm_wire_format && !options->listens;
}

/* `schema` is the configured one, or NULL. */
MUST_CHECK bool link_options_check(struct link_options *options, struct schema *schema, const struct section *section,
                                   struct error *err);
