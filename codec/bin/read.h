/* Turns the bytes of a `bin` tuple into values. */
#pragma once

#include "codec/bin/layout.h"

/* `tuple` is exactly one tuple, as bin_skip measured it. `wanted` is as in struct decoder. NULL on a bad value. */
MUST_CHECK const struct value *bin_read_tuple(const struct bin_node *root, struct bytes tuple, const bool *wanted,
                                              struct arena *arena, struct error *err);
