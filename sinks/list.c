#include "gateway/engine/sink.h"

/* X(name) stands for name_sink_type. The option reference has them in this order. */
#define SINK_TYPES(X) \
    X(streams)        \
    X(kafka)          \
    X(file)           \
    X(hadoop)         \
    X(sql)

#define DECLARE(name) extern const struct sink_type name##_sink_type;
SINK_TYPES(DECLARE)

#define LIST(name) &name##_sink_type,
const struct sink_type *const sink_types[MAX_TYPES + 1] = { SINK_TYPES(LIST) NULL };
