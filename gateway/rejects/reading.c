#include "gateway/rejects/reading.h"

#include <stdio.h>

static const struct {
    const char *name;
    size_t offset;
} switches[] = {
    { "punctuations", offsetof(struct format_options, punctuations) },
    { "delay_field", offsetof(struct format_options, delay_field) },
    { "unquoted_strings", offsetof(struct format_options, unquoted_strings) },
};

static const char *const text_members[] = { "format", "separator", "decimal_mark", "eol_marker", "header" };

static void print_text(const char *name, struct bytes text, struct buffer *out)
{
    json_t *value = text.size ? json_stringn(text.data, text.size) : NULL;
    if (!value)
        return;
    buffer_printf(out, ",\"%s\":", name);
    json_append(value, out);
    json_decref(value);
}

void reading_print(const struct decoder *decoder, const struct fault *fault, struct buffer *out)
{
    const struct format_options *options = &decoder->options;
    print_text("format", bytes_of(decoder->format->name), out);
    print_text("separator", (struct bytes){ &options->separator, options->separator != 0 }, out);
    print_text("decimal_mark", (struct bytes){ &options->decimal_mark, options->decimal_mark != 0 }, out);
    print_text("eol_marker", bytes_of(options->eol_marker), out);
    print_text("header", decoder->header, out);
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (*((const bool *)options + switches[i].offset))
            buffer_printf(out, ",\"%s\":true", switches[i].name);
    if (fault->raw_is_inexact)
        buffer_append_text(out, ",\"inexact\":true");
}

json_t *reading_of(const json_t *members)
{
    json_t *reading = allocated(json_object());
    for (size_t i = 0; i < COUNT_OF(text_members); i++)
        json_object_set(reading, text_members[i], json_object_get(members, text_members[i]));
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        json_object_set(reading, switches[i].name, json_object_get(members, switches[i].name));
    return reading;
}

static bool read_header(struct decoder *decoder, struct bytes header, struct error *err)
{
    struct arena arena = { 0 };
    struct row row;
    bool ok = true;
    while (ok && decoder->awaits_header && header.size)
        if ((ok = decode_row(decoder, header, INPUT_ENDS, &arena, &row, err) == DECODE_ROW))
            header = bytes_after(header, row.raw.size);
    arena_free(&arena);
    return ok && (!decoder->awaits_header || error_set(err, "its \"header\" does not name the schema's columns"));
}

struct decoder *reading_new_decoder(const json_t *reading, struct schema *schema, size_t max_tuple_size,
                                    struct error *err)
{
    const struct format *format = format_find(json_text_at(reading, "format"));
    if (!format) {
        error_set(err, "its \"format\" names none that wavegate reads");
        return NULL;
    }
    struct bytes header = bytes_of(json_text_at(reading, "header"));
    struct format_options options = { .no_header = !header.size,
                                      .separator = *json_text_at(reading, "separator"),
                                      .decimal_mark = *json_text_at(reading, "decimal_mark"),
                                      .max_tuple_size = max_tuple_size };
    snprintf(options.eol_marker, sizeof options.eol_marker, "%s", json_text_at(reading, "eol_marker"));
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        *((bool *)&options + switches[i].offset) = json_is_true(json_object_get(reading, switches[i].name));
    struct decoder *decoder = decoder_new(format, schema, &options, err);
    if (!decoder || read_header(decoder, header, err))
        return decoder;
    decoder_release(decoder);
    return NULL;
}
