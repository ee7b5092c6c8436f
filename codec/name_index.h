/* Finds a tuple's field or an enum's name in logarithmic time. */
#pragma once

#include "codec/base/ascii.h"
#include "codec/type.h"

struct name_index {
    struct indexed_name *sorted;
    size_t count;
};

/* The index lives in `arena` and points to the type's names. */
struct name_index name_index_of(const struct type *tuple_or_enum, struct arena *arena);

/* The position of the name, or -1. */
int name_index_find(const struct name_index *index, struct bytes name);

/* The position of the only name that equals `name` when ASCII letter case is ignored, or -1. */
int name_index_find_any_case(const struct name_index *index, struct bytes name);

/* For each field of `to`, the position in `from` of the field with its name, or -1. Failing an exact match, a name
 * matches in another letter case if neither tuple has a second such name. The array lives in `arena`. */
const int *match_fields(const struct type *from, const struct type *to, struct arena *arena);

/* A name that occurs twice, or NULL. */
const char *name_index_repeated(const struct name_index *index);

/* The size of the SPL identifier that `text` starts with, or 0. */
size_t identifier_size(struct bytes text);
bool is_identifier(const char *name);

/* A copy in `arena`, with the ASCII letters changed. */
char *name_in_lower_case(const char *name, struct arena *arena);
