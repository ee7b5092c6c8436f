/* How to reach an HDFS cluster. */
#pragma once

#include "gateway/tls/options.h"

/* Where a NameNode serves WebHDFS. */
struct name_node {
    const char *origin; /* "scheme://host:port" */
    const char *host;
    const char *prefix; /* of every path, ending in /webhdfs/v1 */
};

struct hdfs_options {
    struct text_list urls;
    const char *user_name;
    struct hdfs_kerberos_options {
        const char *keytab; /* NULL: simple authentication */
        const char *principal;
    } kerberos;
    struct tls_options tls;

    struct name_node *name_nodes; /* one for each URL; filled by the check */
};

extern const struct option_spec hdfs_option_specs[];

MUST_CHECK bool hdfs_options_check(struct hdfs_options *options, const struct section *section, struct error *err);

/* Checks the option `key`, whose value may be NULL. */
MUST_CHECK bool hdfs_path_check(const char *path, const struct section *section, const char *key, struct error *err);
