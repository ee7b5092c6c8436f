/* The `hive` group of the hadoop output. */
#pragma once

#include "gateway/config/unmatched.h"
#include "gateway/hive/url.h"
#include "gateway/tls/options.h"

struct hive_options {
    const char *url;
    const char *user_name, *password;
    struct tls_options tls;
    int64_t statement_timeout;
    bool generate_and_load_table;
    const char *table_name; /* DATABASE.TABLE, once checked */
    bool overwrite_table;
    bool externally_managed;
    enum unmatched_action unmatched_column, unmatched_attribute;

    struct hive_url server; /* filled by the check */
};

extern const struct option_spec hive_option_specs[];

/* Checks the group under the key "hive", and fills in its defaults. `user_name` may be NULL. */
MUST_CHECK bool hive_options_check(struct hive_options *options, const char *output_name, const char *user_name,
                                   const struct section *section, struct error *err);

/* A copy of checked options that lives in `arena`. */
struct hive_options hive_options_copy(const struct hive_options *options, struct arena *arena);
