/* Any database that has a driver for unixODBC. Every call blocks. */
#include <stdio.h>

#include "gateway/core/loop.h"
#include "gateway/sql/driver.h"
#include "gateway/sql/odbc_values.h"

/* ODBC passes a number where it declares a pointer. */
#define NUMBER(number) ((SQLPOINTER)(uintptr_t)(number))

enum { MAX_ARRAY_ROWS = 4096, NAME_ROOM = 128 };
enum text_role { TEXT_MAIN, TEXT_IF_UNCHANGED, TEXT_FOR_DELETES, TEXT_ROLES };

struct odbc {
    struct sql_connection base;
    SQLHENV environment;
    SQLHDBC link;
    bool is_connected;
    SQLHSTMT prepared[TEXT_ROLES]; /* for the current statement */
    struct arena arrays;
    SQLUSMALLINT statuses[MAX_ARRAY_ROWS];
};

static struct odbc *odbc_of(struct sql_connection *base)
{
    return CONTAINER_OF(base, struct odbc, base);
}

/* MySQL files permissions under syntax errors, and some refusals under no class at all. */
static enum sql_blame blame_of(const struct odbc *odbc, const char *state, SQLINTEGER code)
{
    static const SQLINTEGER codes[][12] = {
        /* a counter that has run out; permissions */
        [BLAME_OUTAGE] = { 167, 1044, 1142, 1143, 1227, 1370 },
        /* too large, cut, in the wrong character set, without a default, checked, in no partition, signalled */
        [BLAME_VALUES] = { 1118, 1265, 1267, 1300, 1366, 1364, 1369, 3819, 1526, 1643, 1644 },
        /* a view that cannot be written, a generated column, an operator that the type lacks */
        [BLAME_STATEMENT] = { 1288, 1471, 1906, 3105, 4078, 4079 },
    };
    for (size_t blame = 0; odbc->base.dialect == &sql_mysql_dialect && blame < COUNT_OF(codes); blame++)
        for (size_t i = 0; codes[blame][i]; i++)
            if (code == codes[blame][i])
                return (enum sql_blame)blame;
    if (!odbc->is_connected) /* the driver manager warns that it cannot load a driver */
        return strcmp(state, "01000") == 0 || sql_blame_of_state(state) == BLAME_SETUP ? BLAME_SETUP : BLAME_OUTAGE;
    return sql_blame_of_state(state);
}

static bool fail(struct odbc *odbc, SQLSMALLINT kind, SQLHANDLE handle)
{
    char state[SQL_SQLSTATE_SIZE + 1] = "HY000";
    char message[SQL_MAX_MESSAGE_LENGTH] = "the driver gives no reason";
    SQLINTEGER code = 0;
    SQLGetDiagRec(kind, handle, 1, (SQLCHAR *)state, &code, (SQLCHAR *)message, sizeof message, NULL);
    const char *text = message;
    while (*text == '[' && strchr(text, ']')) /* each layer signs it */
        text = strchr(text, ']') + 1;
    return sql_fail(&odbc->base, blame_of(odbc, state, code), "%s (SQLSTATE %s)", text, state);
}

static bool check_link(struct odbc *odbc, SQLRETURN code)
{
    return SQL_SUCCEEDED(code) || fail(odbc, SQL_HANDLE_DBC, odbc->link);
}

static bool check_statement(struct odbc *odbc, SQLHSTMT statement, bool succeeded)
{
    return succeeded || fail(odbc, SQL_HANDLE_STMT, statement);
}

static bool dial(struct odbc *odbc, const char *settings)
{
    if (odbc->is_connected)
        SQLDisconnect(odbc->link);
    odbc->is_connected = false;
    SQLSetConnectAttr(odbc->link, SQL_ATTR_LOGIN_TIMEOUT, NUMBER(sql_connect_seconds(&odbc->base)), 0);
    odbc->is_connected = check_link(
        odbc, SQLDriverConnect(odbc->link, NULL, (SQLCHAR *)settings, SQL_NTS, NULL, 0, NULL, SQL_DRIVER_NOPROMPT));
    return odbc->is_connected;
}

