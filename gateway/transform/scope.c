#include "gateway/transform/scope.h"

#include <strings.h>

enum { NAMES_SHOWN_SIZE = 200 };

struct scope scope_new(size_t capacity, struct arena *arena)
{
    return (struct scope){ .bindings = arena_calloc(arena, capacity, sizeof(struct name_binding)) };
}

struct scope scope_of_columns(const struct type *tuple, struct arena *arena)
{
    struct scope scope = scope_new(tuple->count, arena);
    struct expression *columns = arena_calloc(arena, tuple->count, sizeof *columns);
    for (size_t i = 0; i < tuple->count; i++) {
        columns[i] = (struct expression){ evaluate_column, i, .type = *tuple->fields[i].type };
        scope.bindings[scope.count++] = (struct name_binding){ tuple->fields[i].name, .value = &columns[i] };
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
    for (; scope && !found[0]; scope = scope->next)
        for (size_t i = 0; i < scope->count && !found[1]; i++) {
            const struct name_binding *binding = &scope->bindings[i];
            if (is_spelt(binding->name, name, compare) || is_spelt(binding->path, name, compare))
                found[found[0] != NULL] = binding;
        }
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
    for (out->name = out->binding->name; path.size;) {
        if (value->type.kind != TYPE_TUPLE)
            return true;
        struct scope fields = scope_of_columns(&value->type, arena);
        const struct name_binding *field;
        path = bytes_after(path, strlen("."));
        if (!take_binding(&fields, &path, &field, err))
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
