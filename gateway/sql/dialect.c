#include "gateway/sql/dialect.h"

#include <strings.h>

#define SAVEPOINTS .savepoint = "SAVEPOINT wavegate", .roll_back_to_savepoint = "ROLLBACK TO SAVEPOINT wavegate"
#define RELEASE .release_savepoint = "RELEASE SAVEPOINT wavegate"
#define LIMIT .first_rows_before = " LIMIT ", .first_rows_after = ""
#define FETCH_FIRST .first_rows_before = " FETCH FIRST ", .first_rows_after = " ROWS ONLY"
#define COMMON .insert = "INSERT", .describing = " WHERE 1 = 0"

#define STANDARD_NUMBERS                                                                                             \
    [TYPE_INT8] = "SMALLINT", [TYPE_INT16] = "SMALLINT", [TYPE_INT32] = "INTEGER", [TYPE_INT64] = "BIGINT",          \
    [TYPE_UINT8] = "SMALLINT", [TYPE_UINT16] = "INTEGER", [TYPE_UINT32] = "BIGINT", [TYPE_UINT64] = "NUMERIC(20,0)", \
    [TYPE_FLOAT32] = "REAL", [TYPE_FLOAT64] = "DOUBLE PRECISION"

const struct sql_dialect sql_postgres_dialect = {
    .name = "PostgreSQL",
    .quotes = "\"\"",
    .max_name_size = 63,
    .numbers_parameters = true,
    .has_nan = true,
    .has_infinity = true,
    .session = { "SET TimeZone = 'UTC'", "SET DateStyle = 'ISO'", "SET extra_float_digits = 3" },
    .writer_session = { "SET default_transaction_isolation = 'read committed'",
                        /* The source lets go of rows once they are committed. */
                        "SELECT set_config('synchronous_commit', 'local', false) WHERE "
                        "current_setting('synchronous_commit') = 'off'" },
    .transaction_start = "SET CONSTRAINTS ALL IMMEDIATE", /* so that a refusal can be traced to its row */
    COMMON,
    SAVEPOINTS,
    RELEASE,
    LIMIT,
    .upsert = UPSERT_ON_CONFLICT,
    .facts = "SELECT (relkind IN ('r', 'p') AND NOT relhasrules AND NOT relrowsecurity)::int::text,"
             " (SELECT string_agg(attname, ',') FROM pg_index JOIN pg_attribute ON attrelid = indrelid"
             " AND attnum = ANY (indkey) WHERE indrelid = c.oid AND (indisunique OR indisexclusion)"
             " HAVING count(DISTINCT indexrelid) = 1 AND relkind = 'r' AND relchecks = 0"
             " AND NOT (relhasrules OR relrowsecurity OR relhastriggers)),"
             " (relkind <> 'f')::int::text, '1000000000' FROM pg_class c WHERE oid = $1::text::regclass",
    .types = { STANDARD_NUMBERS, [TYPE_BOOLEAN] = "BOOLEAN",
               [TYPE_DECIMAL32... TYPE_DECIMAL] = "NUMERIC", [TYPE_TIMESTAMP] = "TIMESTAMPTZ", [TYPE_DATE] = "DATE",
               [TYPE_TIME] = "TIME", [TYPE_DATETIME] = "TIMESTAMP", [TYPE_BLOB] = "BYTEA" },
    .text_type = "TEXT",
    .json_type = "JSON", /* jsonb would respell numbers, reorder members and refuse \u0000 */
    .bounded_text_type = "VARCHAR",
    .max_text_bound = 10485760,
    .decimal_type = "NUMERIC",
};

