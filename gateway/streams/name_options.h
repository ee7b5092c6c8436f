/* The options that find an operator by its `name`, and not by host and port. */
#pragma once

#include "gateway/tls/options.h"

struct name_options {
    const char *connection_name; /* NULL if there is nothing to look up */
    const char *application_scope;

    struct name_server_options {
        struct address address;
        bool https;
        const char *path;
        const char *user_name;
        const char *password;
        struct tls_options tls; /* from the keystore and certificate options */
        bool client_authentication;
        struct text_list command;
        const char *command_folder;
        int64_t timeout;
    } server;

    /* Filled by name_options_check, with the scope and the name in their places: one of these. */
    const char *url;
    const char **arguments;
};

extern const struct option_spec name_option_specs[];

MUST_CHECK bool name_options_check(struct name_options *options, const struct section *section, struct error *err);
