/* The options that a SQL source and a SQL output share: which database, and as whom. */
#pragma once

#include "gateway/config/option.h"

struct sql_options {
    const char *url;
    const char *user_name, *password;
    int64_t timeout;

    /* sql_options_check fills these. */
    const struct sql_driver *driver;
    const char *address;  /* libpq's URL, SQLite's path or ODBC's connection string; it may hold a password */
    const char *database; /* PostgreSQL: overrules the URL's; or NULL */
    const char *label;    /* names the database and holds no secret */
};

extern const struct option_spec sql_option_specs[];

MUST_CHECK bool sql_options_check(struct sql_options *options, const struct section *section, struct error *err);

/* Fills in the rest from `url`. A relative path starts at `folder`. No error quotes the URL. */
MUST_CHECK bool sql_url_parse(struct sql_options *options, const char *folder, struct arena *arena, struct error *err);
