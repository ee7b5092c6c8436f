/* The schema that rows have in Streams when nobody names another. */
#pragma once

#include "codec/type.h"

/* A date, time or datetime becomes an rstring of ISO 8601 text, since a timestamp would claim a time zone. A
 * decimal(p,s) becomes the narrowest SPL decimal with p digits, or else decimal128. Fails on a name that SPL does not
 * allow. */
MUST_CHECK struct schema *spl_schema_for(const struct schema *rows, struct error *err);

/* The first attribute that has a kind from `first` to `last` at any depth, or NULL. */
const char *spl_find_attribute(const struct schema *schema, enum type_kind first, enum type_kind last);
