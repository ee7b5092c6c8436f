#include "codec/json/value_text.h"

#include "codec/json/reader.h"
#include "codec/json/scalars.h"
#include "codec/json/writer.h"

bool value_to_json(const struct type *type, const struct value *value, struct buffer *out, struct error *err)
{
    size_t before = out->size;
    if (json_write_value(type, value, out, err))
        return true;
    out->size = before;
    return false;
}

bool value_to_text(const struct type *type, const struct value *value, struct buffer *out, struct error *err)
{
    if (type_is_string(type) || type->kind == TYPE_XML) {
        buffer_append(out, value->data, value->size);
        return true;
    }
    size_t before = out->size;
    if (!value_to_json(type, value, out, err))
        return false;
    char *text = out->data + before;
    if (*text == '"') { /* only strings have escapes */
        out->size -= 2;
        memmove(text, text + 1, out->size - before);
    }
    return true;
}

bool value_from_text(const struct type *type, struct bytes text, struct arena *arena, struct value *out,
                     struct error *err)
{
    if (!type_is_composite(type) && !type_is_complex(type))
        return scalar_from_text(type, text, arena, out, err);
    const struct json_plan *plan = json_plan_new(type, arena, err);
    return plan && json_read(plan, text, NULL, arena, out, err);
}
