/* The columns in which MySQL changes a value without an error, even in strict mode. ODBC does not tell them apart. */
#pragma once

#include "gateway/sql/column.h"

/* `declared` is the column's type as SHOW COLUMNS gives it. It must last as long as the column. */
void mysql_refine_column(struct sql_column *column, const char *declared);

/* For a column with a `quirk`, and a value of its type that is not null. */
MUST_CHECK bool mysql_keeps_value(const struct sql_column *column, const struct value *value, struct error *err);
