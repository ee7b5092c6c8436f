#include "codec/avro/plan.h"

#include <sys/param.h>

#include "codec/avro/scalars.h"

/* A few lines of schema can name a type of any size, by using each named type twice in the next. */
enum { MAX_WEIGHT = 4 * MIB };

/* In the order of enum avro_kind. */
static const char *const avro_kind_names[] = { "null",   "boolean", "int",  "long",  "float", "double", "bytes",
                                               "string", "fixed",   "enum", "array", "map",   "record", "union" };

struct parser {
    struct arena *arena;
    json_t *positions;   /* in `named`, by full name */
    struct buffer named; /* of pointers to nodes. One that is still being defined has no weight */
    struct error *err;
};

static const struct avro_node *parse(struct parser *parser, const json_t *json, const char *space);

static struct avro_node *new_node(struct parser *parser, enum avro_kind kind)
{
    struct avro_node *node = arena_alloc(parser->arena, sizeof *node);
    *node = (struct avro_node){ kind, .name = avro_kind_names[kind] };
    return node;
}

static void make_items(struct parser *parser, struct avro_node *node, size_t count)
{
    node->count = (uint32_t)count;
    node->items = (const struct avro_node **)arena_calloc(parser->arena, count + 1, sizeof *node->items);
}

static const char *copy(struct parser *parser, const char *text)
{
    return arena_copy(parser->arena, bytes_of(text));
}

static const struct avro_node *finish(struct parser *parser, struct avro_node *node)
{
    node->weight = 1 + (node->type.xml_schema ? strlen(node->type.xml_schema) : 0);
    for (uint32_t i = 0; i < node->type.count; i++)
        node->weight += strlen(node->type.names ? node->type.names[i] : node->type.fields[i].name);
    for (uint32_t i = 0; i < node->count; i++) {
        node->weight += node->items[i]->weight;
        node->depth = MAX(node->depth, node->items[i]->depth);
    }
    node->depth += type_is_composite(&node->type) && node->meaning != AVRO_AS_OPTIONAL;
    if (node->depth > TYPE_MAX_DEPTH)
        error_set(parser->err, "the types are nested deeper than %d levels", TYPE_MAX_DEPTH);
    else if (node->weight > MAX_WEIGHT)
        error_set(parser->err, "with its named types written out, the schema is larger than %zuMiB", MAX_WEIGHT / MIB);
    else
        return node;
    return NULL;
}

static const struct avro_node *new_scalar(struct parser *parser, enum avro_kind kind, const json_t *attributes)
{
    struct avro_node *node = new_node(parser, kind);
    avro_plan_scalar(node, attributes, parser->arena);
    return finish(parser, node);
}

static const json_t *find_named(struct parser *parser, const char *name, const char *space)
{
    char *qualified = xformat("%s.%s", space, name);
    const json_t *position = strchr(name, '.') ? NULL : json_object_get(parser->positions, qualified);
    free(qualified);
    return position ? position : json_object_get(parser->positions, name);
}

static const struct avro_node *parse_name(struct parser *parser, const char *name, const json_t *attributes,
                                          const char *space)
{
    for (enum avro_kind kind = AVRO_NULL; kind <= AVRO_STRING; kind++)
        if (strcmp(name, avro_kind_names[kind]) == 0)
            return new_scalar(parser, kind, attributes);
    const json_t *position = find_named(parser, name, space);
    const struct avro_node *const *named = (const struct avro_node *const *)(void *)parser->named.data;
    if (!position)
        error_set(parser->err, "the type \"%s\" is not defined", name);
    else if (!named[json_integer_value(position)]->weight)
        error_set(parser->err, "the type %s is recursive, which no tuple type can be", name);
    else
        return named[json_integer_value(position)];
    return NULL;
}

