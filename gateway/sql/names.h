/* Names and parameters in the text of a statement. */
#pragma once

#include "gateway/sql/dialect.h"

/* In the order of the option's choices. */
enum sql_quote { QUOTE_OWN, QUOTE_DOUBLE, QUOTE_BACKTICK, QUOTE_BRACKETS, QUOTE_NONE };

struct sql_style {
    const struct sql_dialect *dialect;
    enum sql_quote quote;
};

/* Any name is safe: one that the chosen quotes cannot hold gets the database's own. */
void sql_put_name(struct buffer *out, struct sql_style style, const char *name);

/* `catalog` and `schema` may be NULL. */
void sql_put_table(struct buffer *out, struct sql_style style, const char *catalog, const char *schema,
                   const char *table);

/* `number` counts from 1, in the order of the text. */
void sql_put_parameter(struct buffer *out, const struct sql_dialect *dialect, size_t number);

/* Fails if the database would cut the name short. */
MUST_CHECK bool sql_check_name(const struct sql_dialect *dialect, const char *name, struct error *err);
