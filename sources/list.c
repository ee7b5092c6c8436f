#include "gateway/engine/source.h"

extern const struct source_type file_source_type;
extern const struct source_type kafka_source_type;
extern const struct source_type sql_source_type;
extern const struct source_type streams_source_type;

const struct source_type *const source_types[] = {
    &streams_source_type,
    &kafka_source_type,
    &file_source_type,
    &sql_source_type,
    /* A new kind goes here. */
    NULL,
};
