#include "gateway/transform/selection.h"

static const char *last_part(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot ? dot + 1 : path;
}

static struct scope last_parts_of(const json_t *listed, struct arena *arena)
{
    struct scope parts = scope_new(json_array_size(listed), arena);
    for (size_t i = 0; i < json_array_size(listed); i++)
        scope_add(&parts, (struct name_binding){ last_part(json_string_value(json_array_get(listed, i))) }, arena);
    return parts;
}

/* Only the list decides, so a column keeps its name when another one disappears. */
static const char *name_for_field(const struct scope *last_parts, const char *path, const char *own_name,
                                  struct arena *arena)
{
    if (!scope_has_twice(last_parts, last_part(path)))
        return own_name;
    char *name = arena_copy(arena, bytes_of(path));
    for (char *dot = name; (dot = strchr(dot, '.'));)
        *dot = '_';
    return name;
}

static struct name_list name_list_new(size_t capacity, struct arena *arena)
{
    return (struct name_list){ arena_calloc(arena, capacity, sizeof(const char *)) };
}

bool selection_make(const json_t *listed, const struct scope *from, struct arena *arena, struct selection *out,
                    struct error *err)
{
    size_t count = json_array_size(listed);
    *out =
        (struct selection){ scope_new(count, arena), name_list_new(count, arena), name_list_new(from->count, arena) };
    struct scope last_parts = last_parts_of(listed, arena);
    bool *touched = arena_calloc(arena, from->count, sizeof *touched);
    for (size_t i = 0; i < count; i++) {
        const char *path = arena_copy(arena, bytes_of(json_string_value(json_array_get(listed, i))));
        struct lookup found;
        if (!scope_find(from, bytes_of(path), arena, &found, err))
            return false;
        if (!found.value) {
            out->missing.names[out->missing.count++] = path;
            continue;
        }
        struct name_binding column = *found.binding;
        if (found.value != column.value)
            column = (struct name_binding){ name_for_field(&last_parts, path, found.name, arena), path, found.value };
        scope_add(&out->columns, column, arena);
        size_t source = ((uintptr_t)found.binding - (uintptr_t)from->bindings) / sizeof *found.binding;
        if (source < from->count) /* else it comes from further down the chain */
            touched[source] = true;
    }
    for (size_t i = 0; i < from->count; i++)
        if (!touched[i])
            out->left_out.names[out->left_out.count++] = from->bindings[i].name;
    return out->columns.count ||
           error_set(err, "none of the listed columns exists (there are %s)", scope_names(from, arena));
}
