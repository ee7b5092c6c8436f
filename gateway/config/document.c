#include "gateway/config/document.h"

#include <jansson.h>
#include <stdio.h>
#include <yaml.h>

enum { MAX_FILE_MIB = 4, MAX_DEPTH = 32 };

struct reader {
    const char *path;
    struct bytes input;
    yaml_parser_t parser;
    yaml_event_t event; /* the one being read */
    json_t *anchors;    /* from a name to its index in `anchored` */
    struct buffer anchored;
    struct arena *arena;
    struct error *err;
};

/* A list or mapping while it is read. */
struct collection {
    struct buffer entries;
    json_t *key_lines;
    size_t expanded_size;
};

static const struct node *read_node(struct reader *reader, int depth);

static unsigned current_line(const struct reader *reader)
{
    return (unsigned)reader->event.start_mark.line + 1;
}

static bool refuse(const struct reader *reader, unsigned line, const char *problem)
{
    return error_set(reader->err, "%s:%u: %s", reader->path, line, problem);
}

/* libyaml locates a bad byte by its offset alone. */
static unsigned problem_line(const struct reader *reader)
{
    if (reader->parser.error != YAML_READER_ERROR)
        return (unsigned)reader->parser.problem_mark.line + 1;
    unsigned line = 1;
    for (size_t i = 0; i < reader->parser.problem_offset && i < reader->input.size; i++)
        line += reader->input.data[i] == '\n';
    return line;
}

/* The first line of `text`, which moves past it. */
static struct bytes take_line(struct bytes *text)
{
    const char *end = memchr(text->data, '\n', text->size);
    struct bytes line = { text->data, end ? (size_t)(end - text->data) + 1 : text->size };
    *text = bytes_after(*text, line.size);
    return line;
}

static bool contains(struct bytes line, const char *text)
{
    return memmem(line.data, line.size, text, strlen(text));
}

/* Slips that editors and copying from web pages make, and that libyaml's words do not explain. */
static const char *usual_slip(struct bytes line)
{
    size_t indent = 0;
    while (indent < line.size && line.data[indent] == ' ')
        indent++;
    if (indent < line.size && line.data[indent] == '\t')
        return "a tab; indent with spaces";
    if (contains(line, "\xc2\xa0"))
        return "a no-break space; type an ordinary one";
    return contains(line, "```") ? "a Markdown fence; remove it" : NULL;
}

static bool report_syntax_error(const struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    unsigned problem = problem_line(reader);
    if (parser->error == YAML_READER_ERROR)
        error_set(reader->err, "%s; save the file as UTF-8", parser->problem);
    else if (parser->context)
        error_set(reader->err, "%s %s from line %zu", parser->problem, parser->context, parser->context_mark.line + 1);
    else
        error_set(reader->err, "%s", parser->problem);

    /* libyaml may notice a slip only on the next line. */
    struct bytes rest = reader->input;
    for (unsigned number = 1; number <= problem; number++) {
        const char *slip = usual_slip(take_line(&rest));
        if (slip && number + 1 >= problem)
            error_set(reader->err, "%s; line %u has %s", reader->err->text, number, slip);
    }
    return error_wrap(reader->err, "%s:%u: not valid YAML", reader->path, problem);
}

static bool advance(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    return yaml_parser_parse(&reader->parser, &reader->event) || report_syntax_error(reader);
}

static bool is_null_word(const char *text)
{
    return !*text || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0;
}

static bool read_scalar(struct reader *reader, struct node *node)
{
    struct bytes text = { (const char *)reader->event.data.scalar.value, reader->event.data.scalar.length };
    if (memchr(text.data, '\0', text.size))
        return refuse(reader, current_line(reader), "a value cannot hold a NUL character");
    node->text = arena_copy(reader->arena, text);
    node->kind = reader->event.data.scalar.plain_implicit && is_null_word(node->text) ? NODE_EMPTY : NODE_SCALAR;
    node->expanded_size = sizeof *node + text.size;
    return true;
}

