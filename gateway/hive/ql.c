#include "gateway/hive/ql.h"

#include "codec/name_index.h"
#include "codec/scalar/hex.h"
#include "codec/scalar/utf8.h"

bool hive_is_plain_name(struct bytes name)
{
    for (size_t i = 0; i < name.size; i++)
        if (!is_identifier_character(name.data[i]))
            return false;
    return name.size > 0;
}

static bool is_control(char byte)
{
    return (unsigned char)byte < ' ';
}

/* The server replaces ${NAME} anywhere in a statement, before it looks at quotes. */
static bool starts_variable(struct bytes text)
{
    return text.size > 1 && text.data[0] == '$' && text.data[1] == '{';
}

bool hive_check_column_name(const char *name, struct error *err)
{
    bool is_sound = *name && !strchr("# ", *name) && name[strlen(name) - 1] != ' ' && !strpbrk(name, ".:,") &&
                    utf8_is_valid(bytes_of(name));
    for (struct bytes rest = bytes_of(name); is_sound && rest.size; rest = bytes_after(rest, 1))
        is_sound = !is_control(*rest.data) && !starts_variable(rest);
    return is_sound || error_set(err,
                                 "Hive cannot have a column named %s: a name has none of . : , ${ or a control "
                                 "character, no # at its start and no space at an end; rename it with derive",
                                 excerpt_of(bytes_of(name)).text);
}

const char *hive_folded_name(const char *name, struct arena *arena)
{
    return name_in_lower_case(name, arena);
}

void hive_append_name(struct buffer *out, struct bytes name)
{
    buffer_append_byte(out, '`');
    for (size_t i = 0; i < name.size; i++) {
        if (name.data[i] == '`')
            buffer_append_byte(out, '`');
        buffer_append_byte(out, name.data[i]);
    }
    buffer_append_byte(out, '`');
}

void hive_append_table_name(struct buffer *out, const char *database_and_table)
{
    size_t size = strcspn(database_and_table, ".");
    hive_append_name(out, (struct bytes){ database_and_table, size });
    buffer_append_byte(out, '.');
    hive_append_name(out, bytes_of(database_and_table + size + 1));
}

static bool starts_with_special(struct bytes text)
{
    return is_control(*text.data) || *text.data == '\'' || *text.data == '\\' || starts_variable(text);
}

bool hive_text_needs_escapes(struct bytes text)
{
    while (text.size && !starts_with_special(text))
        text = bytes_after(text, 1);
    return text.size > 0;
}

void hive_append_text(struct buffer *out, struct bytes text)
{
    buffer_append_byte(out, '\'');
    for (; text.size; text = bytes_after(text, 1)) {
        if (starts_with_special(text))
            buffer_printf(out, "\\%03o", (unsigned)*text.data);
        else
            buffer_append_byte(out, *text.data);
    }
    buffer_append_byte(out, '\'');
}

void hive_unescape_path(struct bytes text, struct buffer *out)
{
    struct error ignored;
    while (text.size) {
        char byte;
        bool is_escape =
            text.size > 2 && *text.data == '%' && hex_parse((struct bytes){ text.data + 1, 2 }, &byte, &ignored);
        buffer_append(out, is_escape ? &byte : text.data, 1);
        text = bytes_after(text, is_escape ? 3 : 1);
    }
}

/* Decodes the text before the delimiter, and moves past both. */
static struct bytes take_until(const char **folder, const char *delimiter, struct buffer *decoded)
{
    size_t size = strcspn(*folder, delimiter);
    decoded->size = 0;
    hive_unescape_path((struct bytes){ *folder, size }, decoded);
    *folder += size + ((*folder)[size] != '\0');
    return buffer_bytes(decoded);
}

/* Appends `name`='value' for the folder's first level, and moves past that. Returns false if it stands for null. */
static bool append_level(struct buffer *out, const char **folder)
{
    struct buffer decoded = { 0 };
    hive_append_name(out, take_until(folder, "=", &decoded));
    struct bytes value = take_until(folder, "/", &decoded);
    buffer_append_byte(out, '=');
    hive_append_text(out, value);
    bool has_value = !bytes_equal(value, bytes_of(HIVE_NULL_PARTITION));
    buffer_free(&decoded);
    return has_value;
}

void hive_append_partition(struct buffer *out, const char *folder)
{
    for (const char *joint = " PARTITION ("; *folder; joint = ", ") {
        buffer_append_text(out, joint);
        append_level(out, &folder);
        buffer_append_text(out, *folder ? "" : ")");
    }
}

/* A null sets no condition, since servers differ in what they read from its partition. */
void hive_append_partition_conditions(struct buffer *out, const char *folder)
{
    while (*folder) {
        size_t start = out->size;
        buffer_append_text(out, " AND ");
        if (!append_level(out, &folder))
            out->size = start;
    }
}
