#include "codec/wire_format/xml.h"

static const char opening[] = "<?xml version=\"1.0\"?>\n"
                              "   <wireformat"
                              "    xmlns=\"http://www.ibm.com/xmlns/prod/streams/spl/wireFormatType\""
                              "    xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\""
                              "    xmlns:tt=\"http://www.ibm.com/xmlns/prod/streams/spl/tupleType\""
                              "    xsi:schemaLocation=\"http://www.ibm.com/xmlns/prod/streams/spl/wireFormatType"
                              "     http://www.ibm.com/xmlns/prod/streams/endpoint/wireFormatModel.xsd\""
                              "   ";

static void write_type(const struct type *type, int depth, struct buffer *out);

static void write_attribute(const char *name, const char *value, struct buffer *out)
{
    static const char *const escapes[] = { ['"'] = "&quot;", ['&'] = "&amp;",  ['<'] = "&lt;",  ['>'] = "&gt;",
                                           ['\t'] = "&#9;",  ['\n'] = "&#10;", ['\r'] = "&#13;" };
    buffer_printf(out, " %s=\"", name);
    for (const unsigned char *c = (const unsigned char *)value; *c; c++) {
        if (*c < COUNT_OF(escapes) && escapes[*c])
            buffer_append_text(out, escapes[*c]);
        else
            buffer_append_byte(out, (char)*c);
    }
    buffer_append_byte(out, '"');
}

/* Returns whether the type is scalar, and so is now written. */
static bool write_if_scalar(const char *attribute, const struct type *type, struct buffer *out)
{
    if (!wire_format_is_scalar(type))
        return false;
    struct buffer text = { 0 };
    type_print(type, &text);
    write_attribute(attribute, buffer_text(&text), out);
    buffer_free(&text);
    return true;
}

static void start_tag(const char *element, int depth, struct buffer *out)
{
    buffer_printf(out, "%*s<tt:%s", 2 * depth, "", element);
}

static void end_tag(const char *element, int depth, struct buffer *out)
{
    buffer_printf(out, "%*s</tt:%s>\n", 2 * depth, "", element);
}

static void finish_with_child(const char *element, const struct type *child, int depth, struct buffer *out)
{
    buffer_append_text(out, ">\n");
    write_type(child, depth + 1, out);
    end_tag(element, depth, out);
}

/* Finishes an element that holds one type. */
static void finish_with(const char *element, const char *attribute, const struct type *held, int depth,
                        struct buffer *out)
{
    if (write_if_scalar(attribute, held, out))
        buffer_append_text(out, " />\n");
    else
        finish_with_child(element, held, depth, out);
}

static void write_fields(const struct type *tuple, int depth, struct buffer *out)
{
    for (uint32_t i = 0; i < tuple->count; i++) {
        start_tag("attr", depth, out);
        write_attribute("name", tuple->fields[i].name, out);
        finish_with("attr", "type", tuple->fields[i].type, depth, out);
    }
}

static void write_map_side(const char *element, const struct type *type, int depth, struct buffer *out)
{
    if (wire_format_is_scalar(type))
        return;
    start_tag(element, depth, out);
    finish_with_child(element, type, depth, out);
}

static void finish_map(const struct type *map, int depth, struct buffer *out)
{
    bool scalar_key = write_if_scalar("keyType", map->key, out);
    bool scalar_value = write_if_scalar("valueType", map->element, out);
    if (scalar_key && scalar_value) {
        buffer_append_text(out, " />\n");
        return;
    }
    buffer_append_text(out, ">\n");
    write_map_side("key", map->key, depth + 1, out);
    write_map_side("value", map->element, depth + 1, out);
    end_tag("map", depth, out);
}

static void write_type(const struct type *type, int depth, struct buffer *out)
{
    const char *element = type->optional ? "optional" : type_kind_name(type->kind);
    start_tag(element, depth, out);
    if (type->optional) {
        struct type present = *type;
        present.optional = false;
        finish_with(element, "type", &present, depth, out);
        return;
    }
    if (type->bound)
        buffer_printf(out, " bound=\"%u\"", type->bound);
    if (type->kind == TYPE_MAP) {
        finish_map(type, depth, out);
    } else if (type->kind == TYPE_TUPLE) {
        buffer_append_text(out, ">\n");
        write_fields(type, depth + 1, out);
        end_tag(element, depth, out);
    } else {
        finish_with(element, "elementType", type->element, depth, out);
    }
}

void wire_format_write_xml(const struct wire_format *offer, struct buffer *out)
{
    char *format = xformat("streams_%s", offer->format);
    buffer_append_text(out, opening);
    write_attribute("format", format, out);
    free(format);
    if (offer->compression[0])
        write_attribute("compression", offer->compression, out);
    if (offer->encoding[0])
        write_attribute("encoding", offer->encoding, out);
    if (offer->punctuations && strcmp(offer->format, "bin") == 0)
        write_attribute("includesPunctuations", "true", out);
    if (offer->delay_field)
        write_attribute("hasDelay", "true", out);
    buffer_append_text(out, ">\n    <schema>\n");
    write_fields(offer->schema->tuple, 1, out);
    buffer_append_text(out, "</schema>\n</wireformat>\n");
}