static bool count_size(struct reader *reader, struct collection *collection, size_t size)
{
    collection->expanded_size += size;
    return collection->expanded_size <= MAX_EXPANDED_MIB * MIB ||
           error_set(reader->err, "%s:%u: with its aliases written out, the file is over the limit of %d MiB",
                     reader->path, current_line(reader), MAX_EXPANDED_MIB);
}

static void add_entry(struct collection *collection, const struct entry *entry)
{
    buffer_append(&collection->entries, entry, sizeof *entry);
    if (entry->key)
        json_object_set_new_nocheck(collection->key_lines, entry->key, json_integer(entry->line));
}

static bool read_key(struct reader *reader, struct collection *mapping, struct entry *entry, int depth)
{
    const struct node *key = read_node(reader, depth);
    if (!key || !count_size(reader, mapping, key->expanded_size))
        return false;
    if (!key->text)
        return refuse(reader, entry->line, "a key must be a single word; quote a value that starts with { or [");
    json_t *earlier = json_object_get(mapping->key_lines, key->text);
    if (earlier)
        return error_set(reader->err, "%s:%u: %s: already set on line %lld; keep one of the two", reader->path,
                         entry->line, key->text, json_integer_value(earlier));
    entry->key = key->text;
    return advance(reader);
}

/* The mapping's own keys win, then those of the earlier donor. */
static bool merge(struct reader *reader, struct collection *mapping, const struct entry *merge_entry)
{
    bool several = merge_entry->value->kind == NODE_LIST;
    const struct entry *donors = several ? merge_entry->value->entries : merge_entry;
    for (size_t i = 0; i < (several ? merge_entry->value->count : 1); i++) {
        const struct node *donor = donors[i].value;
        if (donor->kind != NODE_MAPPING)
            return refuse(reader, merge_entry->line, "<<: expected a mapping or a list of them, such as <<: *name");
        for (size_t j = 0; j < donor->count; j++)
            if (!json_object_get(mapping->key_lines, donor->entries[j].key))
                add_entry(mapping, &donor->entries[j]);
    }
    return true;
}

static bool read_entries(struct reader *reader, struct collection *collection, bool keyed, int depth)
{
    struct entry merge_entry = { 0 };
    while (advance(reader)) {
        if (reader->event.type == YAML_MAPPING_END_EVENT || reader->event.type == YAML_SEQUENCE_END_EVENT)
            return !merge_entry.value || merge(reader, collection, &merge_entry);
        struct entry entry = { .line = current_line(reader) };
        if (keyed && !read_key(reader, collection, &entry, depth))
            return false;
        entry.value = read_node(reader, depth);
        if (!entry.value || !count_size(reader, collection, entry.value->expanded_size))
            return false;
        if (entry.key && strcmp(entry.key, "<<") == 0) {
            json_object_set_new_nocheck(collection->key_lines, entry.key, json_integer(entry.line));
            merge_entry = entry;
        } else {
            add_entry(collection, &entry);
        }
    }
    return false;
}

static bool read_collection(struct reader *reader, struct node *node, int depth)
{
    if (depth == MAX_DEPTH)
        return error_set(reader->err, "%s:%u: nested deeper than the limit of %d levels", reader->path,
                         current_line(reader), MAX_DEPTH);
    node->kind = reader->event.type == YAML_MAPPING_START_EVENT ? NODE_MAPPING : NODE_LIST;
    struct collection collection = { .key_lines = allocated(json_object()), .expanded_size = sizeof *node };
    bool ok = read_entries(reader, &collection, node->kind == NODE_MAPPING, depth + 1);
    node->entries = (const void *)arena_copy(reader->arena, buffer_bytes(&collection.entries));
    node->count = collection.entries.size / sizeof(struct entry);
    node->expanded_size = collection.expanded_size;
    buffer_free(&collection.entries);
    json_decref(collection.key_lines);
    return ok;
}

static const struct node *read_alias(struct reader *reader)
{
    json_t *index = json_object_get(reader->anchors, (const char *)reader->event.data.alias.anchor);
    if (index)
        return ((const struct node **)(void *)reader->anchored.data)[json_integer_value(index)];
    refuse(reader, current_line(reader),
           "this alias has no finished anchor before it; quote a value that starts with *");
    return NULL;
}

