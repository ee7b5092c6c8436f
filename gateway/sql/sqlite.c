/* SQLite. Every call blocks. A column's declared type is only a hint there, so each value is checked as it is read. */
#include <math.h>
#include <sqlite3.h>

#include "codec/scalar/number.h"
#include "gateway/sql/driver.h"

enum { BUSY_MILLISECONDS = 3000, NANOSECOND_DIGITS = 9 };

struct sqlite {
    struct sql_connection base;
    sqlite3 *database;
    sqlite3_stmt *prepared[2]; /* the current statement's text, and its text for deletes */
};

static struct sqlite *sqlite_of(struct sql_connection *base)
{
    return CONTAINER_OF(base, struct sqlite, base);
}

/* SQLite has no SQLSTATEs; these are the standard's for the same refusals. */
static const char *state_of_refusal(int code)
{
    switch (code) {
    case SQLITE_CONSTRAINT_NOTNULL:
        return "23502";
    case SQLITE_CONSTRAINT_FOREIGNKEY:
        return "23503";
    case SQLITE_CONSTRAINT_PRIMARYKEY:
    case SQLITE_CONSTRAINT_UNIQUE:
        return "23505";
    case SQLITE_CONSTRAINT_CHECK:
        return "23514";
    case SQLITE_MISMATCH:
    case SQLITE_TOOBIG:
        return "22000";
    default:
        return (code & 0xff) == SQLITE_CONSTRAINT ? "23000" : NULL;
    }
}

static bool fail(struct sqlite *sqlite)
{
    int code = sqlite3_extended_errcode(sqlite->database);
    const char *message = sqlite3_errmsg(sqlite->database);
    if (state_of_refusal(code))
        return sql_fail(&sqlite->base, BLAME_VALUES, "%s (SQLSTATE %s)", message, state_of_refusal(code));
    enum sql_blame blame = code == SQLITE_CANTOPEN || code == SQLITE_NOTADB ? BLAME_SETUP : BLAME_OUTAGE;
    if (code == SQLITE_ERROR)
        blame = strstr(message, "no such table") == message ? BLAME_NO_TABLE : BLAME_STATEMENT;
    return sql_fail(&sqlite->base, blame, "%s", message);
}

static void connect_sqlite(struct sql_connection *base)
{
    struct sqlite *sqlite = sqlite_of(base);
    int flags = SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_READWRITE | (base->writes ? SQLITE_OPEN_CREATE : 0);
    base->dialect = &sql_sqlite_dialect;
    if (sqlite3_open_v2(base->options.address, &sqlite->database, flags, NULL) != SQLITE_OK)
        fail(sqlite);
    else
        sqlite3_busy_timeout(sqlite->database, BUSY_MILLISECONDS);
}

static struct sql_column describe(sqlite3_stmt *query, int index, bool has_row)
{
    /* In the order in which SQLite itself chooses an affinity; the rest have the numeric one. */
    static const struct {
        const char *word;
        enum type_kind kind;
    } hints[] = {
        { "INT", TYPE_INT64 },           { "CHAR", TYPE_RSTRING }, { "CLOB", TYPE_RSTRING },
        { "TEXT", TYPE_RSTRING },        { "BLOB", TYPE_BLOB },    { "REAL", TYPE_FLOAT64 },
        { "FLOA", TYPE_FLOAT64 },        { "DOUB", TYPE_FLOAT64 }, { "BOOL", TYPE_BOOLEAN },
        { "NUM", TYPE_DECIMAL },         { "DEC", TYPE_DECIMAL },  { "DATETIME", TYPE_DATETIME },
        { "TIMESTAMP", TYPE_TIMESTAMP }, { "DATE", TYPE_DATE },    { "TIME", TYPE_TIME },
    };
    static const enum type_kind stored[] = { [SQLITE_INTEGER] = TYPE_INT64,
                                             [SQLITE_FLOAT] = TYPE_FLOAT64,
                                             [SQLITE_TEXT] = TYPE_RSTRING,
                                             [SQLITE_BLOB] = TYPE_BLOB,
                                             [SQLITE_NULL] = TYPE_RSTRING };
    const char *declared = sqlite3_column_decltype(query, index);
    if (!declared || !*declared || sqlite3_stricmp(declared, "ANY") == 0)
        return (struct sql_column){ .type = { stored[has_row ? sqlite3_column_type(query, index) : SQLITE_NULL] },
                                    .is_untyped = true };
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        if (strcasestr(declared, hints[i].word))
            return (struct sql_column){ .type = { hints[i].kind }, .is_numeric_hint = hints[i].kind == TYPE_DECIMAL };
    return (struct sql_column){ .type = { TYPE_RSTRING }, .is_numeric_hint = true };
}

static void describe_result(struct sql_connection *base, sqlite3_stmt *query, bool has_row)
{
    struct sql_result *result = &sql_current(base)->result;
    result->column_count = (size_t)sqlite3_column_count(query);
    result->columns = arena_calloc(&base->arena, result->column_count, sizeof *result->columns);
    for (int i = 0; i < (int)result->column_count; i++) {
        result->columns[i] = describe(query, i, has_row);
        result->columns[i].name = arena_copy(&base->arena, bytes_of(sqlite3_column_name(query, i)));
        result->columns[i].fraction_digits = NANOSECOND_DIGITS;
    }
}

