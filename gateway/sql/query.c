#include "gateway/sql/query.h"

#include <inttypes.h>

#include "codec/scalar/hex.h"
#include "gateway/sql/names.h"
#include "gateway/sql/result_plan.h"

struct selection {
    const struct result_plan *plan;
    struct sql_style style;
    struct buffer text;
    struct buffer fields, columns; /* of the parameters */
    struct arena *arena;
};

char *sql_query_trim(const char *query, struct arena *arena)
{
    size_t size = strlen(query);
    while (size && strchr("; \t\r\n", query[size - 1]))
        size--;
    return arena_copy(arena, (struct bytes){ query, size });
}

static void put_column(struct selection *selection, const struct sql_column *column, const char *before,
                       const char *after)
{
    buffer_printf(&selection->text, "%sq.", before);
    sql_put_name(&selection->text, selection->style, column->name);
    buffer_append_text(&selection->text, after);
}

static const struct sql_column *id_column(const struct selection *selection, size_t part)
{
    return &selection->plan->columns[selection->plan->ids[part]];
}

/* PostgreSQL's COPY takes no parameters. This form of literal means the same under every setting. */
static void put_literal(struct buffer *out, const struct sql_column *column, const char *text)
{
    buffer_append_text(out, column->type.kind == TYPE_BLOB ? "E'\\\\x" : "E'");
    for (; *text; text++) {
        if (*text == '\'' || *text == '\\')
            buffer_append_byte(out, *text);
        buffer_append_byte(out, *text);
    }
    buffer_append_byte(out, '\'');
}

static void put_parameter(struct selection *selection, const struct sql_column *column, const char *text)
{
    struct bytes field = bytes_of(text);
    struct error not_hex;
    char *bytes = column->type.kind == TYPE_BLOB ? arena_alloc(selection->arena, field.size + 1) : NULL;
    if (bytes && hex_parse(field, bytes, &not_hex))
        field = (struct bytes){ bytes, field.size / 2 };
    buffer_append(&selection->columns, column, sizeof *column);
    sql_put_parameter(&selection->text, selection->style.dialect, selection->columns.size / sizeof *column);
    sql_add_field(&selection->fields, field);
}

static const json_t *part_of(const json_t *id, size_t part)
{
    return json_is_array(id) ? json_array_get(id, part) : part ? NULL : id;
}

static const char *text_of(const json_t *value, struct arena *arena)
{
    return json_is_integer(value) ? arena_format(arena, "%" PRId64, (int64_t)json_integer_value(value))
                                  : json_string_value(value);
}

/* The line end closes a comment that the query may end in. */
static void put_query(struct selection *selection, const char *query, const json_t *doc_id)
{
    const struct sql_column column = { .type = { json_is_integer(doc_id) ? TYPE_INT64 : TYPE_RSTRING } };
    buffer_append_text(&selection->text, " FROM (");
    for (const char *mark; doc_id && (mark = strstr(query, DOC_ID)); query = mark + strlen(DOC_ID)) {
        buffer_append(&selection->text, query, (size_t)(mark - query));
        put_parameter(selection, &column, text_of(doc_id, selection->arena));
    }
    buffer_printf(&selection->text, "%s\n) q", query);
}

static void put_comparison(struct selection *selection, const json_t *id, size_t part, const char *comparison)
{
    const char *text = text_of(part_of(id, part), selection->arena);
    put_column(selection, id_column(selection, part), "", comparison);
    if (selection->style.dialect == &sql_postgres_dialect)
        put_literal(&selection->text, id_column(selection, part), text);
    else
        put_parameter(selection, id_column(selection, part), text);
}

/* (a, b) > (x, y) is written a >= x AND (a > x OR b > y), for which every database uses an index. */
static void put_bound(struct selection *selection, const json_t *id, size_t part, bool is_lower)
{
    if (part + 1 == selection->plan->id_count) {
        put_comparison(selection, id, part, is_lower ? " > " : " <= ");
        return;
    }
    put_comparison(selection, id, part, is_lower ? " >= " : " <= ");
    buffer_append_text(&selection->text, " AND (");
    put_comparison(selection, id, part, is_lower ? " > " : " < ");
    buffer_append_text(&selection->text, " OR ");
    put_bound(selection, id, part + 1, is_lower);
    buffer_append_byte(&selection->text, ')');
}

static void put_condition(struct selection *selection, const struct sql_range *range)
{
    for (size_t part = 0; range->only_nulls && part < selection->plan->id_count; part++)
        put_column(selection, id_column(selection, part), part ? " OR " : " WHERE ", " IS NULL");
    for (size_t part = 0; range->exactly && part < selection->plan->id_count; part++) {
        buffer_append_text(&selection->text, part ? " AND " : " WHERE ");
        put_comparison(selection, range->exactly, part, " = ");
    }
    if (range->after) {
        buffer_append_text(&selection->text, " WHERE ");
        put_bound(selection, range->after, 0, true);
    }
    if (range->through) {
        buffer_append_text(&selection->text, range->after ? " AND " : " WHERE ");
        put_bound(selection, range->through, 0, false);
    }
}

