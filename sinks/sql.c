/* Writes rows to a table, and each commit as one transaction with its position. */
#include "gateway/sql/driver.h"
#include "gateway/sql/probe.h"
#include "gateway/sql/writer.h"

#define AT(member) offsetof(struct sql_table_options, member)

static const struct option_spec option_specs[] = {
    { NULL, OPTION_GROUP, AT(sql), .group = sql_option_specs },
    { "table", OPTION_TEXT, AT(table),
      .help = "One name, dots and all. With auto_create, the default is the job's name." },
    { "catalog", OPTION_TEXT, AT(catalog), .help = "The database that holds the table, if not the connection's own." },
    { "schema", OPTION_TEXT, AT(schema), .help = "The schema that holds the table, if not the connection's own." },
    { "key", OPTION_LIST, AT(key),
      .help = "The columns by which a row is inserted or updated. Without it, rows are inserted." },
    { "binary_column", OPTION_TEXT, AT(binary_column), .help = "The table's column that takes the column content." },
    { "auto_create", OPTION_BOOLEAN, AT(auto_create), .fallback = "false",
      .help = "Create the table from the rows' schema if it is missing." },
    { "quote_identifier", OPTION_CHOICE, AT(quote), .fallback = "default",
      .choices = (const char *const[]){ "default", "\"", "`", "[]", "none", NULL },
      .help =
          "What goes around a name. The default is the database's own; none lets it fold the case of plain names." },
    { "write_ahead_log", OPTION_BOOLEAN, AT(write_ahead_log), .fallback = "true",
      .help = "Switch a SQLite file to write-ahead logging, so that its readers hold up no commit. False leaves it as "
              "it is." },
    { "unmatched_column", OPTION_CHOICE, AT(unmatched_column), .fallback = "warning", .choices = unmatched_action_names,
      .help = "For a column of the rows that the table lacks. It is not written." },
    { "unmatched_attribute", OPTION_CHOICE, AT(unmatched_attribute), .fallback = "warning",
      .choices = unmatched_action_names, .help = "For a column of the table that the rows lack. It gets its default." },
    { 0 },
};

static bool check_postgres(const struct sql_table_options *options, const struct section *section, struct error *err)
{
    if (options->quote == QUOTE_BACKTICK || options->quote == QUOTE_BRACKETS)
        return section_error(section, "quote_identifier", err, "PostgreSQL quotes names only with \"");
    if (options->schema && !sql_check_name(&sql_postgres_dialect, options->schema, err))
        return section_error(section, "schema", err, "%s", err->text);
    return sql_check_name(&sql_postgres_dialect, options->table, err) ||
           section_error(section, "table", err, "%s", err->text);
}

static bool check(const struct output_config *output, const struct job_config *job, const struct section *section,
                  struct error *err)
{
    struct sql_table_options *options = output->options;
    options->sql.database = options->catalog;
    if (!options->table && options->auto_create)
        options->table = job->name;
    if (!sql_options_check(&options->sql, section, err))
        return false;
    if (!options->table || !*options->table)
        return section_error(section, "table", err,
                             "name the table, or set auto_create to make one named after the job");
    options->target = arena_format(section_arena(section), "%s%s%s%s%s", options->catalog ? options->catalog : "",
                                   options->catalog ? "." : "", options->schema ? options->schema : "",
                                   options->schema ? "." : "", options->table);
    return options->sql.driver != &sql_postgres_driver || check_postgres(options, section, err);
}

static const char *target(const void *options)
{
    return ((const struct sql_table_options *)options)->target;
}

static struct sink_traits traits(const void *untyped)
{
    const struct sql_table_options *options = untyped;
    return (struct sink_traits){
        .promise = "exactly once, each wave visible at once",
        .can_delete = options->key.count > 0,
        .can_be_fenced = true,
    };
}

static bool review(const void *untyped, struct schema *schema, struct buffer *losses, struct error *err)
{
    const struct sql_table_options *options = untyped;
    struct schema *shape = sql_table_shape(options, schema, err);
    bool is_possible = shape != NULL;
    for (uint32_t i = 0; is_possible && i < shape->tuple->count; i++) {
        const struct field *field = &shape->tuple->fields[i];
        enum type_kind kind = field->type->kind;
        if (options->sql.driver != &sql_sqlite_driver &&
            (kind == TYPE_TIMESTAMP || kind == TYPE_DATETIME || kind == TYPE_TIME))
            buffer_printf(losses, "column %s: nanoseconds are dropped if the table's column keeps only microseconds\n",
                          field->name);
        if (type_holds_timestamp(field->type))
            buffer_printf(losses, "column %s: SQL has no place for a timestamp's machine id\n", field->name);
        if (options->sql.driver == &sql_postgres_driver && options->auto_create)
            is_possible = sql_check_name(&sql_postgres_dialect, field->name, err);
    }
    schema_release(shape);
    return is_possible;
}

static void ask_for_table(struct sql_connection *connection, const void *options)
{
    sql_table_describe(connection, options);
}

static void judge_table(struct sql_connection *connection, const struct sql_fault *fault, const struct sql_probe *probe)
{
    const struct sql_table_options *options = probe->context;
    if (!fault)
        probe_passed(probe->probe, "table %s has %zu columns", options->table,
                     sql_table_described(connection, options).column_count);
    else if (options->auto_create && (fault->blame == BLAME_NO_TABLE || sql_file_can_be_created(&options->sql)))
        probe_passed(probe->probe, "table %s will be created", options->table);
    else
        probe_failed(probe->probe, &fault->err);
}

static void probe_table(const struct output_config *output, struct probe *probe)
{
    struct sql_table_options *options = output->options;
    sql_probe(&options->sql, &(struct sql_probe){ probe, options, ask_for_table, judge_table });
}

const struct sink_type sql_sink_type = {
    .name = "sql",
    .help = "Inserts or updates the rows of a table in PostgreSQL, SQLite or a database behind ODBC.",
    .options = option_specs,
    .options_size = sizeof(struct sql_table_options),
    .check = check,
    .target = target,
    .traits = traits,
    .review = review,
    .probe = probe_table,
    .size = sizeof(struct sql_writer),
    .create = sql_writer_create,
    .destroy = sql_writer_destroy,
    .open = sql_writer_open,
    .write = sql_writer_write,
    .commit = sql_writer_commit,
};