/* SQLite's own text for a float has too few digits. */
static struct bytes field_of(sqlite3_value *value, char *room)
{
    switch (sqlite3_value_type(value)) {
    case SQLITE_NULL:
        return (struct bytes){ 0 };
    case SQLITE_INTEGER:
        return (struct bytes){ room, (size_t)(int64_print(sqlite3_value_int64(value), room) - room) };
    case SQLITE_FLOAT:
        return (struct bytes){ room, (size_t)(float64_print(sqlite3_value_double(value), room) - room) };
    case SQLITE_TEXT:
        room = (char *)sqlite3_value_text(value);
        break;
    default:
        room = (char *)sqlite3_value_blob(value);
    }
    return (struct bytes){ room ? room : "", (size_t)sqlite3_value_bytes(value) };
}

/* Takes rows for as long as they are wanted. */
static bool step(struct sqlite *sqlite, sqlite3_stmt *prepared)
{
    struct sql_result *result = &sql_current(&sqlite->base)->result;
    while (sql_wants_row(&sqlite->base)) {
        int code = sqlite3_step(prepared);
        if (code != SQLITE_ROW && code != SQLITE_DONE)
            return fail(sqlite);
        if (!result->columns)
            describe_result(&sqlite->base, prepared, code == SQLITE_ROW);
        result->has_more = code == SQLITE_ROW;
        if (!result->has_more) {
            sqlite3_reset(prepared);
            break;
        }
        char room[NUMBER_TEXT_MAX];
        put_be16(&result->rows, (int16_t)result->column_count);
        for (int i = 0; i < (int)result->column_count; i++)
            sql_add_field(&result->rows, field_of(sqlite3_column_value(prepared, i), room));
        result->row_count++;
    }
    return true;
}

static int bind_field(sqlite3_stmt *prepared, int index, enum type_kind kind, struct bytes field)
{
    struct value number;
    struct error not_a_number;
    bool is_whole = kind == TYPE_INT64 || kind == TYPE_BOOLEAN || kind == TYPE_DECIMAL;
    if (!field.data)
        return sqlite3_bind_null(prepared, index);
    if (kind == TYPE_BLOB)
        return sqlite3_bind_blob64(prepared, index, field.data, field.size, SQLITE_STATIC);
    if (is_whole && number_parse(field, TYPE_INT64, &number, &not_a_number))
        return sqlite3_bind_int64(prepared, index, number.integer);
    if ((is_whole || kind == TYPE_FLOAT64) && number_parse(field, TYPE_FLOAT64, &number, &not_a_number) &&
        !isnan(number.float64))
        return sqlite3_bind_double(prepared, index, number.float64);
    return sqlite3_bind_text64(prepared, index, field.data, field.size, SQLITE_STATIC, SQLITE_UTF8);
}

static sqlite3_stmt *prepare(struct sqlite *sqlite, bool for_deletes, const char *text)
{
    sqlite3_stmt **prepared = &sqlite->prepared[for_deletes];
    if (!*prepared && sqlite3_prepare_v2(sqlite->database, text, -1, prepared, NULL) != SQLITE_OK)
        fail(sqlite);
    return *prepared;
}

static bool run_row(struct sqlite *sqlite, const struct sql_statement *statement, const char **at)
{
    int count = sql_next_count(at);
    const struct sql_column *columns = sql_parameter_columns(statement, count);
    sqlite3_stmt *prepared = prepare(sqlite, count < 0, sql_text_for_row(statement, count));
    for (int i = 0; prepared && i < abs(count); i++)
        if (bind_field(prepared, i + 1, columns[i].type.kind, sql_next_field(at)) != SQLITE_OK)
            return fail(sqlite);
    return prepared && step(sqlite, prepared);
}

static void finalize(struct sqlite *sqlite)
{
    for (size_t i = 0; i < COUNT_OF(sqlite->prepared); i++) {
        sqlite3_finalize(sqlite->prepared[i]);
        sqlite->prepared[i] = NULL;
    }
}

static void execute(struct sql_connection *base)
{
    struct sqlite *sqlite = sqlite_of(base);
    struct sql_statement *statement = sql_current(base);
    const char *text = sql_text_of(statement, base->writes ? "BEGIN IMMEDIATE" : "BEGIN");
    finalize(sqlite);
    if (!statement->parameters.size && prepare(sqlite, false, text))
        step(sqlite, sqlite->prepared[0]);
    for (const char *at = statement->parameters.data;
         at && at < statement->parameters.data + statement->parameters.size;)
        if (!run_row(sqlite, statement, &at))
            break;
    statement->result.changed = sqlite3_changes64(sqlite->database);
}

static void fetch(struct sql_connection *base)
{
    step(sqlite_of(base), sqlite_of(base)->prepared[0]);
}

static void interrupt(struct sql_connection *base)
{
    sqlite3_interrupt(sqlite_of(base)->database);
}

static void close_sqlite(struct sql_connection *base)
{
    finalize(sqlite_of(base));
    sqlite3_close(sqlite_of(base)->database);
}

const struct sql_driver sql_sqlite_driver = {
    .size = sizeof(struct sqlite),
    .blocks = true,
    .connect = connect_sqlite,
    .execute = execute,
    .fetch = fetch,
    .interrupt = interrupt,
    .close = close_sqlite,
};
