/* Reads the reply to DESCRIBE FORMATTED, in Hive's layout or in Spark's. It does no I/O. */
#pragma once

#include "gateway/hive/definition.h"
#include "gateway/hive/session.h"

/* A zeroed one is empty. */
struct hive_table {
    json_t *definition;
    char *location;   /* a path, with no scheme or host, and no slash at its end */
    bool keeps_files; /* when a partition is dropped */
};

void hive_table_free(struct hive_table *table);

/* Replaces what `table` held. Fails, naming the cause, for a table that would misread the files of hive_text. */
MUST_CHECK bool hive_table_read(const struct hive_result *description, struct hive_table *table, struct error *err);

/* A partition keeps the columns and the format that its table had when it was added. Fails, naming the cause, for one
 * that would misread the files that were written for the definition `written`. */
MUST_CHECK bool hive_partition_check(const struct hive_result *description, const json_t *written, struct error *err);

/* Of the table or partition that is described. The caller frees it. */
char *hive_described_location(const struct hive_result *description);

/* Whether a location is this path. Servers differ in whether they show it escaped. */
bool hive_location_is(const char *location, const char *path);
