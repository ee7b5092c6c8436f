#include "gateway/core/json.h"

int64_t json_integer_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

double json_number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

const char *json_text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

json_t *json_of_text(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    char *ascii = xstrdup(text);
    for (char *byte = ascii; *byte; byte++)
        if (*byte & 0x80)
            *byte = '?';
    string = allocated(json_string(ascii));
    free(ascii);
    return string;
}

static int append_part(const char *part, size_t size, void *out)
{
    buffer_append(out, part, size);
    return 0;
}

void json_append(const json_t *json, struct buffer *out)
{
    json_dump_callback(json, append_part, out, JSON_COMPACT | JSON_ENCODE_ANY);
}
