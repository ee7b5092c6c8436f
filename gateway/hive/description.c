#include "gateway/hive/description.h"

#include <strings.h>

#include "codec/name_index.h"
#include "codec/scalar/hex.h"
#include "gateway/hive/ql.h"

#define TEXT_INPUT "org.apache.hadoop.mapred.TextInputFormat"

enum part { PART_COLUMNS, PART_PARTITIONS, PART_DETAILS };

struct reading {
    json_t *details;    /* by label, in lower case and without the colon */
    json_t *properties; /* of the table, which win over those of the SerDe */
    json_t *serde;
    struct arena arena;
};

void hive_table_free(struct hive_table *table)
{
    json_decref(table->definition);
    free(table->location);
    *table = (struct hive_table){ 0 };
}

/* Hive pads its cells, on the right. */
static char *trimmed(const char *cell, struct arena *arena)
{
    size_t size = strlen(cell);
    while (size && cell[size - 1] == ' ')
        size--;
    return arena_copy(arena, (struct bytes){ cell, size });
}

/* Hive shows a value as Java source would. Returns a new string. */
static json_t *without_java_escapes(const char *text)
{
    static const char letters[] = "btnfr", meanings[] = "\b\t\n\f\r";
    struct buffer value = { 0 };
    struct error ignored;
    for (char byte; (byte = *text++); buffer_append_byte(&value, byte)) {
        if (byte != '\\' || !*text)
            continue;
        if (has_prefix(text, "u00") && strnlen(text, 5) == 5 &&
            hex_parse((struct bytes){ text + 3, 2 }, &byte, &ignored)) {
            byte = byte > 0 ? byte : '\x80';
            text += 5;
        } else {
            const char *letter = strchr(letters, *text);
            byte = letter ? meanings[letter - letters] : *text == 'u' ? '\x80' : *text;
            text++;
        }
    }
    json_t *string = json_of_text(buffer_text(&value));
    buffer_free(&value);
    return string;
}

/* The size of "name=", or 0. */
static size_t key_size(const char *text)
{
    size_t size = 0;
    while (is_identifier_character(text[size]) || text[size] == '.' || text[size] == '-')
        size++;
    return size && text[size] == '=' ? size + 1 : 0;
}

/* Spark shows "[name=value, name=value]", and escapes nothing. */
static bool read_property_list(const char *list, json_t *properties, struct arena *arena)
{
    const char *end = list + strlen(list) - (*list != '\0');
    if (*list != '[' || *end != ']')
        return !*list;
    for (const char *at = list + 1; at < end;) {
        const char *value = at + key_size(at), *next = value;
        while (next < end && !(has_prefix(next, ", ") && key_size(next + 2)))
            next++;
        if (value > at)
            json_object_set_new(properties, arena_copy(arena, (struct bytes){ at, (size_t)(value - at - 1) }),
                                json_of_text(arena_copy(arena, (struct bytes){ value, (size_t)(next - value) })));
        at = next < end ? next + 2 : end;
    }
    return true;
}

static bool read_column(const char *name, const char *type_text, enum part part, json_t *definition,
                        struct arena *arena, struct error *err)
{
    struct hive_type type;
    if (!hive_type_parse(type_text, arena, &type, err))
        return error_wrap(err, "column %s", name);
    if (part == PART_PARTITIONS && !hive_type_suits_partitions(&type))
        return error_set(err, "its partition column %s is a %s; a string, varchar, integer, boolean or date is needed",
                         name, type_text);
    hive_definition_add(definition, part == PART_COLUMNS ? "columns" : "partitions", name, &type);
    return true;
}

/* Hive lists properties in the rows below a label. Spark repeats a partition's labels for its table. */
static void read_details(const struct hive_row *rows, size_t count, struct reading *reading)
{
    json_t *list = NULL;
    for (size_t i = 0; i < count; i++) {
        char *label = trimmed(hive_folded_name(rows[i].cells[0], &reading->arena), &reading->arena);
        const char *value = trimmed(rows[i].cells[1], &reading->arena);
        label[strcspn(label, ":")] = '\0';
        if (*label) {
            if (!json_object_get(reading->details, label))
                json_object_set_new(reading->details, label, json_of_text(value));
            list = strcmp(label, "storage desc params") == 0 ? reading->serde : NULL;
            list = strcmp(label, "table parameters") == 0 ? reading->properties : list;
        } else if (list && *value) {
            const char *text = trimmed(rows[i].cells[2], &reading->arena);
            bool is_space = !*text && rows[i].cells[2][0] && strstr(value, ".delim");
            json_object_set_new(list, value, without_java_escapes(is_space ? " " : text));
        }
    }
}

/* Spark lists the partition columns twice. */
static void drop_repeated_columns(json_t *definition)
{
    json_t *columns = json_object_get(definition, "columns");
    const json_t *partitions = json_object_get(definition, "partitions");
    for (size_t left = json_array_size(partitions); left--;)
        if (json_equal(json_array_get(partitions, left), json_array_get(columns, json_array_size(columns) - 1)))
            json_array_remove(columns, json_array_size(columns) - 1);
}

static bool read_rows(const struct hive_result *description, struct reading *reading, json_t *definition,
                      struct error *err)
{
    enum part part = PART_COLUMNS;
    size_t i = 0;
    for (; i < description->count && part != PART_DETAILS; i++) {
        const char *name = trimmed(description->rows[i].cells[0], &reading->arena);
        const char *type = trimmed(description->rows[i].cells[1], &reading->arena);
        if (has_prefix(name, "# Partition Information"))
            part = PART_PARTITIONS;
        else if (has_prefix(name, "# Detailed"))
            part = PART_DETAILS;
        else if (*name && !has_prefix(name, "# ") && !read_column(name, type, part, definition, &reading->arena, err))
            return false;
    }
    drop_repeated_columns(definition);
    read_details(description->rows + i, description->count - i, reading);
    bool ok =
        read_property_list(json_text_at(reading->details, "storage properties"), reading->serde, &reading->arena) &&
        read_property_list(json_text_at(reading->details, "table properties"), reading->properties, &reading->arena);
    json_object_update_missing(reading->properties, reading->serde);
    return (ok && json_array_size(json_object_get(definition, "columns"))) ||
           error_set(err, "the reply to DESCRIBE FORMATTED is not understood");
}

