/* The names that a select or an expression can use. */
#pragma once

#include "gateway/transform/expression.h"

struct name_binding {
    const char *name;
    const char *path; /* "a.b" if it was picked from a nested tuple, or NULL */
    const struct expression *value;
    const struct scope *fields; /* of the value, if it is a tuple; the scope's to set */
};

/* A name is looked for in each scope of the chain: as it is spelt, and then in any letter case. */
struct scope {
    struct name_binding *bindings;
    size_t count;
    const struct scope *next;
    uint32_t *slots; /* a hash table of names and paths: a binding's index plus 1 */
    size_t slot_count;
};

/* An empty scope with room for `capacity` bindings. */
struct scope scope_new(size_t capacity, struct arena *arena);

void scope_add(struct scope *scope, struct name_binding binding, struct arena *arena);

/* Gives one of the bindings another value. */
void scope_rebind(struct scope *scope, size_t index, const struct expression *value, struct arena *arena);

/* The same bindings in front of another chain. */
struct scope scope_before(struct scope scope, const struct scope *next);

/* Whether two bindings have this name, in any letter case. */
bool scope_has_twice(const struct scope *scope, const char *name);

/* A binding for each field of `tuple`, which reads the column of that index. */
struct scope scope_of_columns(const struct type *tuple, struct arena *arena);

struct lookup {
    const struct expression *value;     /* NULL if there is none */
    const char *name;                   /* of the binding or the innermost field, as it is declared */
    const struct name_binding *binding; /* where the path starts; also set if one of its fields is missing */
};

/* Follows a path such as "a.b". Fails only if it is ambiguous. */
MUST_CHECK bool scope_find(const struct scope *scope, struct bytes path, struct arena *arena, struct lookup *out,
                           struct error *err);

/* The names in the chain, separated by commas and cut short if they are many. */
const char *scope_names(const struct scope *scope, struct arena *arena);
