#include "gateway/config/scalar.h"

#include <assert.h>
#include <strings.h>

#include "gateway/config/document.h"
#include "gateway/config/quantity.h"
#include "gateway/core/loop.h"

void config_file_free(struct config_file *file)
{
    struct schema **schemas = (struct schema **)(void *)file->schemas.data;
    for (size_t i = 0; i < file->schemas.size / sizeof(struct schema *); i++)
        schema_release(schemas[i]);
    buffer_free(&file->schemas);
    arena_free(&file->arena);
}

static const char *absolute_path(struct config_file *file, const char *path)
{
    while (has_prefix(path, "./") && path[2] && path[2] != '/')
        path += 2;
    return path[0] == '/' ? path : arena_format(&file->arena, "%s/%s", file->folder, path);
}

static bool append_variable(const char *name, struct buffer *out, struct error *err)
{
    const char *value = getenv(name);
    if (!value)
        return error_set(err, "the environment variable %s is not set", name);
    buffer_append_text(out, value);
    return true;
}

/* Editors and `echo` end a file with a line end that is no part of the value. */
static bool append_file(const char *path, struct buffer *out, struct error *err)
{
    size_t start = out->size;
    if (!read_config_file(path, out, err))
        return false;
    while (out->size > start && (out->data[out->size - 1] == '\n' || out->data[out->size - 1] == '\r'))
        out->size--;
    return strlen(buffer_text(out)) == out->size || error_set(err, "%s holds a NUL byte, so it is not text", path);
}

static bool starts_reference(const char *text)
{
    return has_prefix(text, "${env:") || has_prefix(text, "${file:");
}

/* Moves `*text` past the reference that it starts with. */
static bool append_reference(struct config_file *file, const char **text, struct buffer *out, struct error *err)
{
    const char *start = strchr(*text, ':') + 1;
    const char *end = strchr(start, '}');
    if (!end)
        return error_set(err, "a ${env: or ${file: has no closing }; write $${ for the text itself");
    const char *name = arena_copy(&file->arena, (struct bytes){ start, (size_t)(end - start) });
    bool is_variable = (*text)[2] == 'e';
    *text = end + 1;
    size_t before = out->size;
    if (!(is_variable ? append_variable(name, out, err) : append_file(absolute_path(file, name), out, err)))
        return false;
    file->substituted_size += out->size - before;
    return file->substituted_size <= MAX_EXPANDED_MIB * MIB ||
           error_set(err, "the ${env:} and ${file:} values add up to more than the limit of %d MiB", MAX_EXPANDED_MIB);
}

const char *scalar_expand(struct config_file *file, const char *text, struct error *err)
{
    struct buffer out = { 0 };
    bool ok = true;
    while (ok && *text) {
        if (starts_reference(text)) {
            ok = append_reference(file, &text, &out, err);
            continue;
        }
        buffer_append_byte(&out, *text);
        text += *text == '$' && starts_reference(text + 1) ? 2 : 1;
    }
    const char *expanded = ok ? arena_copy(&file->arena, buffer_bytes(&out)) : NULL;
    buffer_free(&out);
    return expanded;
}

void scalar_escape(const char *text, struct buffer *out)
{
    for (; *text; text++) {
        if (starts_reference(text))
            buffer_append_byte(out, '$');
        buffer_append_byte(out, *text);
    }
}

static bool parse_choice(const char *const *choices, const char *text, int *index)
{
    for (*index = 0; choices[*index]; ++*index)
        if (strcasecmp(choices[*index], text) == 0)
            return true;
    return false;
}

static bool parse_boolean(const char *text, bool *value)
{
    static const char *const words[] = { "false", "true", "no", "yes", "off", "on", NULL };
    int index;
    bool known = parse_choice(words, text, &index);
    *value = index % 2;
    return known;
}

static int64_t bound(const struct option_spec *spec, const char *text, int64_t otherwise)
{
    int64_t value = otherwise;
    bool valid = !text || parse_quantity(spec->type, text, &value);
    assert(valid);
    return value;
}

static bool parse_bounded(const struct option_spec *spec, const char *text, int64_t *value)
{
    if (spec->endless && strcasecmp(text, spec->endless) == 0) {
        *value = FOREVER;
        return true;
    }
    return parse_quantity(spec->type, text, value) && *value >= bound(spec, spec->min, INT64_MIN) &&
           *value <= bound(spec, spec->max, INT64_MAX);
}

bool address_parse(const char *text, struct arena *arena, struct address *address)
{
    const char *colon = strrchr(text, ':');
    if (!colon || !parse_quantity(OPTION_INTEGER, colon + 1, &address->port))
        return false;
    struct bytes host = { text, (size_t)(colon - text) };
    bool bracketed = host.size > 2 && text[0] == '[' && colon[-1] == ']';
    if (bracketed)
        host = (struct bytes){ text + 1, host.size - 2 };
    address->host = arena_copy(arena, host);
    return host.size > 0 && !strpbrk(address->host, bracketed ? "[]/@ " : ":[]/@ ") && address->port >= 1 &&
           address->port <= UINT16_MAX;
}

