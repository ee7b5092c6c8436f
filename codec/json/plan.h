/* What the reader knows of a type in advance. */
#pragma once

#include "codec/json/syntax.h"
#include "codec/name_index.h"

struct json_plan;

/* Reads a value other than null that starts at `at`, which is before the input's end. */
typedef const char *json_read_fn(struct json_input *input, const char *at, const struct json_plan *plan,
                                 struct value *out);

struct json_plan {
    json_read_fn *read;
    const struct type *type;
    struct bytes key;        /* as a tuple's field: see json_render_key */
    const char *name;        /* likewise */
    struct json_plan *items; /* a tuple's fields; else the element, or the key and the value */
    struct name_index names; /* tuple, enum */
    uint32_t *followers;     /* tuple: the field that last came first, and then the one after each field */
    unsigned depth;          /* 1 at the top */
};
