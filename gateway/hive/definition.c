#include "gateway/hive/definition.h"

#include <strings.h>

#include "codec/name_index.h"
#include "codec/scalar/utf8.h"
#include "gateway/hive/ql.h"

/* Hive 2 misspells one. */
const char *const hive_setting_names[] = {
    "field.delim",  "collection.delim",          "colelction.delim",          "mapkey.delim",
    "escape.delim", "serialization.escape.crlf", "serialization.null.format", NULL,
};

json_t *hive_definition_new(void)
{
    return allocated(json_pack("{s:[], s:[], s:{}}", "columns", "partitions", "settings"));
}

void hive_definition_add(json_t *definition, const char *list, const char *name, const struct hive_type *type)
{
    struct buffer text = { 0 };
    struct arena scratch = { 0 };
    hive_type_print(type, &text);
    json_t *column = json_pack("{s:o, s:s}", "name", json_of_text(hive_folded_name(name, &scratch)), "type",
                               hive_folded_name(buffer_text(&text), &scratch));
    json_array_append_new(json_object_get(definition, list), allocated(column));
    arena_free(&scratch);
    buffer_free(&text);
}

static bool is_listed(const struct text_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], name) == 0)
            return true;
    return false;
}

static bool add_columns(json_t *definition, const struct type *tuple, const struct text_list *partition_by,
                        struct arena *arena, struct error *err)
{
    struct name_index names = name_index_of(tuple, arena);
    struct hive_type *types = arena_calloc(arena, tuple->count, sizeof *types);
    for (uint32_t i = 0; i < tuple->count; i++) {
        const char *name = tuple->fields[i].name;
        if (name_index_find_any_case(&names, bytes_of(name)) < 0)
            return error_set(err, "Hive ignores letter case, and so would have two columns named %s", name);
        if (!hive_check_column_name(name, err))
            return false;
        if (!hive_type_for(tuple->fields[i].type, arena, &types[i], err))
            return error_wrap(err, "column %s", name);
        if (!is_listed(partition_by, name))
            hive_definition_add(definition, "columns", name, &types[i]);
    }
    for (size_t i = 0; i < partition_by->count; i++) {
        int column = name_index_find(&names, bytes_of(partition_by->items[i]));
        if (column < 0)
            return error_set(err, "partition_by: there is no column %s", partition_by->items[i]);
        hive_definition_add(definition, "partitions", partition_by->items[i],
                            hive_type_suits_partitions(&types[column]) ? &types[column]
                                                                       : &(struct hive_type){ TYPE_RSTRING });
    }
    return true;
}

json_t *hive_definition_for(const struct schema *schema, const struct text_list *partition_by, const char *separator,
                            struct error *err)
{
    json_t *definition = hive_definition_new();
    json_object_set_new(definition, "settings",
                        json_pack("{s:o, s:s, s:s}", "field.delim", json_of_text(separator ? separator : "\1"),
                                  "escape.delim", "\\", "serialization.escape.crlf", "true"));
    struct arena scratch = { 0 };
    bool ok = add_columns(definition, schema->tuple, partition_by, &scratch, err);
    arena_free(&scratch);
    if (!ok)
        json_decref(definition);
    return ok ? definition : NULL;
}

static bool parse_columns(const json_t *list, struct arena *arena, struct hive_type *columns, struct error *err)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct hive_field *field = &columns->fields[columns->count++];
        field->name = arena_copy(arena, bytes_of(json_text_at(json_array_get(list, i), "name")));
        if (!hive_type_parse(json_text_at(json_array_get(list, i), "type"), arena, &field->type, err))
            return false;
    }
    return true;
}

bool hive_definition_columns(const json_t *definition, struct arena *arena, struct hive_type *columns,
                             struct error *err)
{
    const json_t *plain = json_object_get(definition, "columns");
    const json_t *partitions = json_object_get(definition, "partitions");
    size_t count = json_array_size(plain) + json_array_size(partitions);
    *columns = (struct hive_type){ TYPE_TUPLE, .fields = arena_calloc(arena, count + 1, sizeof *columns->fields) };
    return parse_columns(plain, arena, columns, err) && parse_columns(partitions, arena, columns, err);
}