/* Sets `*space` to the type's own namespace. */
static bool define(struct parser *parser, struct avro_node *node, const json_t *json, const char **space)
{
    const char *name = avro_text_at(json, "name"), *dot = strrchr(name, '.');
    if (dot)
        *space = arena_copy(parser->arena, (struct bytes){ name, (size_t)(dot - name) });
    else if (json_object_get(json, "namespace"))
        *space = avro_text_at(json, "namespace");
    node->name = copy(parser, dot ? dot + 1 : name);
    if (!*node->name || strlen(*space) > 64 * KIB)
        return error_set(parser->err, "expected a \"name\" for the %s, in a namespace of at most 64KiB",
                         avro_kind_names[node->kind]);
    char *full_name = xformat("%s%s%s", *space, **space ? "." : "", node->name);
    json_object_set_new(parser->positions, full_name, json_integer((json_int_t)(parser->named.size / sizeof node)));
    free(full_name);
    buffer_append(&parser->named, (void *)&node, sizeof node);
    return true;
}

static bool parse_fixed(struct parser *parser, struct avro_node *node, const json_t *json)
{
    int32_t size = avro_count_at(json, "size");
    if (size < 0)
        return error_set(parser->err, "expected a \"size\" for the fixed %s", node->name);
    node->size = (uint32_t)size;
    avro_plan_scalar(node, json, parser->arena);
    return true;
}

static bool parse_enum(struct parser *parser, struct avro_node *node, const json_t *json)
{
    const json_t *symbols = json_object_get(json, "symbols");
    size_t count = json_array_size(symbols);
    const char **names = (const char **)arena_calloc(parser->arena, count + 1, sizeof *names);
    size_t found = 0;
    for (; json_is_string(json_array_get(symbols, found)); found++)
        names[found] = copy(parser, json_string_value(json_array_get(symbols, found)));
    if (!count || found < count)
        return error_set(parser->err, "expected a list of names as the \"symbols\" of %s", node->name);
    node->meaning = AVRO_AS_INTEGER;
    node->greatest = (int64_t)count - 1;
    node->type = (struct type){ TYPE_ENUM, .names = names, .count = (uint32_t)count };
    const struct type *exact = avro_annotated_type(json, AVRO_EXACT_TYPE, parser->arena);
    if (exact && exact->kind == TYPE_ENUM && exact->count == count)
        node->type = *exact;
    return true;
}

static void notice_complex(struct parser *parser, struct avro_node *node, const json_t *json)
{
    const struct type *exact = avro_annotated_type(json, AVRO_EXACT_TYPE, parser->arena);
    if (exact && type_is_complex(exact) && node->count == 2 &&
        type_equal(&node->items[0]->type, type_of_item(exact, 0)) &&
        type_equal(&node->items[1]->type, type_of_item(exact, 1)))
        node->type = *exact;
}

static bool parse_record(struct parser *parser, struct avro_node *node, const json_t *json, const char *space)
{
    const json_t *list = json_object_get(json, "fields");
    if (!json_is_array(list))
        return error_set(parser->err, "expected a list as the \"fields\" of %s", node->name);
    make_items(parser, node, json_array_size(list));
    struct field *fields = arena_calloc(parser->arena, node->count + 1, sizeof *fields);
    node->is_hollow = true;
    for (uint32_t i = 0; i < node->count; i++) {
        const json_t *field = json_array_get(list, i);
        const char *name = avro_text_at(field, *avro_text_at(field, AVRO_EXACT_NAME) ? AVRO_EXACT_NAME : "name");
        if (!*name)
            return error_set(parser->err, "field %u of %s has no \"name\"", i + 1, node->name);
        if (!(node->items[i] = parse(parser, json_object_get(field, "type"), space)))
            return error_in_column(parser->err, name);
        fields[i] = (struct field){ copy(parser, name), &node->items[i]->type };
        node->is_hollow &= node->items[i]->is_hollow;
    }
    node->meaning = node->count ? AVRO_AS_FIELDS : AVRO_AS_PRESENCE;
    node->type = (struct type){ node->count ? TYPE_TUPLE : TYPE_BOOLEAN, .fields = fields, .count = node->count };
    notice_complex(parser, node, json);
    return true;
}

