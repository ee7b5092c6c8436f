#include "gateway/transform/scope.h"

#include <strings.h>

enum { NAMES_SHOWN_SIZE = 200, SLOTS_PER_BINDING = 4 };

struct scope scope_new(size_t capacity, struct arena *arena)
{
    size_t slot_count = SLOTS_PER_BINDING * capacity + 1;
    return (struct scope){ .bindings = arena_calloc(arena, capacity, sizeof(struct name_binding)),
                           .slots = arena_calloc(arena, slot_count, sizeof(uint32_t)),
                           .slot_count = slot_count };
}

/* FNV-1a, blind to letter case. */
static size_t first_slot(const struct scope *scope, struct bytes name)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < name.size; i++)
        hash = (hash ^ ((uint8_t)name.data[i] | ('a' ^ 'A'))) * 0x100000001b3;
    return hash % scope->slot_count;
}

static void index_newest(struct scope *scope, const char *name)
{
    size_t slot = first_slot(scope, bytes_of(name));
    while (scope->slots[slot])
        slot = (slot + 1) % scope->slot_count;
    scope->slots[slot] = (uint32_t)scope->count;
}

void scope_rebind(struct scope *scope, size_t index, const struct expression *value, struct arena *arena)
{
    struct scope *fields = NULL;
    if (value && value->type.kind == TYPE_TUPLE) {
        fields = arena_alloc(arena, sizeof *fields);
        *fields = scope_of_columns(&value->type, arena);
    }
    scope->bindings[index].value = value;
    scope->bindings[index].fields = fields;
}

void scope_add(struct scope *scope, struct name_binding binding, struct arena *arena)
{
    scope->bindings[scope->count++] = binding;
    if (!binding.fields)
        scope_rebind(scope, scope->count - 1, binding.value, arena);
    index_newest(scope, binding.name);
    if (binding.path)
        index_newest(scope, binding.path);
}

struct scope scope_before(struct scope scope, const struct scope *next)
{
    scope.next = next;
    return scope;
}

struct scope scope_of_columns(const struct type *tuple, struct arena *arena)
{
    struct scope scope = scope_new(tuple->count, arena);
    struct expression *columns = arena_calloc(arena, tuple->count, sizeof *columns);
    for (size_t i = 0; i < tuple->count; i++) {
        columns[i] = (struct expression){ evaluate_column, i, .type = *tuple->fields[i].type };
        scope_add(&scope, (struct name_binding){ tuple->fields[i].name, .value = &columns[i] }, arena);
    }
    return scope;
}

typedef int compare_names_fn(const char *a, const char *b, size_t size);

static bool is_spelt(const char *name, struct bytes spelling, compare_names_fn *compare)
{
    return name && compare(name, spelling.data, spelling.size) == 0 && !name[spelling.size];
}

/* Sets the first two bindings of one scope that answer to the name. */
static void match(const struct scope *scope, struct bytes name, compare_names_fn *compare,
                  const struct name_binding *found[2])
{
    for (; scope && !found[0]; scope = scope->next) {
        size_t slot = first_slot(scope, name);
        for (; scope->slots[slot] && !found[1]; slot = (slot + 1) % scope->slot_count) {
            const struct name_binding *binding = &scope->bindings[scope->slots[slot] - 1];
            bool answers = is_spelt(binding->name, name, compare) || is_spelt(binding->path, name, compare);
            if (answers && binding != found[0])
                found[found[0] != NULL] = binding;
        }
    }
}

bool scope_has_twice(const struct scope *scope, const char *name)
{
    const struct name_binding *found[2] = { NULL, NULL };
    match(scope, bytes_of(name), strncasecmp, found);
    return found[1];
}

static bool find_binding(const struct scope *scope, struct bytes name, const struct name_binding **out,
                         struct error *err)
{
    const struct name_binding *found[2] = { NULL, NULL };
    match(scope, name, strncmp, found);
    match(scope, name, strncasecmp, found);
    *out = found[0];
    return !found[1] || error_set(err, "%.*s could be %s or %s (write it in the same letter case)", (int)name.size,
                                  name.data, found[0]->name, found[1]->name);
}

/* A name may itself have dots, so the longest one wins. Leaves what follows it in `path`. */
static bool take_binding(const struct scope *scope, struct bytes *path, const struct name_binding **out,
                         struct error *err)
{
    *out = NULL;
    for (const char *end = path->data + path->size; end; end = memrchr(path->data, '.', (size_t)(end - path->data))) {
        struct bytes name = { path->data, (size_t)(end - path->data) };
        if (!find_binding(scope, name, out, err))
            return false;
        if (*out) {
            *path = bytes_after(*path, name.size);
            break;
        }
    }
    return true;
}

static const struct expression *field_of(const struct expression *tuple, size_t index, struct arena *arena)
{
    struct expression *field = arena_alloc(arena, sizeof *field);
    *field = (struct expression){ evaluate_field, index, .count = 1, .type = *tuple->type.fields[index].type };
    field->type.optional |= tuple->type.optional;
    field->arguments = arena_alloc(arena, sizeof(struct expression *));
    field->arguments[0] = tuple;
    return field;
}

bool scope_find(const struct scope *scope, struct bytes path, struct arena *arena, struct lookup *out,
                struct error *err)
{
    *out = (struct lookup){ 0 };
    if (!take_binding(scope, &path, &out->binding, err))
        return false;
    if (!out->binding)
        return true;
    const struct expression *value = out->binding->value;
    const struct name_binding *field = out->binding;
    for (out->name = out->binding->name; path.size;) {
        path = bytes_after(path, strlen("."));
        if (!take_binding(field->fields, &path, &field, err))
            return false;
        if (!field)
            return true;
        value = field_of(value, field->value->index, arena);
        out->name = field->name;
    }
    out->value = value;
    return true;
}

const char *scope_names(const struct scope *scope, struct arena *arena)
{
    const char *names = "";
    for (; scope; scope = scope->next)
        for (size_t i = 0; i < scope->count; i++) {
            if (strlen(names) + strlen(scope->bindings[i].name) > NAMES_SHOWN_SIZE)
                return arena_format(arena, "%s and more", names);
            names = arena_format(arena, "%s%s%s", names, *names ? ", " : "", scope->bindings[i].name);
        }
    return names;
}
