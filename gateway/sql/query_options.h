/* The options of a SQL source, and what follows from them alone. */
#pragma once

#include "gateway/config/config.h"
#include "gateway/sql/query.h"

extern const struct option_spec sql_query_option_specs[];

/* A source_type's `check`. */
MUST_CHECK bool sql_query_options_check(void *untyped, const struct job_config *job, const struct section *section,
                                        struct error *err);

/* As struct source_traits has it; or NULL. */
const char *sql_query_caveat(const struct sql_query_options *options, struct arena *arena);

/* Stands for the database, id_field, and the query from its first FROM on: other columns are still the same rows. The
 * caller frees it. */
char *sql_query_identity(const struct sql_query_options *options);