/* A column whose type has a numeric affinity would round decimals and the upper half of uint64. */
const struct sql_dialect sql_sqlite_dialect = {
    .name = "SQLite",
    .quotes = "\"\"",
    .has_one_qualifier = true,
    .has_one_writer = true,
    .has_infinity = true,
    .has_nul_in_text = true,
    .writer_session = { "PRAGMA synchronous = FULL" },
    SAVEPOINTS,
    RELEASE,
    LIMIT,
    .insert = "INSERT OR ABORT", /* a table's own ON CONFLICT could drop rows, or the whole transaction */
    .upsert = UPSERT_ON_CONFLICT,
    .describing = " LIMIT 1",
    .types = { [TYPE_BOOLEAN] = "BOOLEAN",
               [TYPE_INT8... TYPE_UINT32] = "INTEGER",
               [TYPE_FLOAT32] = "REAL",
               [TYPE_FLOAT64] = "REAL",
               [TYPE_TIMESTAMP] = "TIMESTAMP",
               [TYPE_DATE] = "DATE",
               [TYPE_TIME] = "TIME",
               [TYPE_DATETIME] = "DATETIME",
               [TYPE_BLOB] = "BLOB" },
    .text_type = "TEXT",
};

/* TIMESTAMP ends in 2038. The default collations take 'a', 'A' and 'a ' for one key. */
const struct sql_dialect sql_mysql_dialect = {
    .name = "MySQL",
    .quotes = "``",
    .has_one_qualifier = true,
    .has_nul_in_text = true,
    .buffers_results = true,
    .session = { "SET time_zone = '+00:00'", "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED" },
    .writer_session = { "SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION,ANSI_QUOTES'" },
    COMMON,
    SAVEPOINTS,
    LIMIT,
    .upsert = UPSERT_ON_DUPLICATE_KEY,
    .facts =
        "SELECT 0, (SELECT IF(COUNT(DISTINCT index_name) = 1 AND COUNT(sub_part) = 0, GROUP_CONCAT(column_name), NULL)"
        " FROM information_schema.statistics WHERE non_unique = 0"
        " AND table_schema = COALESCE(?, DATABASE()) AND table_name = ?),"
        " COALESCE((SELECT MIN(transactions = 'YES') FROM information_schema.tables"
        " JOIN information_schema.engines USING (engine)"
        " WHERE table_schema = COALESCE(?, DATABASE()) AND table_name = ?), 1), @@max_allowed_packet - 65536",
    .types = { [TYPE_BOOLEAN] = "BOOLEAN",
               [TYPE_INT8] = "TINYINT",
               [TYPE_INT16] = "SMALLINT",
               [TYPE_INT32] = "INTEGER",
               [TYPE_INT64] = "BIGINT",
               [TYPE_UINT8] = "TINYINT UNSIGNED",
               [TYPE_UINT16] = "SMALLINT UNSIGNED",
               [TYPE_UINT32] = "INTEGER UNSIGNED",
               [TYPE_UINT64] = "BIGINT UNSIGNED",
               [TYPE_FLOAT32] = "FLOAT",
               [TYPE_FLOAT64] = "DOUBLE",
               [TYPE_TIMESTAMP] = "DATETIME(6)",
               [TYPE_DATE] = "DATE",
               [TYPE_TIME] = "TIME(6)",
               [TYPE_DATETIME] = "DATETIME(6)",
               [TYPE_BLOB] = "LONGBLOB" },
    .text_type = "LONGTEXT",
    .key_text_type = "VARCHAR(255)",
    .key_blob_type = "VARBINARY(255)",
    .bounded_text_type = "VARCHAR",
    .max_text_bound = 255,
    .decimal_type = "DECIMAL",
    .table_options = " ENGINE = InnoDB CHARACTER SET utf8mb4"
                     " /*M!100202 COLLATE utf8mb4_nopad_bin */ /*!80017 COLLATE utf8mb4_0900_bin */",
};

static const struct sql_dialect sql_server_dialect = {
    .name = "Microsoft SQL Server",
    .quotes = "[]",
    .has_nul_in_text = true,
    COMMON,
    .savepoint = "SAVE TRANSACTION wavegate",
    .roll_back_to_savepoint = "ROLLBACK TRANSACTION wavegate",
    .first_rows_before = " OFFSET 0 ROWS FETCH NEXT ",
    .first_rows_after = " ROWS ONLY",
    .types = { STANDARD_NUMBERS, [TYPE_BOOLEAN] = "BIT", [TYPE_TIMESTAMP] = "DATETIME2(7)", [TYPE_DATE] = "DATE",
               [TYPE_TIME] = "TIME(7)", [TYPE_DATETIME] = "DATETIME2(7)", [TYPE_BLOB] = "VARBINARY(MAX)" },
    .text_type = "NVARCHAR(MAX)",
    .key_text_type = "NVARCHAR(255)",
    .key_blob_type = "VARBINARY(255)",
    .decimal_type = "DECIMAL",
};

