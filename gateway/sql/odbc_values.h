/* Columns, results and parameters in ODBC's terms. A float travels as its bits, a blob as bytes, the rest as text. */
#pragma once

#include <sql.h>
#include <sqlext.h>

#include "gateway/sql/column.h"

/* Each returns false with the cause in the statement's diagnostics. Columns count from 1. */

MUST_CHECK bool odbc_describe(SQLHSTMT statement, SQLUSMALLINT number, struct arena *arena, struct sql_column *out);

/* Appends a field of the row just fetched. */
MUST_CHECK bool odbc_get_field(SQLHSTMT statement, SQLUSMALLINT number, const struct sql_column *column,
                               struct buffer *out);

/* Binds the rows from `at` that have as many fields as the first, and moves `at` past them: at most `row_count`,
 * which becomes their number, and fewer if their arrays would be large. The arrays live in `arena`. */
MUST_CHECK bool odbc_bind_rows(SQLHSTMT statement, const struct sql_column *columns, const char **at, const char *end,
                               size_t *row_count, struct arena *arena);