static bool check_storage(const json_t *details, struct error *err)
{
    const char *serde = json_text_at(details, "serde library");
    const char *input = json_text_at(details, "inputformat");
    const char *provider = json_text_at(details, "provider");
    if (*provider && strcmp(provider, "hive") != 0)
        return error_set(err, "it is a Spark table USING %s, and only one STORED AS TEXTFILE can be loaded", provider);
    if (strcmp(serde, HIVE_SERDE) != 0 || strcmp(input, TEXT_INPUT) != 0 || json_object_get(details, "view text"))
        return error_set(err, "only a table STORED AS TEXTFILE with LazySimpleSerDe can be loaded, and it has %s",
                         strcmp(serde, HIVE_SERDE) != 0 ? (*serde ? serde : "no SerDe") : input);
    return strtol(json_text_at(details, "num buckets"), NULL, 10) <= 0 ||
           error_set(err, "it has buckets, which loaded files would not follow");
}

static bool check_properties(const json_t *properties, struct error *err)
{
    static const struct {
        const char *name, *harmless, *harm;
    } risks[] = {
        { "skip.header.line.count", "0", "Hive would skip rows of each file, or Spark show a header as data" },
        { "skip.footer.line.count", "0", "Hive would skip rows of each file" },
        { "serialization.encoding", "UTF-8", "the files are in UTF-8" },
        { "line.delim", "\n", "rows end with a line feed" },
        { "timestamp.formats", "", "timestamps are written in Hive's own format" },
        { "hive.serialization.decode.binary.as.base64", "true", "blobs are written in base64" },
    };
    for (size_t i = 0; i < COUNT_OF(risks); i++) {
        const char *value = json_text_at(properties, risks[i].name);
        if (*value && strcasecmp(value, risks[i].harmless) != 0)
            return error_set(err, "it sets %s to %s, but %s", risks[i].name, value, risks[i].harm);
    }
    return true;
}

static void copy_settings(const json_t *properties, json_t *settings)
{
    for (const char *const *name = hive_setting_names; *name; name++)
        if (json_object_get(properties, *name))
            json_object_set(settings, *name, json_object_get(properties, *name));
}

/* The caller ends the reading, also after a failure. */
static bool read_description(const struct hive_result *description, struct reading *reading, json_t *definition,
                             struct error *err)
{
    *reading = (struct reading){ allocated(json_object()), allocated(json_object()), allocated(json_object()) };
    return read_rows(description, reading, definition, err) && check_storage(reading->details, err) &&
           check_properties(reading->properties, err);
}

static void end_reading(struct reading *reading)
{
    json_decref(reading->details);
    json_decref(reading->properties);
    json_decref(reading->serde);
    arena_free(&reading->arena);
}

bool hive_table_read(const struct hive_result *description, struct hive_table *table, struct error *err)
{
    struct reading reading;
    hive_table_free(table);
    table->definition = hive_definition_new();
    table->location = hive_described_location(description);
    bool ok = read_description(description, &reading, table->definition, err);
    json_t *settings = json_object_get(table->definition, "settings");
    json_object_set_new(settings, "field.delim", json_string(json_text_at(reading.properties, "serialization.format")));
    copy_settings(reading.properties, settings);
    bool is_external = has_prefix(json_text_at(reading.details, "type"), "EXTERNAL") ||
                       has_prefix(json_text_at(reading.details, "table type"), "EXTERNAL");
    table->keeps_files =
        is_external && strcasecmp(json_text_at(reading.properties, "external.table.purge"), "true") != 0;
    end_reading(&reading);
    return ok;
}

/* A setting that the partition lacks is the table's. */
bool hive_partition_check(const struct hive_result *description, const json_t *written, struct error *err)
{
    struct reading reading;
    json_t *definition = hive_definition_new();
    bool ok = read_description(description, &reading, definition, err);
    json_t *settings = json_object_get(definition, "settings");
    json_object_update(settings, json_object_get(written, "settings"));
    copy_settings(reading.serde, settings);
    ok = ok && hive_definition_check_unchanged(written, definition, err);
    json_decref(definition);
    end_reading(&reading);
    return ok;
}

static char *path_of(const char *location)
{
    const char *host = strstr(location, "://");
    const char *path = host ? strchrnul(host + strlen("://"), '/') : location;
    size_t size = strlen(path);
    while (size && (path[size - 1] == ' ' || path[size - 1] == '/'))
        size--;
    return xformat("%.*s", (int)size, path);
}

char *hive_described_location(const struct hive_result *description)
{
    bool is_in_details = false;
    for (size_t i = 0; i < description->count; i++) {
        const char *label = description->rows[i].cells[0];
        is_in_details |= has_prefix(label, "# Detailed");
        if (is_in_details && has_prefix(label, "Location"))
            return path_of(description->rows[i].cells[1]);
    }
    return xstrdup("");
}

bool hive_location_is(const char *location, const char *path)
{
    struct buffer decoded = { 0 };
    hive_unescape_path(bytes_of(location), &decoded);
    bool is_same = strcmp(location, path) == 0 || strcmp(buffer_text(&decoded), path) == 0;
    buffer_free(&decoded);
    return is_same;
}
