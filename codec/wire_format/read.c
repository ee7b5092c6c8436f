/* expat turns the offer into a tree of elements, and that is read into a type. */
#include <expat.h>

#include "codec/wire_format/xml.h"

/* A level of a type takes up to three of XML: an optional, a map, and its key or value. */
enum { DEEPEST_ELEMENT = 3 * TYPE_MAX_DEPTH + 4, NAMESPACE_END = ' ' };

struct element {
    const char *name;        /* without its namespace */
    const char **attributes; /* name, value... NULL */
    struct element *parent, *first_child, *last_child, *next;
    uint32_t child_count;
};

struct document {
    XML_Parser parser;
    struct element top; /* the root's parent */
    struct element *open;
    unsigned depth;
    const char *refusal;
    struct arena arena;
    struct error *err;
};

static void refuse(struct document *document, const char *reason)
{
    document->refusal = reason;
    XML_StopParser(document->parser, XML_FALSE);
}

static const char **copy_attributes(const char **attributes, struct arena *arena)
{
    size_t count = 0;
    while (attributes[count])
        count++;
    const char **copy = (const char **)arena_calloc(arena, count + 1, sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = arena_copy(arena, bytes_of(attributes[i]));
    return copy;
}

static void on_start(void *context, const char *name, const char **attributes)
{
    struct document *document = context;
    struct element *parent = document->open;
    struct element *element = arena_calloc(&document->arena, 1, sizeof *element);
    const char *separator = strrchr(name, NAMESPACE_END);
    element->name = arena_copy(&document->arena, bytes_of(separator ? separator + 1 : name));
    element->attributes = copy_attributes(attributes, &document->arena);
    element->parent = parent;
    *(parent->last_child ? &parent->last_child->next : &parent->first_child) = element;
    parent->last_child = element;
    parent->child_count++;
    document->open = element;
    if (++document->depth > DEEPEST_ELEMENT)
        refuse(document, "the schema is nested too deeply");
}

static void on_end(void *context, const char *name)
{
    struct document *document = context;
    document->open = document->open->parent;
    document->depth--;
}

static void on_doctype(void *context, const char *name, const char *system_id, const char *public_id, int has_subset)
{
    refuse(context, "a DOCTYPE is not allowed");
}

static bool parse_xml(struct document *document, struct bytes text)
{
    XML_Parser parser = document->parser = allocated(XML_ParserCreateNS(NULL, NAMESPACE_END));
    document->open = &document->top;
    XML_SetUserData(parser, document);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetStartDoctypeDeclHandler(parser, on_doctype);
    bool parsed = XML_Parse(parser, text.data, (int)text.size, XML_TRUE) == XML_STATUS_OK;
    if (!parsed)
        error_set(document->err, "line %lu of its XML: %s", XML_GetCurrentLineNumber(parser),
                  document->refusal ? document->refusal : XML_ErrorString(XML_GetErrorCode(parser)));
    XML_ParserFree(parser);
    return parsed;
}

static bool is_named(const struct element *element, const char *name)
{
    return strcmp(element->name, name) == 0;
}

static const char *attribute(const struct element *element, const char *name)
{
    for (const char **pair = element->attributes; *pair; pair += 2)
        if (strcmp(pair[0], name) == 0)
            return pair[1];
    return NULL;
}

static const struct element *child(const struct element *parent, const char *name)
{
    const struct element *element = parent->first_child;
    while (element && !is_named(element, name))
        element = element->next;
    return element;
}

static bool read_type(struct document *document, const struct element *element, struct type *type);

/* The type that `element` gives in an attribute, or else as the only child of itself or of its child `holder_name`. */
static const struct type *read_held_type(struct document *document, const struct element *element,
                                         const char *attribute_name, const char *holder_name)
{
    const char *text = attribute(element, attribute_name);
    if (text)
        return type_parse(bytes_of(text), &document->arena, document->err);
    const struct element *holder = holder_name ? child(element, holder_name) : element;
    if ((holder_name && !holder) || holder->child_count != 1) {
        error_set(document->err, "<%s> has no %s", element->name, attribute_name);
        return NULL;
    }
    struct type *type = arena_calloc(&document->arena, 1, sizeof *type);
    return read_type(document, holder->first_child, type) ? type : NULL;
}

static bool read_fields(struct document *document, const struct element *parent, struct type *tuple)
{
    struct field *field = arena_calloc(&document->arena, parent->child_count, sizeof *field);
    *tuple = (struct type){ .kind = TYPE_TUPLE, .count = parent->child_count, .fields = field };
    if (!tuple->count)
        return error_set(document->err, "<%s> has no attributes", parent->name);
    for (const struct element *element = parent->first_child; element; element = element->next, field++) {
        field->name = attribute(element, "name");
        if (!is_named(element, "attr") || !field->name)
            return error_set(document->err, "expected <attr> with a name, found <%s>", element->name);
        field->type = read_held_type(document, element, "type", NULL);
        if (!field->type)
            return error_in_column(document->err, field->name);
    }
    return true;
}

static bool read_optional(struct document *document, const struct element *element, struct type *type)
{
    const struct type *present = read_held_type(document, element, "type", NULL);
    if (!present)
        return false;
    *type = *present;
    type->optional = true;
    return !present->optional || error_set(document->err, "an optional cannot hold another optional");
}

static bool read_bound(struct document *document, const struct element *element, struct type *type)
{
    const char *text = attribute(element, "bound");
    if (!text)
        return true;
    char *end = NULL;
    long long bound = strtoll(text, &end, 10);
    if (*end || bound < 1 || bound > TYPE_MAX_BOUND)
        return error_set(document->err, "expected a bound from 1 to %d, found '%.40s'", TYPE_MAX_BOUND, text);
    type->bound = (uint32_t)bound;
    return true;
}

static bool read_type(struct document *document, const struct element *element, struct type *type)
{
    if (is_named(element, "tuple"))
        return read_fields(document, element, type);
    if (is_named(element, "optional"))
        return read_optional(document, element, type);
    if (!read_bound(document, element, type))
        return false;
    if (is_named(element, "map")) {
        type->kind = TYPE_MAP;
        type->key = read_held_type(document, element, "keyType", "key");
        type->element = type->key ? read_held_type(document, element, "valueType", "value") : NULL;
        return type->element != NULL;
    }
    if (!is_named(element, "list") && !is_named(element, "set"))
        return error_set(document->err, "expected a type, found <%s>", element->name);
    type->kind = is_named(element, "list") ? TYPE_LIST : TYPE_SET;
    type->element = read_held_type(document, element, "elementType", NULL);
    return type->element != NULL;
}

static bool copy_setting(const char *name, const char *text, char *out, size_t capacity, struct error *err)
{
    if (text && strlen(text) >= capacity)
        return error_set(err, "its %s '%.80s' is not one that Streams has", name, text);
    stpcpy(out, text ? text : "");
    return true;
}

static bool is_true(const char *text)
{
    return text && (strcmp(text, "true") == 0 || strcmp(text, "1") == 0);
}

static bool read_settings(const struct element *root, struct wire_format *offer, struct error *err)
{
    static const char prefix[] = "streams_";
    const char *format = attribute(root, "format");
    if (!format || !has_prefix(format, prefix))
        return error_set(err, "expected a format such as streams_bin, found '%.80s'", format ? format : "");
    offer->punctuations = is_true(attribute(root, "includesPunctuations"));
    offer->delay_field = is_true(attribute(root, "hasDelay"));
    return copy_setting("format", format + strlen(prefix), offer->format, sizeof offer->format, err) &&
           copy_setting("compression", attribute(root, "compression"), offer->compression, sizeof offer->compression,
                        err) &&
           copy_setting("encoding", attribute(root, "encoding"), offer->encoding, sizeof offer->encoding, err);
}

static bool read_root(struct document *document, const struct element *root, struct wire_format *offer)
{
    const struct element *schema = child(root, "schema");
    if (!is_named(root, "wireformat") || !schema)
        return error_set(document->err, "expected <wireformat> with a <schema> in it");
    struct type tuple;
    if (!read_settings(root, offer, document->err) || !read_fields(document, schema, &tuple))
        return false;
    offer->schema = schema_from_fields(tuple.fields, tuple.count, document->err);
    return offer->schema != NULL;
}

bool wire_format_read_xml(struct bytes document, struct wire_format *offer, struct error *err)
{
    struct document tree = { .err = err };
    bool understood = parse_xml(&tree, document) && read_root(&tree, tree.top.first_child, offer);
    arena_free(&tree.arena);
    return understood;
}
