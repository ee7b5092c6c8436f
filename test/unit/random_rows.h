/* Seeded random schemas and values for property tests. Limits and awkward values come up often. */
#pragma once

#include "codec/type.h"

#define KIND_BIT(kind) (UINT64_C(1) << (kind))

/* Set the seed and the switches; zero leaves everything in. */
struct random_rows {
    uint64_t seed;           /* advances with each draw */
    bool spl_only;           /* no date, time, datetime or decimal(p,s) */
    bool json_only;          /* valid Unicode, years 1 to 9999, no machine id, one float NaN */
    bool finite_only;        /* no infinity or NaN */
    bool no_nul;             /* in strings */
    bool flat;               /* no collections or nested tuples */
    uint64_t excluded_kinds; /* KIND_BITs */
};

uint64_t random_bits(struct random_rows *random);
uint64_t random_below(struct random_rows *random, uint64_t limit);

/* The caller releases it. */
struct schema *random_schema(struct random_rows *random);

struct value random_value(struct random_rows *random, const struct type *type, struct arena *arena);

/* A value for each column. */
const struct value *random_row(struct random_rows *random, const struct schema *schema, struct arena *arena);

/* Stricter than value_equal: the same bits, the same scale and the same order. */
bool values_identical(const struct type *type, const struct value *a, const struct value *b);
bool rows_identical(const struct schema *schema, const struct value *a, const struct value *b);
