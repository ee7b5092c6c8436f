#include "gateway/file_output/layout.h"

#include <xxhash.h>

#include "codec/scalar/hex.h"

json_t *json_of_hex(struct bytes bytes)
{
    char *digits = xcalloc(2 * bytes.size + 1, 1);
    hex_print(bytes, HEX_LOWER, digits);
    json_t *string = allocated(json_string(digits));
    free(digits);
    return string;
}

struct bytes json_hex_at(const json_t *object, const char *key, struct arena *arena)
{
    struct bytes digits = bytes_of(json_text_at(object, key));
    char *bytes = arena_alloc(arena, digits.size / 2 + 1);
    struct error ignored;
    return (struct bytes){ bytes, hex_parse(digits, bytes, &ignored) ? digits.size / 2 : 0 };
}

static const struct {
    const char *name;
    size_t offset;
} flags[] = {
    { "merges", offsetof(struct layout, merges) },
    { "lines", offsetof(struct layout, has_lines) },
    { "positional", offsetof(struct layout, is_positional) },
    { "folders", offsetof(struct layout, has_folders) },
    { "serial", offsetof(struct layout, is_serial) },
    { "replaces", offsetof(struct layout, replaces) },
    { "first", offsetof(struct layout, is_first) },
};

void layout_encode(const struct layout *layout, struct buffer *out)
{
    json_t *json = allocated(json_pack("{s:o, s:o, s:s, s:s, s:i, s:I}", "header", json_of_hex(layout->header), "shape",
                                       json_of_text(layout->shape), "extension", layout->extension, "compression",
                                       compression_names[layout->compression], "parts", (int)layout->parts, "began_at",
                                       (json_int_t)layout->began_at));
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (*((const bool *)layout + flags[i].offset))
            json_object_set_new(json, flags[i].name, json_true());
    if (layout->table)
        json_object_set_new(json, "table", json_string(layout->table));
    json_append(json, out);
    json_decref(json);
}

bool layout_decode(struct bytes text, struct arena *arena, struct layout *layout, struct error *err)
{
    json_t *json = json_loadb(text.data, text.size, 0, NULL);
    *layout = (struct layout){
        .header = json_hex_at(json, "header", arena),
        .shape = arena_copy(arena, bytes_of(json_text_at(json, "shape"))),
        .extension = arena_copy(arena, bytes_of(json_text_at(json, "extension"))),
        .parts = (uint32_t)json_integer_at(json, "parts"),
        .began_at = json_integer_at(json, "began_at"),
    };
    if (json_object_get(json, "table"))
        layout->table = arena_copy(arena, bytes_of(json_text_at(json, "table")));
    for (int i = 0; compression_names[i]; i++)
        if (strcmp(compression_names[i], json_text_at(json, "compression")) == 0)
            layout->compression = i;
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        *((bool *)layout + flags[i].offset) = json_is_true(json_object_get(json, flags[i].name));
    json_decref(json);
    return layout->parts || error_set(err, "the rows that wait to be published do not start with a layout");
}

int64_t layout_fingerprint(const struct layout *layout)
{
    struct layout lasting = *layout;
    lasting.replaces = lasting.is_first = false;
    lasting.began_at = 0;
    struct buffer text = { 0 };
    layout_encode(&lasting, &text);
    uint64_t hash = XXH3_64bits(text.data, text.size);
    buffer_free(&text);
    return (int64_t)(hash >> 1U);
}