/* An anchor counts only once its node is whole, so no node can hold itself. */
static void define_anchor(struct reader *reader, const char *name, const struct node *node)
{
    json_int_t index = (json_int_t)(reader->anchored.size / sizeof(struct node *));
    json_object_set_new_nocheck(reader->anchors, name, json_integer(index));
    buffer_append(&reader->anchored, &node, sizeof(struct node *));
}

static const struct node *read_node(struct reader *reader, int depth)
{
    if (reader->event.type == YAML_ALIAS_EVENT)
        return read_alias(reader);
    /* The events of scalars, lists and mappings all begin with these two members. */
    const char *anchor = (const char *)reader->event.data.scalar.anchor;
    const char *tag = (const char *)reader->event.data.scalar.tag;
    if (tag && strcmp(tag, YAML_STR_TAG) != 0) {
        refuse(reader, current_line(reader), "YAML tags are not supported; quote a value that starts with !");
        return NULL;
    }
    if (anchor)
        anchor = arena_copy(reader->arena, bytes_of(anchor));
    struct node *node = arena_calloc(reader->arena, 1, sizeof *node);
    if (!(reader->event.type == YAML_SCALAR_EVENT ? read_scalar(reader, node) : read_collection(reader, node, depth)))
        return NULL;
    if (anchor)
        define_anchor(reader, anchor, node);
    return node;
}

/* Empty documents may surround the one that counts. */
static const struct node *read_only_document(struct reader *reader)
{
    const struct node *root = NULL;
    while (advance(reader)) {
        if (reader->event.type == YAML_STREAM_END_EVENT) {
            if (!root)
                refuse(reader, 1, "the file is empty; it needs at least jobs");
            return root;
        }
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        unsigned line = current_line(reader);
        const struct node *node = advance(reader) ? read_node(reader, 0) : NULL;
        if (!node)
            return NULL;
        if (node->kind == NODE_EMPTY)
            continue;
        if (root) {
            refuse(reader, line, "a second YAML document starts here; put all jobs in one");
            return NULL;
        }
        root = node;
    }
    return NULL;
}

const struct node *document_load(const char *path, struct arena *arena, struct error *err)
{
    struct buffer text = { 0 };
    const struct node *root = NULL;
    if (read_config_file(path, &text, err)) {
        struct reader reader = { .path = path, .input = buffer_bytes(&text), .arena = arena, .err = err };
        reader.anchors = allocated(json_object());
        yaml_parser_initialize(&reader.parser);
        yaml_parser_set_input_string(&reader.parser, (const unsigned char *)reader.input.data, reader.input.size);
        root = read_only_document(&reader);
        yaml_event_delete(&reader.event);
        yaml_parser_delete(&reader.parser);
        json_decref(reader.anchors);
        buffer_free(&reader.anchored);
    }
    buffer_free(&text);
    return root;
}

const struct entry *node_find(const struct node *node, struct bytes key)
{
    for (size_t i = 0; node->kind == NODE_MAPPING && i < node->count; i++)
        if (bytes_equal(bytes_of(node->entries[i].key), key))
            return &node->entries[i];
    return NULL;
}

const char *node_shape(const struct node *node)
{
    static const char *const shapes[] = {
        [NODE_EMPTY] = "nothing",
        [NODE_SCALAR] = "a single value",
        [NODE_LIST] = "a list",
        [NODE_MAPPING] = "a mapping",
    };
    return shapes[node->kind];
}

bool read_config_file(const char *path, struct buffer *out, struct error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_errno(err, "cannot read %s", path);
    size_t start = out->size;
    while (!feof(file) && !ferror(file) && out->size - start <= MAX_FILE_MIB * MIB)
        out->size += fread(buffer_reserve(out, 16 * KIB), 1, 16 * KIB, file);
    bool ok = !ferror(file) || error_errno(err, "cannot read %s", path);
    fclose(file);
    return ok && (out->size - start <= MAX_FILE_MIB * MIB ||
                  error_set(err, "%s is larger than the limit of %d MiB", path, MAX_FILE_MIB));
}
