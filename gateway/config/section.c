#include "gateway/config/section.h"

#include <stdarg.h>
#include <stdio.h>

#include "gateway/core/log.h"
#include "gateway/core/spelling.h"

static const struct node empty_mapping = { .kind = NODE_MAPPING };

static const struct entry *find_entry(const struct node *node, const char *key)
{
    const struct entry *entry = node_find(node, bytes_of(key));
    const char *dot = strchr(key, '.');
    if (entry || !dot)
        return entry;
    const struct entry *group = node_find(node, (struct bytes){ key, (size_t)(dot - key) });
    return group ? find_entry(group->value, dot + 1) : NULL;
}

bool section_has(const struct section *section, const char *key)
{
    return find_entry(section->node, key);
}

/* The line of the key, else of its group, else of the section. */
static unsigned line_of(const struct section *section, const char *key)
{
    const struct entry *entry = find_entry(section->node, key);
    if (!entry)
        entry = node_find(section->node, (struct bytes){ key, strcspn(key, ".") });
    return entry ? entry->line : section->line;
}

static bool locate(const struct section *section, const char *key, struct error *err)
{
    if (!key)
        return error_wrap(err, "%s:%u", section->file->path, section->line);
    return error_wrap(err, "%s:%u: %s%s", section->file->path, line_of(section, key), section->prefix, key);
}

bool section_error(const struct section *section, const char *key, struct error *err, const char *format, ...)
{
    struct error fresh = { 0 }; /* an argument may point into `err` */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, arguments);
    va_end(arguments);
    *err = fresh;
    return locate(section, key, err);
}

void section_warn(const struct section *section, const char *key, const char *format, ...)
{
    struct error notice = { 0 };
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(notice.text, sizeof notice.text, format, arguments);
    va_end(arguments);
    locate(section, key, &notice);
    log_warning(NULL, "%s", notice.text);
}

struct arena *section_arena(const struct section *section)
{
    return &section->file->arena;
}

bool section_enter(const struct section *parent, const struct entry *entry, const char *title, struct section *child,
                   struct error *err)
{
    *child = (struct section){ parent->file, parent, title, "", entry->value, entry->line };
    return entry->value->kind == NODE_MAPPING ||
           section_error(parent, entry->key, err, "expected a mapping, found %s", node_shape(entry->value));
}

static void consider_names(const struct option_spec *table, struct spelling *spelling)
{
    for (const struct option_spec *spec = table; spec && (spec->name || spec->group); spec++) {
        if (spec->name)
            spelling_consider(spelling, spec->name);
        else
            consider_names(spec->group, spelling);
    }
}

static struct spelling look_up(const struct section *section, const char *key)
{
    struct spelling spelling = { .word = key };
    for (size_t i = 0; i < COUNT_OF(section->bindings); i++)
        consider_names(section->bindings[i].table, &spelling);
    return spelling;
}

static bool refuse_key(const struct section *section, const struct entry *entry, struct error *err)
{
    /* With its space left out, "password:secret" is all key. */
    struct bytes word = { entry->key, strcspn(entry->key, ":= ") };
    const char *key = arena_copy(section_arena(section), word);
    const struct section *owner = section->parent;
    while (owner && !look_up(owner, key).exact)
        owner = owner->parent;
    struct spelling spelling = look_up(section, key);

    if (spelling.exact)
        error_set(err, "expected a colon and a space after the key");
    else if (owner)
        error_set(err, "unknown key in %s; it belongs to %s, so indent it less", section->title, owner->title);
    else if (spelling.close)
        error_set(err, "unknown key in %s; did you mean %s?", section->title, spelling.nearest);
    else
        error_set(err, "unknown key in %s; the nearest is %s, and `wavegate options` lists them all", section->title,
                  spelling.nearest);
    return error_wrap(err, "%s:%u: %s%.80s", section->file->path, entry->line, section->prefix, key);
}

static const char *read_item(const struct section *section, const struct option_spec *spec, const struct entry *item,
                             struct error *err)
{
    const char *text = NULL;
    if (item->value->kind == NODE_SCALAR)
        text = scalar_expand(section->file, item->value->text, err);
    else
        error_set(err, "expected a single value for each item, found %s", node_shape(item->value));
    if (!text)
        error_wrap(err, "%s:%u: %s%s", section->file->path, item->line, section->prefix, spec->name);
    return text;
}

static bool read_list(const struct section *section, const struct option_spec *spec, const struct entry *entry,
                      struct text_list *list, struct error *err)
{
    bool several = entry->value->kind == NODE_LIST;
    list->count = several ? entry->value->count : 1;
    list->items = arena_calloc(section_arena(section), list->count + 1, sizeof *list->items);
    for (size_t i = 0; i < list->count; i++) {
        list->items[i] = read_item(section, spec, several ? &entry->value->entries[i] : entry, err);
        if (!list->items[i])
            return false;
    }
    return list->count > 0 || !spec->required || section_error(section, spec->name, err, "the list is empty");
}

