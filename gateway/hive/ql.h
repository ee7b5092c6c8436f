/* Writes HiveQL, in which a user's names and values stay text. */
#pragma once

#include "codec/base/arena.h"
#include "codec/base/error.h"

/* Letters, digits and "_": all that Hive takes for a database, a table or a field of a struct. */
bool hive_is_plain_name(struct bytes name);

/* Fails for a column name that quotes cannot protect, or that Hive does not keep. */
MUST_CHECK bool hive_check_column_name(const char *name, struct error *err);

/* Hive keeps names in lower case. */
const char *hive_folded_name(const char *name, struct arena *arena);

void hive_append_name(struct buffer *out, struct bytes name);
void hive_append_table_name(struct buffer *out, const char *database_and_table);
void hive_append_text(struct buffer *out, struct bytes text);

/* Whether hive_append_text would write an escape. */
bool hive_text_needs_escapes(struct bytes text);

/* A partition is known by its folder: "name=value/" for each level, escaped as Hive does. The last slash is optional.
 * These append " PARTITION (...)", and " AND ..." for each level; for "" they append nothing. */
void hive_append_partition(struct buffer *out, const char *folder);
void hive_append_partition_conditions(struct buffer *out, const char *folder);

#define HIVE_NULL_PARTITION "__HIVE_DEFAULT_PARTITION__"

/* Appends text with each %XX decoded. */
void hive_unescape_path(struct bytes text, struct buffer *out);
