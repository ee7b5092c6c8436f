#include "codec/name_index.h"

struct indexed_name {
    struct bytes name;
    int position;
};

static int compare_any_case(const void *left, const void *right)
{
    struct bytes a = ((const struct indexed_name *)left)->name;
    struct bytes b = ((const struct indexed_name *)right)->name;
    if (a.size != b.size)
        return a.size < b.size ? -1 : 1;
    for (size_t i = 0; i < a.size; i++)
        if (lower_case(a.data[i]) != lower_case(b.data[i]))
            return lower_case(a.data[i]) - lower_case(b.data[i]);
    return 0;
}

/* Keeps names that differ only in case next to each other. */
static int compare_exactly(const void *left, const void *right)
{
    const struct indexed_name *a = left;
    const struct indexed_name *b = right;
    int order = compare_any_case(a, b);
    return order ? order : memcmp(a->name.data, b->name.data, a->name.size);
}

struct name_index name_index_of(const struct type *tuple_or_enum, struct arena *arena)
{
    const struct type *type = tuple_or_enum;
    struct name_index index = { arena_calloc(arena, type->count, sizeof *index.sorted), type->count };
    for (uint32_t i = 0; i < type->count; i++) {
        const char *name = type->kind == TYPE_TUPLE ? type->fields[i].name : type->names[i];
        index.sorted[i] = (struct indexed_name){ bytes_of(name), (int)i };
    }
    qsort(index.sorted, index.count, sizeof *index.sorted, compare_exactly);
    return index;
}

int name_index_find(const struct name_index *index, struct bytes name)
{
    struct indexed_name key = { name };
    const struct indexed_name *found = bsearch(&key, index->sorted, index->count, sizeof key, compare_exactly);
    return found ? found->position : -1;
}

int name_index_find_any_case(const struct name_index *index, struct bytes name)
{
    struct indexed_name key = { name };
    const struct indexed_name *found = bsearch(&key, index->sorted, index->count, sizeof key, compare_any_case);
    if (!found)
        return -1;
    bool also_before = found > index->sorted && compare_any_case(found - 1, found) == 0;
    bool also_after = found + 1 < index->sorted + index->count && compare_any_case(found + 1, found) == 0;
    return also_before || also_after ? -1 : found->position;
}

const int *match_fields(const struct type *from, const struct type *to, struct arena *arena)
{
    struct name_index from_names = name_index_of(from, arena);
    struct name_index to_names = name_index_of(to, arena);
    int *sources = arena_calloc(arena, to->count, sizeof *sources);
    for (uint32_t i = 0; i < to->count; i++) {
        struct bytes name = bytes_of(to->fields[i].name);
        sources[i] = name_index_find(&from_names, name);
        if (sources[i] < 0 && name_index_find_any_case(&to_names, name) >= 0)
            sources[i] = name_index_find_any_case(&from_names, name);
    }
    return sources;
}

const char *name_index_repeated(const struct name_index *index)
{
    for (size_t i = 1; i < index->count; i++)
        if (bytes_equal(index->sorted[i - 1].name, index->sorted[i].name))
            return index->sorted[i].name.data;
    return NULL;
}

size_t identifier_size(struct bytes text)
{
    size_t start = text.size && text.data[0] == '$';
    size_t end = start;
    while (end < text.size && is_identifier_character(text.data[end]))
        end++;
    return end == start || is_digit(text.data[start]) ? 0 : end;
}

bool is_identifier(const char *name)
{
    return name[0] && identifier_size(bytes_of(name)) == strlen(name);
}

char *name_in_lower_case(const char *name, struct arena *arena)
{
    char *copy = arena_copy(arena, bytes_of(name));
    for (char *at = copy; *at; at++)
        *at = lower_case(*at);
    return copy;
}