/* OPTION=2 has an UPDATE count the rows that it matched. And a thread must not wait for ever on a dead connection. */
static void dial_mysql_again(struct odbc *odbc)
{
    const struct sql_options *options = &odbc->base.options;
    int64_t seconds = options->timeout == FOREVER ? 0 : options->timeout / SECOND + 1;
    dial(odbc, arena_format(&odbc->base.lasting, "%s%sOPTION=2;CHARSET=utf8mb4;READ_TIMEOUT=%d;WRITE_TIMEOUT=%d",
                            options->address, options->address[strlen(options->address) - 1] == ';' ? "" : ";",
                            (int)seconds, (int)seconds));
}

static void connect_odbc(struct sql_connection *base)
{
    struct odbc *odbc = odbc_of(base);
    char name[NAME_ROOM] = "";
    if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_ENV, NULL, &odbc->environment)) ||
        !SQL_SUCCEEDED(SQLSetEnvAttr(odbc->environment, SQL_ATTR_ODBC_VERSION, NUMBER(SQL_OV_ODBC3), 0)) ||
        !SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_DBC, odbc->environment, &odbc->link))) {
        sql_fail(base, BLAME_SETUP, "cannot start unixODBC");
        return;
    }
    if (!dial(odbc, base->options.address) ||
        !check_link(odbc, SQLGetInfo(odbc->link, SQL_DBMS_NAME, name, sizeof name, NULL)))
        return;
    base->dialect = sql_dialect_behind_odbc(name);
    if (strcmp(name, sql_postgres_dialect.name) == 0 || strcmp(name, sql_sqlite_dialect.name) == 0)
        sql_fail(base, BLAME_SETUP, "%s has a driver of its own: use its URL instead of odbc:", name);
    else if (base->dialect == &sql_mysql_dialect)
        dial_mysql_again(odbc);
}

static SQLHSTMT prepare(struct odbc *odbc, enum text_role role, const char *text)
{
    SQLHSTMT *statement = &odbc->prepared[role];
    bool is_ready = *statement || (check_link(odbc, SQLAllocHandle(SQL_HANDLE_STMT, odbc->link, statement)) &&
                                   check_statement(odbc, *statement,
                                                   SQL_SUCCEEDED(SQLPrepare(*statement, (SQLCHAR *)text, SQL_NTS))));
    return is_ready ? *statement : NULL;
}

static bool run(struct odbc *odbc, SQLHSTMT statement)
{
    SQLRETURN code = SQLExecute(statement);
    SQLLEN changed = 0;
    bool succeeded = code == SQL_NO_DATA || (SQL_SUCCEEDED(code) && SQL_SUCCEEDED(SQLRowCount(statement, &changed)));
    sql_current(&odbc->base)->result.changed = changed;
    return check_statement(odbc, statement, succeeded);
}

/* Some drivers report a refused row of an array only in its status. */
static bool run_rows(struct odbc *odbc, enum text_role role, const char *text, const char **at, size_t row_count)
{
    const struct sql_statement *current = sql_current(&odbc->base);
    const char *end = current->parameters.data + current->parameters.size;
    SQLHSTMT statement = prepare(odbc, role, text);
    arena_reset(&odbc->arrays);
    if (!statement)
        return false;
    bool is_bound =
        odbc_bind_rows(statement, sql_parameter_columns(current, get_be16(*at)), at, end, &row_count, &odbc->arrays) &&
        SQL_SUCCEEDED(SQLSetStmtAttr(statement, SQL_ATTR_PARAMSET_SIZE, NUMBER(row_count), 0)) &&
        SQL_SUCCEEDED(SQLSetStmtAttr(statement, SQL_ATTR_PARAM_STATUS_PTR, odbc->statuses, 0));
    memset(odbc->statuses, 0, row_count * sizeof *odbc->statuses);
    if (!check_statement(odbc, statement, is_bound) || !run(odbc, statement))
        return false;
    for (size_t i = 0; i < row_count; i++)
        if (odbc->statuses[i] == SQL_PARAM_ERROR || odbc->statuses[i] == SQL_PARAM_UNUSED)
            return sql_fail(&odbc->base, BLAME_VALUES, "the driver refused the row");
    return true;
}

