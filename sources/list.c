#include "gateway/engine/source.h"

/* X(name) stands for name_source_type. The option reference has them in this order. */
#define SOURCE_TYPES(X) \
    X(streams)          \
    X(kafka)            \
    X(file)             \
    X(sql)

#define DECLARE(name) extern const struct source_type name##_source_type;
SOURCE_TYPES(DECLARE)

#define LIST(name) &name##_source_type,
const struct source_type *const source_types[MAX_TYPES + 1] = { SOURCE_TYPES(LIST) NULL };
