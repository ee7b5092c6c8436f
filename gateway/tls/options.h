/* The `tls` group, which every kind of endpoint takes. */
#pragma once

#include "gateway/config/option.h"
#include "gateway/tls/store.h"

struct tls_options {
    bool enabled;
    const char *ca_file;
    const char *ca_password;
    const char *certificate;
    const char *key;
    const char *password;
    const char *server_name;

    struct tls_material material; /* filled by tls_options_load */
};

extern const struct option_spec tls_option_specs[];

/* The row for a table whose struct has a `struct tls_options` at `offset`. */
#define TLS_OPTION(offset, help_text)                                                                        \
    {                                                                                                        \
        "tls", OPTION_GROUP, offset, .fallback = "false", .group = tls_option_specs, .shorthand = "enabled", \
                                     .help = (help_text)                                                     \
    }

/* Reads the files, if TLS is enabled. `key` is where the group stands in `section`, such as "tls". */
MUST_CHECK bool tls_options_load(struct tls_options *options, const struct section *section, const char *key,
                                 struct error *err);

/* The same outside a configuration. On failure `*culprit` is the member at fault. */
MUST_CHECK bool tls_options_read_files(struct tls_options *options, struct arena *arena, const char **culprit,
                                       struct error *err);

/* Moves the texts into `arena`, for a copy that outlives the configuration. */
void tls_options_keep(struct tls_options *tls, struct arena *arena);