static bool read_pairs(const struct section *section, const struct option_spec *spec, const struct node *mapping,
                       struct pair_list *pairs, struct error *err)
{
    pairs->count = mapping->count;
    pairs->items = arena_calloc(section_arena(section), pairs->count + 1, sizeof *pairs->items);
    for (size_t i = 0; i < pairs->count; i++) {
        const struct entry *entry = &mapping->entries[i];
        pairs->items[i] = (struct pair){ entry->key, read_item(section, spec, entry, err) };
        if (!pairs->items[i].value)
            return false;
        if (mapping->kind == NODE_LIST)
            pairs->items[i].name = pairs->items[i].value;
    }
    return true;
}

static bool read_members(const struct section *parent, const struct option_spec *spec, const struct entry *entry,
                         void *target, struct error *err)
{
    const char *prefix = arena_format(section_arena(parent), "%s%s.", parent->prefix, spec->name);
    struct section group = { parent->file, parent, spec->name, prefix, entry->value, entry->line };
    group.bindings[0] = (struct binding){ spec->group, target };
    group.absent = entry->value == &empty_mapping;
    return section_read(&group, err);
}

static bool read_group(const struct section *section, const struct option_spec *spec, const struct entry *entry,
                       void *target, struct error *err)
{
    if (entry->value->kind == NODE_MAPPING)
        return read_members(section, spec, entry, target, err);
    const struct option_spec *member = shorthand_member(spec);
    return read_members(section, spec, &(struct entry){ .line = entry->line, .value = &empty_mapping }, target, err) &&
           (scalar_read(section->file, member, entry->value->text, (char *)target + member->offset, err) ||
            locate(section, spec->name, err));
}

static bool has_right_shape(const struct option_spec *spec, enum node_kind kind)
{
    switch (spec->type) {
    case OPTION_LIST:
        return kind == NODE_LIST || kind == NODE_SCALAR;
    case OPTION_PAIRS:
        return kind == NODE_MAPPING || (kind == NODE_LIST && spec->takes_list);
    case OPTION_GROUP:
    case OPTION_SECTION:
        return kind == NODE_MAPPING || (kind == NODE_SCALAR && spec->shorthand);
    default:
        return kind == NODE_SCALAR;
    }
}

static bool read_entry(const struct section *section, const struct option_spec *spec, const struct entry *entry,
                       void *field, struct error *err)
{
    if (!has_right_shape(spec, entry->value->kind)) {
        refuse_value(spec, node_shape(entry->value), err);
        return locate(section, spec->name, err);
    }
    switch (spec->type) {
    case OPTION_LIST:
        return read_list(section, spec, entry, field, err);
    case OPTION_PAIRS:
        return read_pairs(section, spec, entry->value, field, err);
    case OPTION_GROUP:
        return read_group(section, spec, entry, field, err);
    case OPTION_SECTION:
        return true;
    default:
        return scalar_read(section->file, spec, entry->value->text, field, err) || locate(section, spec->name, err);
    }
}

static bool refuse_absence(const struct section *section, const struct option_spec *spec, struct error *err)
{
    struct buffer expected = { 0 };
    describe_values(spec, &expected);
    section_error(section, spec->name, err, "missing from %s; expected %s", section->title, buffer_text(&expected));
    buffer_free(&expected);
    return false;
}

bool section_read_option(const struct section *section, const struct option_spec *spec, void *field, struct error *err)
{
    const struct entry *entry = node_find(section->node, bytes_of(spec->name));
    if (entry)
        return read_entry(section, spec, entry, field, err);
    if (spec->required && !section->absent)
        return refuse_absence(section, spec, err);
    if (!spec->fallback && spec->type != OPTION_GROUP)
        return true;
    struct node fallback = { .kind = NODE_SCALAR, .text = spec->fallback };
    struct entry implied = { spec->name, section->line, spec->fallback ? &fallback : &empty_mapping };
    return read_entry(section, spec, &implied, field, err);
}

static bool read_table(const struct section *section, const struct option_spec *table, char *target, struct error *err)
{
    for (const struct option_spec *spec = table; spec && (spec->name || spec->group); spec++) {
        char *field = target + spec->offset;
        if (!(spec->name ? section_read_option(section, spec, field, err)
                         : read_table(section, spec->group, field, err)))
            return false;
    }
    return true;
}

bool section_read(const struct section *section, struct error *err)
{
    for (size_t i = 0; i < section->node->count; i++)
        if (!look_up(section, section->node->entries[i].key).exact)
            return refuse_key(section, &section->node->entries[i], err);
    for (size_t i = 0; i < COUNT_OF(section->bindings); i++)
        if (!read_table(section, section->bindings[i].table, section->bindings[i].target, err))
            return false;
    return true;
}
