/* Applies a `select` to the columns in a scope. */
#pragma once

#include "gateway/transform/scope.h"

struct selection {
    struct scope columns;
    struct name_list missing;  /* listed, but not there */
    struct name_list left_out; /* there, but not listed */
};

/* `listed` is an array of names. They may also be found further along the chain of `from`, whose first scope has the
 * columns. A field of a nested tuple takes its own name, or "parent_child" if the list has that name twice. */
MUST_CHECK bool selection_make(const json_t *listed, const struct scope *from, struct arena *arena,
                               struct selection *out, struct error *err);
