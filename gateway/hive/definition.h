/* All that decides how a table reads its files. It is JSON, since it is stored beside the rows that were written for
 * it:
 *
 *   {"columns": [{"name": "id", "type": "bigint"}], "partitions": [...], "settings": {"field.delim": ","}}
 */
#pragma once

#include "codec/hive_text/hive_text.h"
#include "gateway/config/option.h"
#include "gateway/core/json.h"
#include "gateway/hive/column_type.h"

#define HIVE_SERDE "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"

/* The names of the SerDe's settings that a definition holds, then NULL. */
extern const char *const hive_setting_names[];

json_t *hive_definition_new(void);

/* `list` is "columns" or "partitions". */
void hive_definition_add(json_t *definition, const char *list, const char *name, const struct hive_type *type);

/* Of the table that is generated for a schema. A NULL separator is Hive's own. */
MUST_CHECK json_t *hive_definition_for(const struct schema *schema, const struct text_list *partition_by,
                                       const char *separator, struct error *err);

/* The columns and then the partition columns, as a struct in `arena`. */
MUST_CHECK bool hive_definition_columns(const json_t *definition, struct arena *arena, struct hive_type *columns,
                                        struct error *err);

/* The dialect points into the definition. */
MUST_CHECK bool hive_definition_dialect(const json_t *definition, struct hive_dialect *dialect, struct error *err);

/* Appends what follows the name in CREATE TABLE. `location` may be NULL. */
MUST_CHECK bool hive_definition_print(const json_t *definition, const char *location, struct buffer *out,
                                      struct error *err);

/* Fails, naming the difference, unless a table of the definition `now` reads files that were written for `then`. */
MUST_CHECK bool hive_definition_check_unchanged(const json_t *then, const json_t *now, struct error *err);
