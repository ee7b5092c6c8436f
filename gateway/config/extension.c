#include "gateway/config/extension.h"

static const struct format *format_named_in(const char *path, struct arena *arena)
{
    const char *slash = strrchr(path, '/');
    char *rest = arena_copy(arena, bytes_of(slash ? slash + 1 : path));
    const struct format *named = NULL;
    strsep(&rest, ".");
    while (rest) {
        const struct format *format = format_find(strsep(&rest, "."));
        named = format ? format : named;
    }
    return named;
}

void warn_of_other_extension(const char *path, const struct format *format, const struct section *section)
{
    const struct format *named = format_named_in(path, section_arena(section));
    if (section_has(section, "format") || !named || named == format)
        return;
    section_warn(section, "path", "its name suggests %s, but format is not set and so is %s; set format: %s",
                 named->name, format->name, named->name);
}
