/* What the `bin` reader and writer share: the plan of a type, and how numbers lie in bytes.
 *
 * The types that SPL lacks have encodings of our own. Journals hold them, so they never change:
 *   date             int64 days since 1970
 *   time, datetime   int64 seconds, uint32 nanoseconds
 *   decimal(p,s)     a byte (twice the decimal_form, plus 1 if negative), int32 exponent, uint128 coefficient
 */
#pragma once

#include <endian.h>

#include "codec/format.h"

enum { BIN_TAG_TUPLE, BIN_TAG_WINDOW, BIN_TAG_FINAL };

enum {
    BIN_DELAY_SIZE = 8,
    BIN_LONG_SIZE_MARK = 0x80, /* a size from this up is the mark and a uint32 */
    BIN_LONG_SIZE_BYTES = 5,
    BIN_LONGEST_SCALAR = 21,
};

enum bin_step_kind {
    STEP_END,
    STEP_STRING,   /* a size, and that many bytes */
    STEP_UNITS,    /* a size, and that many times `unit` bytes */
    STEP_BLOB,     /* a uint64, and that many bytes */
    STEP_OPTIONAL, /* a flag, and if it is set `inner` */
    STEP_MEMBERS,  /* a size, and that many times `inner`, each at least `unit` bytes */
    STEP_SLOTS,    /* `slots` times `inner`, each at least `unit` bytes */
};

/* Stepping over a value is a run of these. Neighbouring values of fixed size are merged into one `fixed`. */
struct bin_step {
    size_t fixed; /* bytes that come first */
    enum bin_step_kind kind;
    uint32_t slots;
    size_t unit;
    const struct bin_step *inner;
};

struct bin_node {
    enum type_kind kind;
    bool optional;
    uint8_t count_width; /* of a bounded type's count, else 0 */
    const struct type *type;
    const struct bin_node *items; /* a tuple's fields, a collection's member, a map's key and value */
    size_t least_size;            /* which is that of the default value: zero, empty or null */
    const struct bin_step *steps;
    bool default_is_zeros; /* not so with an xml or one of SPL's decimals in it */
};

/* Fails if some bounded type cannot fit in `*max_tuple_size`, which it lowers to what a value can describe. */
MUST_CHECK const struct bin_node *bin_plan(const struct type *tuple, size_t *max_tuple_size, struct arena *arena,
                                           struct error *err);

/* How many items make one member of a collection. */
static inline size_t bin_member_items(const struct bin_node *collection)
{
    return collection->kind == TYPE_MAP ? 2 : 1;
}

static inline size_t bin_least_member_size(const struct bin_node *collection)
{
    return collection->items[0].least_size + (collection->kind == TYPE_MAP ? collection->items[1].least_size : 0);
}

static inline uint64_t bin_load(const char *at, size_t width)
{
    uint64_t big_endian = 0;
    memcpy(&big_endian, at, width);
    return be64toh(big_endian) >> (64 - 8 * width);
}

/* Overwrites 8 bytes whatever the width, and returns the end of the number. */
static inline char *bin_store(char *at, uint64_t number, size_t width)
{
    uint64_t big_endian = htobe64(number << (64 - 8 * width));
    memcpy(at, &big_endian, sizeof big_endian);
    return at + width;
}

/* The bytes taken by the size that starts at `at`. */
static inline size_t bin_size_width(const char *at)
{
    return (uint8_t)*at < BIN_LONG_SIZE_MARK ? 1 : BIN_LONG_SIZE_BYTES;
}

static inline const char *bin_load_size(const char *at, uint32_t *size)
{
    *size = (uint8_t)*at;
    if (LIKELY(*size < BIN_LONG_SIZE_MARK))
        return at + 1;
    *size = (uint32_t)bin_load(at + 1, 4);
    return at + BIN_LONG_SIZE_BYTES;
}

/* Overwrites up to 9 bytes. */
static inline char *bin_store_size(char *at, size_t size)
{
    *at = (char)size;
    if (LIKELY(size < BIN_LONG_SIZE_MARK))
        return at + 1;
    *at = (char)BIN_LONG_SIZE_MARK;
    return bin_store(at + 1, size, 4);
}

/* Values that the bytes can spell but the type does not have. A TCPSource does not check, and would be harmed. */
void bin_refuse_enum(const struct type *type, uint64_t position, struct error *err);
void bin_refuse_nanos(uint32_t nanos, struct error *err);
