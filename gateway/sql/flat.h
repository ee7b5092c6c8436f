/* A schema as a table has it: each attribute of a nested tuple is a column of its own, named parent_child. */
#pragma once

#include "codec/type.h"

/* Fails if two columns would get one name. The attributes of an optional tuple become optional. */
MUST_CHECK struct schema *flat_schema(const struct schema *schema, struct error *err);

/* Fills `flat` from a row of `tuple`, and returns the end of what it filled. */
struct value *flatten_row(const struct type *tuple, const struct value *values, struct value *flat);

/* The reverse. An optional tuple is null if all its columns are. Fails on a null for what is not optional. */
MUST_CHECK const struct value *unflatten_row(const struct type *tuple, const struct value *flat, struct arena *arena,
                                             struct error *err);

bool tuple_is_flat(const struct type *tuple);
