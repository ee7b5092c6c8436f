/* The types of Hive's columns. */
#pragma once

#include "codec/type.h"

struct hive_type {
    enum type_kind kind; /* the one that has the same values */
    uint8_t precision, scale;
    uint32_t length; /* of a VARCHAR or CHAR, in characters; 0 for a STRING */
    bool is_padded;  /* CHAR */
    uint32_t count;
    struct hive_field *fields; /* a struct's; or, with no names, a list's element, or a map's key and value */
};

struct hive_field {
    const char *name;
    struct hive_type type;
};

/* What a floating decimal gets. */
enum { HIVE_DEFAULT_PRECISION = 38, HIVE_DEFAULT_SCALE = 18 };

/* Reads a type as DESCRIBE shows it. Its fields live in `arena`. */
MUST_CHECK bool hive_type_parse(const char *text, struct arena *arena, struct hive_type *type, struct error *err);

/* The type that a generated table has for ours. */
MUST_CHECK bool hive_type_for(const struct type *own, struct arena *arena, struct hive_type *type, struct error *err);

/* Appends what both a statement and hive_type_parse take. */
void hive_type_print(const struct hive_type *type, struct buffer *out);

/* Whether a partition's value of this type has one spelling, on which the gateway and every server agree. */
bool hive_type_suits_partitions(const struct hive_type *type);