static const struct avro_node *parse_named(struct parser *parser, enum avro_kind kind, const json_t *json,
                                           const char *space)
{
    struct avro_node *node = new_node(parser, kind);
    if (!define(parser, node, json, &space))
        return NULL;
    bool ok = kind == AVRO_FIXED  ? parse_fixed(parser, node, json)
              : kind == AVRO_ENUM ? parse_enum(parser, node, json)
                                  : parse_record(parser, node, json, space);
    return ok ? finish(parser, node) : NULL;
}

static const struct avro_node *new_key(struct parser *parser, const json_t *json)
{
    struct avro_node *key = new_node(parser, AVRO_STRING);
    avro_plan_scalar(key, NULL, parser->arena);
    const struct type *exact = avro_annotated_type(json, AVRO_EXACT_KEY, parser->arena);
    if (exact && type_is_string(exact))
        key->type = *exact;
    return finish(parser, key);
}

/* An array of records of a key and a value has the very bytes of a map with such keys. */
static const struct avro_node *parse_collection(struct parser *parser, enum avro_kind kind, const json_t *json,
                                                const char *space)
{
    const struct avro_node *member = parse(parser, json_object_get(json, kind == AVRO_MAP ? "values" : "items"), space);
    if (!member)
        return NULL;
    const char *exact = avro_text_at(json, AVRO_EXACT_TYPE);
    bool has_entries =
        kind == AVRO_ARRAY && strcmp(exact, "map") == 0 && member->kind == AVRO_RECORD && member->count == 2;
    struct avro_node *node = new_node(parser, kind);
    node->meaning = AVRO_AS_COLLECTION;
    if (kind == AVRO_MAP || has_entries) {
        make_items(parser, node, 2);
        node->items[0] = has_entries ? member->items[0] : new_key(parser, json);
        node->items[1] = has_entries ? member->items[1] : member;
        node->type = (struct type){ TYPE_MAP, .key = &node->items[0]->type, .element = &node->items[1]->type };
    } else {
        make_items(parser, node, 1);
        node->items[0] = member;
        node->type = (struct type){ strcmp(exact, "set") == 0 ? TYPE_SET : TYPE_LIST, .element = &member->type };
    }
    node->type.bound = (uint32_t)MAX(avro_count_at(json, AVRO_EXACT_BOUND), 0);
    return finish(parser, node);
}

/* Each attribute has its branch's name, with the branch's number if an earlier one has that name too. */
static void plan_choice(struct parser *parser, struct avro_node *node)
{
    struct field *fields = arena_calloc(parser->arena, node->count, sizeof *fields);
    json_t *taken = allocated(json_object());
    node->meaning = AVRO_AS_CHOICE;
    node->type = (struct type){ TYPE_TUPLE, .fields = fields };
    for (uint32_t i = 0; i < node->count; i++) {
        if (i == node->null_branch)
            continue;
        struct type *type = arena_alloc(parser->arena, sizeof *type);
        *type = node->items[i]->type;
        type->optional = true;
        const char *name = node->items[i]->name;
        if (json_object_get(taken, name))
            name = arena_format(parser->arena, "%s_%u", name, i);
        json_object_set_new(taken, name, json_true());
        fields[node->type.count++] = (struct field){ name, type };
    }
    json_decref(taken);
}

static bool parse_branches(struct parser *parser, struct avro_node *node, const json_t *json, const char *space)
{
    make_items(parser, node, json_array_size(json));
    node->null_branch = node->count;
    for (uint32_t i = 0; i < node->count; i++) {
        if (!(node->items[i] = parse(parser, json_array_get(json, i), space)))
            return false;
        if (node->items[i]->kind == AVRO_UNION || (node->items[i]->kind == AVRO_NULL && node->null_branch < i))
            return error_set(parser->err, "a union cannot hold another union, nor null twice");
        if (node->items[i]->kind == AVRO_NULL)
            node->null_branch = i;
    }
    return node->count || error_set(parser->err, "a union has no branches");
}