const char *address_print(struct address address, struct arena *arena)
{
    return arena_format(arena, strchr(address.host, ':') ? "[%s]:%d" : "%s:%d", address.host, (int)address.port);
}

static bool parse(struct config_file *file, const struct option_spec *spec, const char *text, void *field)
{
    switch (spec->type) {
    case OPTION_BOOLEAN:
        return parse_boolean(text, field);
    case OPTION_INTEGER:
    case OPTION_DURATION:
    case OPTION_SIZE:
        return parse_bounded(spec, text, field);
    case OPTION_TEXT:
        *(const char **)field = text;
        return *text || !spec->required;
    case OPTION_PATH:
        *(const char **)field = strcmp(text, "-") == 0 ? text : absolute_path(file, text);
        return *text;
    case OPTION_CHOICE:
        return parse_choice(spec->choices, text, field);
    case OPTION_FORMAT:
        *(const struct format **)field = format_find(text);
        return *(const struct format **)field;
    case OPTION_ADDRESS:
        return address_parse(text, &file->arena, field);
    default:
        abort();
    }
}

static bool read_schema(struct config_file *file, const char *text, struct schema **field, struct error *err)
{
    *field = schema_parse(bytes_of(text), err);
    buffer_append(&file->schemas, field, sizeof(struct schema *));
    return *field;
}

bool scalar_read(struct config_file *file, const struct option_spec *spec, const char *written, void *field,
                 struct error *err)
{
    const char *text = scalar_expand(file, written, err);
    if (!text)
        return false;
    if (spec->type == OPTION_SCHEMA)
        return read_schema(file, text, field, err);
    if (parse(file, spec, text, field))
        return true;
    if (!*text)
        return refuse_value(spec, "an empty value", err);
    return refuse_value(spec, spec->secret ? "something else" : arena_format(&file->arena, "\"%.80s\"", written), err);
}

bool refuse_value(const struct option_spec *spec, const char *found, struct error *err)
{
    static const char *const examples[] = {
        [OPTION_DURATION] = " (such as 30, 250ms or 5m)",
        [OPTION_SIZE] = " (such as 4096, 64KiB or 2GiB)",
    };
    const char *example = spec->type < COUNT_OF(examples) && examples[spec->type] ? examples[spec->type] : "";
    struct buffer expected = { 0 };
    describe_values(spec, &expected);
    error_set(err, "expected %s%s, found %s", buffer_text(&expected), example, found);
    buffer_free(&expected);
    return false;
}

static void append_alternative(struct buffer *out, const char *word, size_t index, bool last)
{
    if (index > 0)
        buffer_append_text(out, last ? " or " : ", ");
    buffer_append_text(out, word);
}

static void describe_bounds(const struct option_spec *spec, struct buffer *out)
{
    if (spec->min && spec->max)
        buffer_printf(out, " from %s to %s", spec->min, spec->max);
    else if (spec->min)
        buffer_printf(out, " of at least %s", spec->min);
    else if (spec->max)
        buffer_printf(out, " of at most %s", spec->max);
    if (spec->endless)
        buffer_printf(out, ", or %s", spec->endless);
}

void describe_values(const struct option_spec *spec, struct buffer *out)
{
    static const char *const phrases[] = {
        [OPTION_BOOLEAN] = "true or false",
        [OPTION_INTEGER] = "a whole number",
        [OPTION_DURATION] = "a duration",
        [OPTION_SIZE] = "a size",
        [OPTION_TEXT] = "text",
        [OPTION_PATH] = "a path",
        [OPTION_CHOICE] = "",
        [OPTION_SCHEMA] = "a tuple type",
        [OPTION_FORMAT] = "",
        [OPTION_ADDRESS] = "HOST:PORT",
        [OPTION_LIST] = "a value or a list of values",
        [OPTION_PAIRS] = "a mapping of names to values",
        [OPTION_GROUP] = "a mapping of options",
        [OPTION_SECTION] = "a mapping",
    };
    buffer_append_text(out, phrases[spec->type]);
    for (size_t i = 0; spec->type == OPTION_CHOICE && spec->choices[i]; i++)
        append_alternative(out, spec->choices[i], i, !spec->choices[i + 1]);
    for (size_t i = 0; spec->type == OPTION_FORMAT && formats[i]; i++)
        append_alternative(out, formats[i]->name, i, !formats[i + 1]);
    describe_bounds(spec, out);
    if (spec->shorthand) {
        buffer_append_text(out, ", or just ");
        describe_values(shorthand_member(spec), out);
    }
}

const struct option_spec *shorthand_member(const struct option_spec *group)
{
    const struct option_spec *member = group->group;
    while (!member->name || strcmp(member->name, group->shorthand) != 0)
        member++;
    return member;
}
