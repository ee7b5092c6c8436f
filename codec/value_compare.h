/* When two values of one type are the same member of a set, or the same key. */
#pragma once

#include "codec/type.h"

/* Numbers are equal by worth (0.0 and -0.0, 1.5 and 1.50), sets and maps in any order. NaN equals NaN, and null null.
 */
bool value_equal(const struct type *type, const struct value *a, const struct value *b);

/* Equal values have equal hashes. With the same seed, so they do in every run. */
uint64_t value_hash(const struct type *type, const struct value *value, uint64_t seed);

/* Fails if a set has a member twice, or a map a key. Takes linear time, and for a large one some of `scratch`. */
MUST_CHECK bool value_check_unique(const struct type *set_or_map, const struct value *value, struct arena *scratch,
                                   struct error *err);
