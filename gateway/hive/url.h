/* The JDBC address of a HiveServer2: jdbc:hive2://HOST:PORT/DATABASE;name=value?setting=value#variable=value */
#pragma once

#include "codec/base/arena.h"
#include "codec/base/error.h"

struct hive_url {
    const char *host; /* without brackets */
    const char *port;
    const char *address; /* HOST:PORT, as in a URL */
    const char *database;
    bool uses_http, uses_tls, skips_sasl;
    const char *http_path;
    const char *user_name, *password;               /* or NULL */
    const char *trust_store, *trust_store_password; /* or NULL */
    const char **settings;                          /* for the session: key, value, key, value... */
    size_t setting_count;
};

/* The result lives in `arena`. An error never shows a value, which may be a secret. */
MUST_CHECK bool hive_url_parse(const char *text, struct arena *arena, struct hive_url *url, struct error *err);