static bool check_id(const struct result_plan *plan, const json_t *id, struct error *err)
{
    for (size_t part = 0; id && part < plan->id_count; part++)
        if ((!json_is_integer(part_of(id, part)) && !json_is_string(part_of(id, part))) || part_of(id, plan->id_count))
            return error_set(err, "the stored id does not suit id_field; set a new position with `wavegate reset`");
    return true;
}

static struct selection begin(struct sql_connection *connection, enum statement_kind kind,
                              const struct result_plan *plan)
{
    sql_add(connection, kind, NULL);
    struct selection selection = { plan, { connection->dialect }, .arena = &connection->arena };
    put_be16(&selection.fields, 0);
    return selection;
}

static void finish(struct selection *selection, struct sql_connection *connection)
{
    struct sql_statement *statement = &connection->statements[connection->count - 1];
    size_t count = selection->columns.size / sizeof(struct sql_column);
    uint16_t header = htobe16((uint16_t)count);
    memcpy(selection->fields.data, &header, sizeof header);
    statement->text = arena_copy(&connection->arena, buffer_bytes(&selection->text));
    if (count) {
        statement->parameters =
            (struct bytes){ arena_copy(&connection->arena, buffer_bytes(&selection->fields)), selection->fields.size };
        sql_set_columns(connection, statement, (const struct sql_column *)(void *)selection->columns.data, count);
    }
    buffer_free(&selection->text);
    buffer_free(&selection->fields);
    buffer_free(&selection->columns);
}

void sql_query_describe(struct sql_connection *connection, const char *query, const json_t *doc_id)
{
    struct selection selection = begin(connection, STATEMENT_PLAIN, NULL);
    buffer_append_text(&selection.text, "SELECT *");
    put_query(&selection, query, doc_id);
    buffer_append_text(&selection.text, connection->dialect->describing);
    finish(&selection, connection);
}

static const char *cast_for(const struct sql_column *column)
{
    return !column->needs_cast ? "" : column->binary ? "::numeric" : "::text";
}

bool sql_query_select(struct sql_connection *connection, enum statement_kind kind, const char *query,
                      const struct result_plan *plan, const struct sql_range *range, struct error *err)
{
    if (!check_id(plan, range->after, err) || !check_id(plan, range->through, err) ||
        !check_id(plan, range->exactly, err))
        return false;
    const struct sql_dialect *dialect = connection->dialect;
    struct selection selection = begin(connection, kind, plan);
    for (size_t i = 0; i < plan->column_count; i++)
        put_column(&selection, &plan->columns[i], i ? ", " : "SELECT ", cast_for(&plan->columns[i]));
    put_query(&selection, query, range->doc_id);
    put_condition(&selection, range);
    for (size_t part = 0; part < plan->id_count; part++)
        put_column(&selection, id_column(&selection, part), part ? ", " : " ORDER BY ",
                   range->is_backwards ? " DESC" : "");
    if (range->limit)
        buffer_printf(&selection.text, "%s%zu%s", dialect->first_rows_before, range->limit, dialect->first_rows_after);
    finish(&selection, connection);
    return true;
}

void sql_query_seek_enum(struct sql_connection *connection, const char *query, const struct result_plan *plan)
{
    struct selection selection = begin(connection, STATEMENT_PLAIN, plan);
    buffer_append_text(&selection.text, "SELECT 1 FROM (SELECT *");
    put_query(&selection, query, NULL);
    buffer_append_text(&selection.text, " LIMIT 1) q WHERE FALSE");
    for (size_t part = 0; part < plan->id_count; part++) {
        if (!id_column(&selection, part)->max_characters)
            continue;
        put_column(&selection, id_column(&selection, part), " OR ", " + 0");
        put_column(&selection, id_column(&selection, part), " <> CONCAT(", ") + 0");
    }
    finish(&selection, connection);
}

void sql_query_whole(struct sql_connection *connection, const char *query, size_t page_rows, bool is_first_page)
{
    if (!page_rows) {
        sql_add(connection, STATEMENT_STREAM, query);
        return;
    }
    char *keeping = xformat("CREATE TEMPORARY TABLE wavegate_result"
                            " (wavegate_row BIGINT AUTO_INCREMENT INVISIBLE PRIMARY KEY) AS %s",
                            query);
    char *paging = xformat("SET @wavegate_to = (SELECT MAX(wavegate_row) FROM (SELECT wavegate_row FROM wavegate_result"
                           " WHERE wavegate_row > @wavegate_from ORDER BY wavegate_row LIMIT %zu) page)",
                           page_rows);
    const char *turning = is_first_page ? "SET @wavegate_from = 0" : "SET @wavegate_from = @wavegate_to";
    sql_add_each(connection, (const char *[]){ is_first_page ? keeping : NULL, turning, paging }, 3);
    sql_add(connection, STATEMENT_STREAM,
            "SELECT * FROM wavegate_result"
            " WHERE wavegate_row > @wavegate_from AND wavegate_row <= @wavegate_to ORDER BY wavegate_row");
    free(keeping);
    free(paging);
}
