#include "gateway/engine/sink.h"

extern const struct sink_type file_sink_type;
extern const struct sink_type hadoop_sink_type;
extern const struct sink_type kafka_sink_type;
extern const struct sink_type sql_sink_type;
extern const struct sink_type streams_sink_type;

const struct sink_type *const sink_types[] = {
    &streams_sink_type,
    &kafka_sink_type,
    &file_sink_type,
    &hadoop_sink_type,
    &sql_sink_type,
    /* A new kind goes here. */
    NULL,
};
