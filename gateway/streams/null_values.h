/* What a Streams attribute that is not optional is sent in place of a null. */
#pragma once

#include "gateway/config/option.h"

enum null_action { NULL_REPLACE, NULL_REJECT };

/* Each stand-in is text until the attribute's type is known. */
struct null_values {
    enum null_action action;
    const char *integer;
    const char *decimal;
    const char *string;
    const char *binary;
    const char *timestamp;
    const char *xml;
    bool boolean;
};

extern const struct option_spec null_values_specs[];

/* `section` is the one that holds the key "null_values". */
MUST_CHECK bool null_values_check(const struct null_values *values, const struct section *section, struct error *err);

/* Fails if `type` cannot hold its stand-in exactly. `out` points into `arena` and the configuration. */
MUST_CHECK bool null_values_stand_in(const struct null_values *values, const struct type *type, struct arena *arena,
                                     struct value *out, struct error *err);