/* As the SerDe reads it: a number, or else the first character. One that is absent or empty leaves `byte` alone. */
static bool read_byte(const json_t *settings, const char *name, char *byte, struct error *err)
{
    const char *text = json_text_at(settings, name);
    char *end;
    long number = strtol(text, &end, 10);
    if (!*text)
        return true;
    long code = *end || number > INT8_MAX || number < INT8_MIN ? *text : number;
    *byte = (char)code;
    return (code > 0 && code <= INT8_MAX && !is_line_end(*byte)) ||
           error_set(err, "its %s is %s, and only an ASCII character that ends no line is supported", name,
                     excerpt_of(bytes_of(text)).text);
}

bool hive_definition_dialect(const json_t *definition, struct hive_dialect *dialect, struct error *err)
{
    const json_t *settings = json_object_get(definition, "settings");
    const char *null_text = json_string_value(json_object_get(settings, "serialization.null.format"));
    *dialect = hive_own_dialect;
    dialect->escape = json_object_get(settings, "escape.delim") ? '\\' : '\0';
    dialect->escapes_line_ends =
        dialect->escape && strcasecmp(json_text_at(settings, "serialization.escape.crlf"), "true") == 0;
    if (null_text)
        dialect->null_text = bytes_of(null_text);
    return read_byte(settings, "field.delim", &dialect->delimiters[0], err) &&
           read_byte(settings, "collection.delim", &dialect->delimiters[1], err) &&
           read_byte(settings, "colelction.delim", &dialect->delimiters[1], err) &&
           read_byte(settings, "mapkey.delim", &dialect->delimiters[2], err) &&
           read_byte(settings, "escape.delim", &dialect->escape, err);
}

static bool print_columns(const struct hive_type *columns, size_t first_partition, struct buffer *out,
                          struct error *err)
{
    for (uint32_t i = 0; i < columns->count; i++) {
        if (!hive_check_column_name(columns->fields[i].name, err))
            return false;
        buffer_append_text(out, !i ? " (" : i == first_partition ? ") PARTITIONED BY (" : ", ");
        hive_append_name(out, bytes_of(columns->fields[i].name));
        buffer_append_byte(out, ' ');
        hive_type_print(&columns->fields[i].type, out);
    }
    buffer_append_byte(out, ')');
    return true;
}

static void print_settings(const json_t *settings, struct buffer *out)
{
    const char *joint = "";
    for (const char *const *name = hive_setting_names; *name; name++) {
        if (!json_object_get(settings, *name))
            continue;
        buffer_printf(out, "%s'%s'=", joint, *name);
        hive_append_text(out, bytes_of(json_text_at(settings, *name)));
        joint = ", ";
    }
}

bool hive_definition_print(const json_t *definition, const char *location, struct buffer *out, struct error *err)
{
    struct arena scratch = { 0 };
    struct hive_type columns;
    bool ok = hive_definition_columns(definition, &scratch, &columns, err) &&
              print_columns(&columns, json_array_size(json_object_get(definition, "columns")), out, err);
    arena_free(&scratch);
    buffer_append_text(out, " ROW FORMAT SERDE '" HIVE_SERDE "' WITH SERDEPROPERTIES (");
    print_settings(json_object_get(definition, "settings"), out);
    buffer_append_text(out, ") STORED AS TEXTFILE");
    if (location) {
        buffer_append_text(out, " LOCATION ");
        hive_append_text(out, bytes_of(location));
    }
    return ok;
}

/* Columns that were added at the end are null in the older files, as in all that the table had before. */
bool hive_definition_check_unchanged(const json_t *then, const json_t *now, struct error *err)
{
    const json_t *columns = json_object_get(then, "columns");
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const json_t *column = json_array_get(columns, i);
        if (!json_equal(column, json_array_get(json_object_get(now, "columns"), i)))
            return error_set(err, "column %zu is not %s %s", i + 1, json_text_at(column, "name"),
                             json_text_at(column, "type"));
    }
    if (!json_equal(json_object_get(then, "partitions"), json_object_get(now, "partitions")))
        return error_set(err, "its partition columns differ");
    return json_equal(json_object_get(then, "settings"), json_object_get(now, "settings")) ||
           error_set(err, "its delimiters, escapes or text for null differ");
}
