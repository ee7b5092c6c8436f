#include "gateway/core/own_files.h"

#include <fnmatch.h>

#include "gateway/core/files.h"

struct own_pattern {
    struct own_pattern *next;
    const char *start, *rest;
    bool is_resolved;
};

void own_files_add(struct own_files *own, const char *start, const char *rest)
{
    struct own_pattern *pattern = arena_alloc(&own->arena, sizeof *pattern);
    *pattern = (struct own_pattern){ own->patterns, arena_copy(&own->arena, bytes_of(start)),
                                     arena_copy(&own->arena, bytes_of(rest)) };
    own->patterns = pattern;
}

static void resolve(struct own_pattern *pattern, struct arena *arena)
{
    char *resolved = resolve_path(pattern->start);
    pattern->start = arena_copy(arena, bytes_of(resolved));
    pattern->is_resolved = true;
    free(resolved);
}

bool own_files_include(struct own_files *own, const char *path)
{
    char *real = resolve_path(path);
    bool is_own = false;
    for (struct own_pattern *pattern = own->patterns; pattern && !is_own; pattern = pattern->next) {
        if (!pattern->is_resolved)
            resolve(pattern, &own->arena);
        size_t size = strlen(pattern->start);
        is_own = strncmp(real, pattern->start, size) == 0 && fnmatch(pattern->rest, real + size, FNM_EXTMATCH) == 0;
    }
    free(real);
    return is_own;
}

void own_files_free(struct own_files *own)
{
    arena_free(&own->arena);
    own->patterns = NULL;
}
