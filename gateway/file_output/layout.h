/* What the files of a bundle look like. It travels with the rows, so they are published as they were meant to be even
 * if the configuration has changed since. */
#pragma once

#include "codec/base/arena.h"
#include "codec/stream/compression.h"
#include "gateway/core/json.h"

struct layout {
    struct bytes header;
    const char *shape;     /* the format and columns in words, or "" if no schema is known yet */
    const char *extension; /* for generated names */
    const char *table;     /* the definition of the Hive table that the files are for, as JSON; or NULL */
    enum compression compression;
    uint32_t parts;
    bool merges;
    bool has_lines;
    bool is_positional; /* only their order tells the columns apart */
    bool has_folders;   /* partition_by */
    bool is_serial;     /* each bundle makes new files; else they keep their names, and grow */

    /* Of one bundle. */
    bool replaces;    /* what is there */
    bool is_first;    /* every part is made, also one with no rows */
    int64_t began_at; /* milliseconds since 1970 */
};

void layout_encode(const struct layout *layout, struct buffer *out);
MUST_CHECK bool layout_decode(struct bytes text, struct arena *arena, struct layout *layout, struct error *err);

/* Equal for layouts whose rows can share a file. */
int64_t layout_fingerprint(const struct layout *layout);

/* How many files each folder gets. */
static inline uint32_t layout_file_count(const struct layout *layout)
{
    return layout->merges ? 1 : layout->parts;
}

/* Any bytes as a JSON string, and back into `arena`. */
json_t *json_of_hex(struct bytes bytes);
struct bytes json_hex_at(const json_t *object, const char *key, struct arena *arena);
