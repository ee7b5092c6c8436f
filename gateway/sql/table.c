#include "gateway/sql/table.h"

#include <strings.h>
#include <xxhash.h>

#include "gateway/sql/flat.h"
#include "gateway/sql/mysql_columns.h"

const char *sql_table_name(const struct sql_table_options *options, const struct sql_dialect *dialect,
                           const char *table, struct arena *arena)
{
    struct buffer text = { 0 };
    sql_put_table(&text, (struct sql_style){ dialect, options->quote }, options->catalog, options->schema, table);
    const char *name = arena_copy(arena, buffer_bytes(&text));
    buffer_free(&text);
    return name;
}

static int find_in_any_case(const struct type *tuple, const char *name)
{
    int index = type_find_field(tuple, name);
    for (uint32_t i = 0; index < 0 && i < tuple->count; i++)
        if (strcasecmp(tuple->fields[i].name, name) == 0)
            index = (int)i;
    return index;
}

static struct schema *with_binary_column(const struct schema *flat, const char *name, struct error *err)
{
    int content = type_find_field(flat->tuple, "content");
    if (content < 0) {
        error_set(err, "binary_column takes the column content, and there is none in %s", flat->text);
        return NULL;
    }
    size_t count = flat->tuple->count;
    struct field *fields = memcpy(xcalloc(count, sizeof *fields), flat->tuple->fields, count * sizeof *fields);
    fields[content].name = name;
    struct schema *shape = schema_from_fields(fields, count, err);
    free(fields);
    return shape;
}

struct schema *sql_table_shape(const struct sql_table_options *options, struct schema *rows, struct error *err)
{
    struct schema *shape = flat_schema(rows, err);
    if (shape && options->binary_column) {
        struct schema *flat = shape;
        shape = with_binary_column(flat, options->binary_column, err);
        schema_release(flat);
    }
    for (size_t i = 0; shape && i < options->key.count; i++) {
        if (find_in_any_case(shape->tuple, options->key.items[i]) < 0) {
            error_set(err, "key: there is no column %s in %s", options->key.items[i], shape->text);
            schema_release(shape);
            return NULL;
        }
    }
    return shape;
}

int sql_place_in_key(const struct sql_table_options *options, const struct schema *shape, size_t column)
{
    for (size_t i = 0; i < options->key.count; i++)
        if (strcasecmp(options->key.items[i], shape->tuple->fields[column].name) == 0 &&
            find_in_any_case(shape->tuple, options->key.items[i]) == (int)column)
            return (int)i;
    return -1;
}

void sql_table_describe(struct sql_connection *connection, const struct sql_table_options *options)
{
    const struct sql_dialect *dialect = connection->dialect;
    struct sql_statement *select = sql_add(connection, STATEMENT_PLAIN, NULL);
    const char *name = sql_table_name(options, dialect, options->table, &connection->arena);
    select->text = arena_format(&connection->arena, "SELECT * FROM %s WHERE 1 = 0", name);
    if (dialect == &sql_mysql_dialect)
        sql_add(connection, STATEMENT_PLAIN, arena_format(&connection->arena, "SHOW COLUMNS FROM %s", name));
    if (!dialect->facts)
        return;
    const char *qualifier = options->schema ? options->schema : options->catalog;
    const char *parts[] = { qualifier, options->table, qualifier, options->table };
    sql_bind_texts(connection, sql_add(connection, STATEMENT_PLAIN, dialect->facts),
                   dialect->has_one_qualifier ? parts : &name, dialect->has_one_qualifier ? COUNT_OF(parts) : 1);
}

static size_t read_fact(struct sql_connection *connection, enum sql_fact fact)
{
    const char *text = sql_first_text(connection, sql_result(connection, 0), fact);
    return text ? strtoull(text, NULL, 10) : 0;
}