static const struct avro_node *parse_union(struct parser *parser, const json_t *json, const char *space)
{
    struct avro_node *node = new_node(parser, AVRO_UNION);
    if (!parse_branches(parser, node, json, space))
        return NULL;
    bool has_null = node->null_branch < node->count;
    if (node->count - has_null > 1) {
        plan_choice(parser, node);
    } else {
        node->meaning = AVRO_AS_OPTIONAL;
        node->type = node->items[node->null_branch == 0 ? node->count - 1 : 0]->type;
    }
    node->type.optional = has_null;
    return finish(parser, node);
}

static const struct avro_node *parse(struct parser *parser, const json_t *json, const char *space)
{
    if (json_is_array(json))
        return parse_union(parser, json, space);
    if (json_is_string(json))
        return parse_name(parser, json_string_value(json), NULL, space);
    if (!json_object_get(json, "type")) {
        error_set(parser->err, "expected a type's name, a list of types, or an object with a \"type\"");
        return NULL;
    }
    const char *word = avro_text_at(json, "type");
    if (!*word)
        return parse(parser, json_object_get(json, "type"), space);
    for (enum avro_kind kind = AVRO_FIXED; kind <= AVRO_RECORD; kind++)
        if (strcmp(word, avro_kind_names[kind]) == 0)
            return kind == AVRO_ARRAY || kind == AVRO_MAP ? parse_collection(parser, kind, json, space)
                                                          : parse_named(parser, kind, json, space);
    return parse_name(parser, word, json, space);
}

static const struct avro_node *as_only_column(struct parser *parser, const struct avro_node *column)
{
    struct avro_node *node = new_node(parser, AVRO_RECORD);
    struct field *field = arena_alloc(parser->arena, sizeof *field);
    *field = (struct field){ "value", &column->type };
    make_items(parser, node, 1);
    node->items[0] = column;
    node->meaning = AVRO_AS_FIELDS;
    node->is_hollow = column->is_hollow;
    node->type = (struct type){ TYPE_TUPLE, .fields = field, .count = 1 };
    return finish(parser, node);
}

static bool parse_document(struct parser *parser, const json_t *json, struct avro_plan *plan)
{
    const json_t *references = json_object_get(json, AVRO_REFERENCES);
    for (size_t i = 0; i < json_array_size(references); i++)
        if (!parse(parser, json_array_get(references, i), ""))
            return false;
    const struct avro_node *top = parse(parser, json, "");
    if (!top)
        return false;
    plan->is_bare_bytes = top->kind == AVRO_BYTES && top->meaning == AVRO_AS_BLOB;
    plan->root = top->kind == AVRO_RECORD && top->type.kind == TYPE_TUPLE ? top : as_only_column(parser, top);
    if (plan->root)
        plan->schema = schema_from_fields(plan->root->type.fields, plan->root->count, parser->err);
    return plan->schema != NULL;
}

bool avro_plan_parse(struct bytes document, struct arena *arena, struct avro_plan *plan, struct error *err)
{
    *plan = (struct avro_plan){ 0 };
    json_error_t fault; /* the flags let any default value through */
    json_t *json =
        json_loadb(document.data, document.size, JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &fault);
    if (!json)
        return error_set(err, "the Avro schema is not JSON: %s", fault.text);
    struct parser parser = { arena, allocated(json_object()), .err = err };
    bool ok = parse_document(&parser, json, plan);
    json_decref(parser.positions);
    buffer_free(&parser.named);
    json_decref(json);
    return ok || error_wrap(err, "the Avro schema%s%s", err->column[0] ? ", field " : "", err->column);
}
