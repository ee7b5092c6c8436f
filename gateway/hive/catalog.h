/* The statements that one table is asked and told. The first two calls are made on the loop, and the others on a
 * blocking_call. */
#pragma once

#include "gateway/hive/description.h"

struct hive_catalog {
    struct hive_options options;
    struct hive_session *session;
    struct hive_table table; /* as last described; with no definition if it did not exist */

    struct buffer statement;
    struct hive_result result;
    struct arena settings;
};

/* Copies the options, and does no I/O. */
void hive_catalog_init(struct hive_catalog *catalog, const struct hive_options *options);
void hive_catalog_free(struct hive_catalog *catalog); /* once its session is closed */

/* Comes before any of the others, which need to know the kind of server. */
MUST_CHECK bool hive_describe_table(struct hive_catalog *catalog, struct error *err);

/* Does nothing if the table exists. With a location it is external. */
MUST_CHECK bool hive_create_table(struct hive_catalog *catalog, const json_t *definition, const char *location,
                                  struct error *err);
MUST_CHECK bool hive_truncate_table(struct hive_catalog *catalog, struct error *err);

/* Moves a file into the table. A partition is known by its folder (ql.h), which is "" in a table that has none. */
MUST_CHECK bool hive_load_file(struct hive_catalog *catalog, const char *path, const char *partition, bool overwrites,
                               struct error *err);

/* Reads the partition to see whether any of its rows come from a file of this name. */
MUST_CHECK bool hive_holds_file(struct hive_catalog *catalog, const char *name, const char *partition, bool *holds,
                                struct error *err);

/* The keys of `partitions` are folders. `location` is the folder that they are in, or NULL for the table's own. */
MUST_CHECK bool hive_add_partitions(struct hive_catalog *catalog, const json_t *partitions, const char *location,
                                    struct error *err);
MUST_CHECK bool hive_drop_other_partitions(struct hive_catalog *catalog, const json_t *partitions, struct error *err);

/* Leaves in `result` the description of a partition, or for "" of the table. */
MUST_CHECK bool hive_describe(struct hive_catalog *catalog, const char *partition, struct error *err);