static bool is_key(const struct sql_table_options *options, const char *names)
{
    size_t found = 0;
    for (size_t size; names; names = names[size] ? names + size + 1 : NULL, found++) {
        size = strcspn(names, ",");
        size_t i = 0;
        while (i < options->key.count &&
               (strncasecmp(options->key.items[i], names, size) != 0 || options->key.items[i][size]))
            i++;
        if (i == options->key.count)
            return false;
    }
    return found == options->key.count;
}

/* SHOW COLUMNS gives a name and a type for each column in order, and for invisible ones between them. */
static void refine_mysql_columns(const struct sql_result *select, const struct sql_result *shown, struct arena *arena)
{
    struct sql_column *column = select->columns;
    const char *at = shown->rows.data;
    for (size_t i = 0; i < shown->row_count && column < select->columns + select->column_count; i++) {
        const char *row = sql_next_row(&at).data;
        if (bytes_equal(sql_field_at(row, 0), bytes_of(column->name)))
            mysql_refine_column(column++, arena_copy(arena, sql_field_at(row, 1)));
    }
}

struct sql_table sql_table_described(struct sql_connection *connection, const struct sql_table_options *options)
{
    const struct sql_dialect *dialect = connection->dialect;
    bool is_mysql = dialect == &sql_mysql_dialect;
    const struct sql_result *select = sql_result(connection, (size_t)is_mysql + (dialect->facts != NULL));
    if (is_mysql)
        refine_mysql_columns(select, sql_result(connection, 1), &connection->arena);
    struct sql_table table = { select->columns, select->column_count, .can_roll_back = true,
                               .max_row_size = INT32_MAX };
    if (dialect->facts) {
        const struct buffer *facts = &sql_result(connection, 0)->rows;
        table.takes_copy = read_fact(connection, FACT_TAKES_COPY);
        table.key_decides = is_key(options, sql_first_text(connection, sql_result(connection, 0), FACT_SOLE_INDEX));
        table.can_roll_back = read_fact(connection, FACT_CAN_ROLL_BACK);
        table.max_row_size = read_fact(connection, FACT_MAX_ROW_SIZE);
        table.fingerprint = XXH64(facts->data, facts->size, 0);
    }
    table.fingerprint ^= sql_columns_fingerprint(table.columns, table.column_count);
    return table;
}

static void put_primary_key(struct buffer *text, const struct sql_table_options *options, struct sql_style style,
                            const struct schema *shape)
{
    for (size_t i = 0; i < options->key.count; i++) {
        buffer_append_text(text, i ? ", " : ", PRIMARY KEY (");
        sql_put_name(text, style, shape->tuple->fields[find_in_any_case(shape->tuple, options->key.items[i])].name);
    }
    buffer_append_text(text, options->key.count ? ")" : "");
}

bool sql_table_create(struct sql_connection *connection, const struct sql_table_options *options,
                      const struct schema *shape, struct error *err)
{
    struct sql_style style = { connection->dialect, options->quote };
    const struct field *fields = shape->tuple->fields;
    for (size_t i = 0; i < shape->tuple->count; i++)
        if (!sql_check_name(style.dialect, fields[i].name, err))
            return false;

    struct buffer text = { 0 };
    buffer_append_text(&text, "CREATE TABLE ");
    sql_put_table(&text, style, options->catalog, options->schema, options->table);
    for (size_t i = 0; i < shape->tuple->count; i++) {
        bool is_in_key = sql_place_in_key(options, shape, i) >= 0;
        buffer_append_text(&text, i ? ", " : " (");
        sql_put_name(&text, style, fields[i].name);
        buffer_append_byte(&text, ' ');
        sql_declare_type(style.dialect, fields[i].type, is_in_key, &text);
        buffer_append_text(&text, fields[i].type->optional && !is_in_key ? "" : " NOT NULL");
    }
    put_primary_key(&text, options, style, shape);
    buffer_printf(&text, ")%s", style.dialect->table_options ? style.dialect->table_options : "");
    sql_add(connection, STATEMENT_PLAIN, buffer_text(&text));
    buffer_free(&text);
    return true;
}