static bool run_next_rows(struct odbc *odbc, const struct sql_statement *statement, const char **at)
{
    const char *row = *at;
    if (get_be16(row) < 0)
        return run_rows(odbc, TEXT_FOR_DELETES, statement->for_deletes, at, MAX_ARRAY_ROWS);
    if (!statement->if_unchanged)
        return run_rows(odbc, TEXT_MAIN, statement->text, at, MAX_ARRAY_ROWS);
    return run_rows(odbc, TEXT_MAIN, statement->text, at, 1) &&
           (statement->result.changed || run_rows(odbc, TEXT_IF_UNCHANGED, statement->if_unchanged, &row, 1));
}

static void fetch(struct sql_connection *base)
{
    struct odbc *odbc = odbc_of(base);
    SQLHSTMT statement = odbc->prepared[TEXT_MAIN];
    struct sql_result *result = &sql_current(base)->result;
    while (sql_wants_row(base)) {
        SQLRETURN code = SQLFetch(statement);
        result->has_more = code != SQL_NO_DATA;
        if (!result->has_more || !check_statement(odbc, statement, SQL_SUCCEEDED(code)))
            return;
        put_be16(&result->rows, (int16_t)result->column_count);
        for (size_t i = 0; i < result->column_count; i++)
            if (!check_statement(odbc, statement,
                                 odbc_get_field(statement, (SQLUSMALLINT)(i + 1), &result->columns[i], &result->rows)))
                return;
        result->row_count++;
    }
}

static void take_result(struct odbc *odbc, SQLHSTMT statement, struct sql_result *result)
{
    SQLSMALLINT count = 0;
    bool is_described = SQL_SUCCEEDED(SQLNumResultCols(statement, &count));
    result->column_count = (size_t)count;
    result->columns = arena_calloc(&odbc->base.arena, result->column_count, sizeof *result->columns);
    for (SQLSMALLINT i = 0; is_described && i < count; i++)
        is_described = odbc_describe(statement, (SQLUSMALLINT)(i + 1), &odbc->base.arena, &result->columns[i]);
    if (check_statement(odbc, statement, is_described) && count)
        fetch(&odbc->base);
}

static void free_statements(struct odbc *odbc)
{
    for (size_t i = 0; i < TEXT_ROLES; i++)
        if (odbc->prepared[i])
            SQLFreeHandle(SQL_HANDLE_STMT, odbc->prepared[i]);
    memset((void *)odbc->prepared, 0, sizeof odbc->prepared);
}

static bool set_autocommit(struct odbc *odbc, bool is_on)
{
    return check_link(odbc, SQLSetConnectAttr(odbc->link, SQL_ATTR_AUTOCOMMIT, NUMBER(is_on), 0));
}

static void execute(struct sql_connection *base)
{
    struct odbc *odbc = odbc_of(base);
    struct sql_statement *statement = sql_current(base);
    free_statements(odbc);
    if (!statement->text) {
        SQLSMALLINT ending = statement->kind == STATEMENT_COMMIT ? SQL_COMMIT : SQL_ROLLBACK;
        if (statement->kind == STATEMENT_BEGIN || check_link(odbc, SQLEndTran(SQL_HANDLE_DBC, odbc->link, ending)))
            set_autocommit(odbc, statement->kind != STATEMENT_BEGIN);
        return;
    }
    const char *at = statement->parameters.data;
    bool succeeded = at || (prepare(odbc, TEXT_MAIN, statement->text) && run(odbc, odbc->prepared[TEXT_MAIN]));
    while (succeeded && at && at < statement->parameters.data + statement->parameters.size)
        succeeded = run_next_rows(odbc, statement, &at);
    if (succeeded && odbc->prepared[TEXT_MAIN])
        take_result(odbc, odbc->prepared[TEXT_MAIN], &statement->result);
}

static void close_odbc(struct sql_connection *base)
{
    struct odbc *odbc = odbc_of(base);
    free_statements(odbc);
    if (odbc->is_connected) {
        SQLEndTran(SQL_HANDLE_DBC, odbc->link, SQL_ROLLBACK);
        SQLDisconnect(odbc->link);
    }
    if (odbc->link)
        SQLFreeHandle(SQL_HANDLE_DBC, odbc->link);
    if (odbc->environment)
        SQLFreeHandle(SQL_HANDLE_ENV, odbc->environment);
    arena_free(&odbc->arrays);
}

const struct sql_driver sql_odbc_driver = {
    .size = sizeof(struct odbc),
    .blocks = true,
    .connect = connect_odbc,
    .execute = execute,
    .fetch = fetch,
    .close = close_odbc,
};
