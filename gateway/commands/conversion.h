/* The work of `wavegate convert`: rows from one descriptor to another, with blocking calls and in bounded memory. */
#pragma once

#include "codec/stream/packing.h"

struct conversion_side {
    const struct format *format;
    struct format_options options;
    struct packing packing;
};

struct conversion {
    struct conversion_side from, to;
    struct schema *schema; /* if NULL, it is set from the input's header. The caller releases it */
    int input;
    const char *input_name;
};

enum conversion_outcome {
    CONVERSION_WHOLE,
    CONVERSION_PARTIAL,    /* rows were left out or lost; why has been logged, unless the output's reader went away */
    CONVERSION_IMPOSSIBLE, /* a format cannot take the schema or the options, and `err` says why */
};

enum conversion_outcome conversion_run(struct conversion *conversion, int output, struct error *err);
