#include "gateway/sql/positions.h"

#include <inttypes.h>
#include <xxhash.h>

static const char table_name[] = "wavegate_positions";

/* In `pattern`, @ is the table and ? the next of the `parameters`. */
static void add(struct sql_connection *connection, const struct sql_position *position, const char *pattern,
                const char *const *parameters)
{
    const struct sql_table_options *options = position->options;
    struct buffer text = { 0 };
    size_t count = 0;
    for (; *pattern; pattern++) {
        if (*pattern == '@')
            sql_put_table(&text, (struct sql_style){ connection->dialect, options->quote }, options->catalog,
                          options->schema, table_name);
        else if (*pattern == '?')
            sql_put_parameter(&text, connection->dialect, ++count);
        else
            buffer_append_byte(&text, *pattern);
    }
    struct sql_statement *statement = sql_add(connection, STATEMENT_PLAIN, buffer_text(&text));
    if (count)
        sql_bind_texts(connection, statement, parameters, count);
    buffer_free(&text);
}

static char *new_token(const struct sql_position *position)
{
    return xformat("%016" PRIx64 "-%u", position->writer, position->attempt);
}

bool sql_position_is_own(const struct sql_position *position, const char *token)
{
    return strtoull(token, NULL, 16) == position->writer;
}

void sql_position_look(struct sql_connection *connection, const struct sql_position *position)
{
    add(connection, position, "SELECT writer_token, checkpoint_json FROM @ WHERE position_key = ?",
        (const char *[]){ position->key });
}

void sql_position_create_table(struct sql_connection *connection, const struct sql_position *position)
{
    const struct sql_dialect *dialect = connection->dialect;
    char *pattern = xformat("CREATE TABLE @ (position_key VARCHAR(200) NOT NULL PRIMARY KEY, "
                            "writer_token VARCHAR(40) NOT NULL, checkpoint_json %s)%s",
                            dialect->text_type, dialect->table_options ? dialect->table_options : "");
    add(connection, position, pattern, NULL);
    free(pattern);
}

/* A session whose client is frozen or cut off would hold its locks until TCP gave up. */
static void end_earlier_sessions(struct sql_connection *connection, const struct sql_position *position)
{
    char *name = xformat("wavegate %.36s %016" PRIx64, position->key, XXH64(position->key, strlen(position->key), 0));
    add(connection, position,
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = ? AND pid <> pg_backend_pid()"
        " AND usename = session_user AND datname = current_database() AND xact_start IS NOT NULL",
        (const char *[]){ name });
    add(connection, position, "SELECT set_config('application_name', ?, false)", (const char *[]){ name });
    free(name);
}

void sql_position_claim(struct sql_connection *connection, struct sql_position *position, bool has_row)
{
    if (connection->dialect == &sql_postgres_dialect)
        end_earlier_sessions(connection, position);
    position->attempt++;
    char *token = new_token(position);
    sql_add(connection, STATEMENT_BEGIN, NULL);
    add(connection, position,
        has_row ? "UPDATE @ SET writer_token = ? WHERE position_key = ?"
                : "INSERT INTO @ (writer_token, position_key) VALUES (?, ?)",
        (const char *[]){ token, position->key });
    sql_add(connection, STATEMENT_COMMIT, NULL);
    sql_position_look(connection, position);
    free(token);
}

void sql_position_store(struct sql_connection *connection, const struct sql_position *position, const char *checkpoint)
{
    char *token = new_token(position);
    add(connection, position, "UPDATE @ SET checkpoint_json = ? WHERE position_key = ? AND writer_token = ?",
        (const char *[]){ checkpoint, position->key, token });
    free(token);
}
