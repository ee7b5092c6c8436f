#include "test/unit/checks.h"

#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "codec/json/value_text.h"
#include "codec/scalar/hex.h"
#include "gateway/core/files.h"

#define GOLDEN_FOLDER "../shared/streams/vectors/"

struct arena test_arena;

struct bytes from_hex(const char *hex)
{
    char *data = arena_alloc(&test_arena, strlen(hex) / 2);
    size_t size = 0;
    for (hex += strspn(hex, " "); *hex; hex += 2 + strspn(hex + 2, " ")) {
        assert_true(hex_value(hex[0]) >= 0 && hex_value(hex[1]) >= 0);
        data[size++] = (char)(hex_value(hex[0]) * 16 + hex_value(hex[1]));
    }
    return (struct bytes){ data, size };
}

const struct type *type_from(const char *text)
{
    struct error err;
    const struct type *type = type_parse(bytes_of(text), &test_arena, &err);
    if (!type)
        fail_msg("%s: %s", text, err.text);
    return type;
}

struct schema *schema_from(const char *text)
{
    struct error err;
    struct schema **kept = (struct schema **)arena_alloc(&test_arena, sizeof *kept);
    *kept = schema_parse(bytes_of(text), &err);
    if (!*kept)
        fail_msg("%s: %s", text, err.text);
    return *kept;
}

struct value value_from(const struct type *type, const char *text)
{
    struct value value = VALUE_NULL;
    struct error err;
    if (strcmp(text, "null") != 0 && !value_from_text(type, bytes_of(text), &test_arena, &value, &err))
        fail_msg("%s: %s", text, err.text);
    return value;
}

struct bytes exact_copy(struct bytes text, struct arena *arena)
{
    return (struct bytes){ memcpy(arena_alloc(arena, text.size), text.data, text.size), text.size };
}

struct bytes bytes_between(const char *start, const char *end)
{
    assert_non_null(end);
    return (struct bytes){ start, (size_t)(end - start) };
}

void assert_text(struct bytes text, const char *expected)
{
    if (!bytes_equal(text, bytes_of(expected)))
        fail_msg("expected %s, found %.*s", expected, (int)text.size, text.data);
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" does not contain \"%s\"", text, part);
}

void assert_same_bytes(struct bytes found, struct bytes expected)
{
    assert_memory_equal(found.data, expected.data, found.size < expected.size ? found.size : expected.size);
    assert_int_equal(found.size, expected.size);
}

void assert_json(const struct type *type, const struct value *value, const char *expected)
{
    struct buffer json = { 0 };
    struct error err;
    if (!value_to_json(type, value, &json, &err))
        fail_msg("expected %s: %s", expected, err.text);
    assert_string_equal(buffer_text(&json), expected);
    buffer_free(&json);
}

static void need_golden_folder(void)
{
    if (access(GOLDEN_FOLDER, R_OK) == 0)
        return;
    print_message("skipped: the captures of IBM's operators are not in " GOLDEN_FOLDER "\n");
    skip();
}

struct bytes golden_file(const char *format, ...)
{
    need_golden_folder();
    char name[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);

    struct buffer contents = { 0 };
    struct bytes copy = { 0 };
    struct error err;
    if (read_file(arena_format(&test_arena, GOLDEN_FOLDER "%s", name), &contents, &err))
        copy = (struct bytes){ arena_copy(&test_arena, buffer_bytes(&contents)), contents.size };
    buffer_free(&contents);
    return copy;
}

const char *const *golden_cases(void)
{
    need_golden_folder();
    glob_t found;
    assert_int_equal(glob(GOLDEN_FOLDER "[0-9][0-9]-*", 0, NULL, &found), 0);
    const char **names = (const char **)arena_calloc(&test_arena, found.gl_pathc + 1, sizeof *names);
    for (size_t i = 0; i < found.gl_pathc; i++)
        names[i] = arena_copy(&test_arena, bytes_of(found.gl_pathv[i] + strlen(GOLDEN_FOLDER)));
    globfree(&found);
    return names;
}
