#include "gateway/hive/catalog.h"

#include "gateway/hive/ql.h"

enum { PARTITIONS_PER_STATEMENT = 100 };

void hive_catalog_init(struct hive_catalog *catalog, const struct hive_options *options)
{
    *catalog = (struct hive_catalog){ 0 };
    catalog->options = hive_options_copy(options, &catalog->settings);
    catalog->session = hive_session_new(&catalog->options);
}

void hive_catalog_free(struct hive_catalog *catalog)
{
    hive_session_free(catalog->session);
    hive_table_free(&catalog->table);
    hive_result_free(&catalog->result);
    buffer_free(&catalog->statement);
    arena_free(&catalog->settings);
}

/* Adds words and the table's name to the statement. */
static struct buffer *say(struct hive_catalog *catalog, const char *words)
{
    buffer_printf(&catalog->statement, "%s ", words);
    hive_append_table_name(&catalog->statement, catalog->options.table_name);
    return &catalog->statement;
}

/* `action` completes "cannot ... the table". */
static bool run(struct hive_catalog *catalog, const char *action, struct hive_result *result, struct error *err)
{
    if (result)
        hive_result_free(result);
    bool ok = hive_execute(catalog->session, buffer_text(&catalog->statement), result, err);
    catalog->statement.size = 0;
    return ok || error_wrap(err, "cannot %s the table %s", action, catalog->options.table_name);
}

/* For the session. */
static bool set(struct hive_catalog *catalog, const char *setting, struct error *err)
{
    buffer_printf(&catalog->statement, "SET %s", setting);
    return run(catalog, "prepare to read", NULL, err);
}

/* Spark would show only the first 25 fields of a struct. */
static bool is_abridged(const struct hive_result *description)
{
    for (size_t i = 0; i < description->count; i++)
        if (strstr(description->rows[i].cells[1], " more field"))
            return true;
    return false;
}

bool hive_describe(struct hive_catalog *catalog, const char *partition, struct error *err)
{
    say(catalog, "DESCRIBE FORMATTED");
    hive_append_partition(&catalog->statement, partition);
    return run(catalog, "describe", &catalog->result, err);
}

bool hive_describe_table(struct hive_catalog *catalog, struct error *err)
{
    hive_table_free(&catalog->table);
    if (!hive_describe(catalog, "", err))
        return hive_table_was_missing(catalog->session);
    if (is_abridged(&catalog->result) &&
        !(set(catalog, "spark.sql.debug.maxToStringFields=1000000", err) && hive_describe(catalog, "", err)))
        return false;
    return hive_table_read(&catalog->result, &catalog->table, err) ||
           error_wrap(err, "cannot load the table %s", catalog->options.table_name);
}

bool hive_create_table(struct hive_catalog *catalog, const json_t *definition, const char *location, struct error *err)
{
    say(catalog, location ? "CREATE EXTERNAL TABLE IF NOT EXISTS" : "CREATE TABLE IF NOT EXISTS");
    if (hive_definition_print(definition, location, &catalog->statement, err))
        return run(catalog, "create", NULL, err);
    catalog->statement.size = 0;
    return false;
}

bool hive_truncate_table(struct hive_catalog *catalog, struct error *err)
{
    say(catalog, "TRUNCATE TABLE");
    return run(catalog, "empty", NULL, err);
}

bool hive_load_file(struct hive_catalog *catalog, const char *path, const char *partition, bool overwrites,
                    struct error *err)
{
    buffer_append_text(&catalog->statement, "LOAD DATA INPATH ");
    hive_append_text(&catalog->statement, bytes_of(path));
    say(catalog, overwrites ? " OVERWRITE INTO TABLE" : " INTO TABLE");
    hive_append_partition(&catalog->statement, partition);
    return run(catalog, "load", NULL, err);
}

/* The extension is left out, since Hive may put "_copy_1" before it. */
bool hive_holds_file(struct hive_catalog *catalog, const char *name, const char *partition, bool *holds,
                     struct error *err)
{
    bool is_spark = hive_session_is_spark(catalog->session);
    if (is_spark && !set(catalog, "spark.sql.ansi.enabled=false", err)) /* else it cannot read a partition of nulls */
        return false;
    struct buffer *statement = say(catalog, "SELECT 'found' FROM");
    char *stem = xformat("/%.*s", (int)strcspn(name, "."), name);
    buffer_printf(statement, " WHERE instr(%s, ", is_spark ? "input_file_name()" : "INPUT__FILE__NAME");
    hive_append_text(statement, bytes_of(stem));
    buffer_append_text(statement, ") > 0");
    hive_append_partition_conditions(statement, partition);
    buffer_append_text(statement, " LIMIT 1");
    free(stem);
    bool ok = run(catalog, "search", &catalog->result, err);
    *holds = catalog->result.count > 0;
    return ok;
}

/* Makes way for one more partition in a statement that has `count`, running it if it is full. */
static bool alter(struct hive_catalog *catalog, const char *change, const char *joint, size_t *count, struct error *err)
{
    if (*count == PARTITIONS_PER_STATEMENT) {
        *count = 0;
        if (!run(catalog, "alter", NULL, err))
            return false;
    }
    if (!(*count)++)
        buffer_printf(say(catalog, "ALTER TABLE"), " %s", change);
    else
        buffer_append_text(&catalog->statement, joint);
    return true;
}

static void append_location(struct buffer *statement, const char *location, const char *partition)
{
    char *path = xformat("%s/%s", location, partition);
    buffer_append_text(statement, " LOCATION ");
    hive_append_text(statement, bytes_of(path));
    free(path);
}

/* Apache Hive lets no statement name the partition of nulls, and has to find its folder by itself. */
bool hive_add_partitions(struct hive_catalog *catalog, const json_t *partitions, const char *location,
                         struct error *err)
{
    bool needs_repair = false;
    size_t count = 0;
    const char *partition;
    const json_t *unused;
    json_object_foreach ((json_t *)partitions, partition, unused) {
        if (!hive_session_is_spark(catalog->session) && strstr(partition, HIVE_NULL_PARTITION)) {
            needs_repair = true;
            continue;
        }
        if (!alter(catalog, "ADD IF NOT EXISTS", "", &count, err))
            return false;
        hive_append_partition(&catalog->statement, partition);
        if (location)
            append_location(&catalog->statement, location, partition);
    }
    if (count && !run(catalog, "alter", NULL, err))
        return false;
    return !needs_repair || (say(catalog, "MSCK REPAIR TABLE") && run(catalog, "repair", NULL, err));
}

bool hive_drop_other_partitions(struct hive_catalog *catalog, const json_t *partitions, struct error *err)
{
    say(catalog, "SHOW PARTITIONS");
    if (!run(catalog, "list the partitions of", &catalog->result, err))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < catalog->result.count; i++) {
        const char *partition = catalog->result.rows[i].cells[0];
        if (json_object_get(partitions, partition))
            continue;
        if (!alter(catalog, "DROP IF EXISTS", ",", &count, err))
            return false;
        hive_append_partition(&catalog->statement, partition);
    }
    return !count || run(catalog, "alter", NULL, err);
}