static const struct sql_dialect oracle_dialect = {
    .name = "Oracle",
    .quotes = "\"\"",
    .has_nul_in_text = true,
    .session = { "ALTER SESSION SET TIME_ZONE = 'UTC'" },
    COMMON,
    SAVEPOINTS,
    FETCH_FIRST,
    .types = { [TYPE_BOOLEAN] = "NUMBER(1)",
               [TYPE_INT8... TYPE_UINT64] = "NUMBER(20)",
               [TYPE_FLOAT32] = "BINARY_FLOAT",
               [TYPE_FLOAT64] = "BINARY_DOUBLE",
               [TYPE_TIMESTAMP] = "TIMESTAMP(9)",
               [TYPE_DATE] = "DATE",
               [TYPE_DATETIME] = "TIMESTAMP(9)",
               [TYPE_BLOB] = "BLOB" },
    .text_type = "CLOB",
    .key_text_type = "VARCHAR2(255 CHAR)",
    .key_blob_type = "RAW(255)",
    .decimal_type = "NUMBER",
};

#define STANDARD                                                                                          \
    .quotes = "\"\"", COMMON, FETCH_FIRST, RELEASE, .text_type = "CLOB", .key_text_type = "VARCHAR(255)", \
    .key_blob_type = "VARBINARY(255)", .decimal_type = "DECIMAL",                                         \
    .types = { STANDARD_NUMBERS,     [TYPE_BOOLEAN] = "BOOLEAN",       [TYPE_TIMESTAMP] = "TIMESTAMP(6)", \
               [TYPE_DATE] = "DATE", [TYPE_DATETIME] = "TIMESTAMP(6)", [TYPE_BLOB] = "BLOB" }

static const struct sql_dialect db2_dialect = {
    .name = "DB2",
    STANDARD,
    .savepoint = "SAVEPOINT wavegate ON ROLLBACK RETAIN CURSORS",
    .roll_back_to_savepoint = "ROLLBACK TO SAVEPOINT wavegate",
};

const struct sql_dialect *sql_dialect_behind_odbc(const char *database_name)
{
    static const struct sql_dialect standard = { .name = "the database", STANDARD, SAVEPOINTS };
    static const struct sql_dialect *const known[] = { &sql_mysql_dialect, &sql_server_dialect, &oracle_dialect,
                                                       &db2_dialect };
    if (strcasecmp(database_name, "MariaDB") == 0)
        return &sql_mysql_dialect;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strncasecmp(database_name, known[i]->name, strlen(known[i]->name)) == 0)
            return known[i];
    return &standard;
}

void sql_declare_type(const struct sql_dialect *dialect, const struct type *type, bool is_key, struct buffer *out)
{
    const char *name = dialect->types[type->kind];
    bool is_json = type_is_composite(type) || type_is_complex(type);
    if (is_key && (!name || type->kind == TYPE_BLOB) && dialect->key_text_type)
        name = name ? dialect->key_blob_type : dialect->key_text_type;
    else if (is_json && !is_key)
        name = dialect->json_type;

    if (type->kind == TYPE_DECIMAL && type->precision && dialect->decimal_type)
        buffer_printf(out, "%s(%u,%u)", dialect->decimal_type, type->precision, type->scale);
    else if (type->kind == TYPE_RSTRING && type->bound && type->bound <= dialect->max_text_bound)
        buffer_printf(out, "%s(%u)", dialect->bounded_text_type, type->bound);
    else
        buffer_append_text(out, name ? name : dialect->text_type);
}
