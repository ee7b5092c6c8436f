/* An Avro schema as a tree that reading and writing follow, and the tuple type of its data. docs/avro.md has the
 * correspondence. */
#pragma once

#include "codec/format.h"

/* Attributes that other readers ignore. They keep what Avro has no way to say about a type. */
#define AVRO_EXACT_TYPE "wavegate.type"
#define AVRO_EXACT_KEY "wavegate.key"
#define AVRO_EXACT_NAME "wavegate.name"
#define AVRO_EXACT_BOUND "wavegate.bound"

/* Beside a document's "type": a list of the schemas that define the names it uses. */
#define AVRO_REFERENCES "wavegate.references"

/* How a value lies in the bytes. The primitive types come first. */
enum avro_kind {
    AVRO_NULL,
    AVRO_BOOLEAN,
    AVRO_INT,
    AVRO_LONG,
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_BYTES,
    AVRO_STRING,
    AVRO_FIXED,
    AVRO_ENUM,
    AVRO_ARRAY,
    AVRO_MAP,
    AVRO_RECORD,
    AVRO_UNION,
};

/* What a value means. */
enum avro_meaning {
    AVRO_AS_NULL,
    AVRO_AS_BOOLEAN,
    AVRO_AS_INTEGER, /* also a date, and an enum's position */
    AVRO_AS_FLOAT32,
    AVRO_AS_FLOAT64,
    AVRO_AS_MOMENT,
    AVRO_AS_TEXT,
    AVRO_AS_BLOB,
    AVRO_AS_DECIMAL,
    AVRO_AS_UINT64,
    AVRO_AS_BIG_DECIMAL,
    AVRO_AS_DECIMAL_TEXT,
    AVRO_AS_UUID,
    AVRO_AS_DURATION,
    AVRO_AS_COLLECTION,
    AVRO_AS_FIELDS,
    AVRO_AS_PRESENCE, /* a record with no fields, which is `true` */
    AVRO_AS_OPTIONAL, /* a union with one branch that is not null */
    AVRO_AS_CHOICE,   /* any other union: a tuple in which only the branch taken is not null */
};

struct avro_node {
    enum avro_kind kind;
    enum avro_meaning meaning;
    int64_t least, greatest; /* of an int, a long or an enum's position */
    uint32_t ticks_a_second; /* of a moment */
    uint32_t size;           /* of a fixed */
    int32_t scale;           /* of a decimal */

    /* A record's fields; a union's branches; or one member of a collection, which for a map is a key and a value. */
    const struct avro_node **items;
    uint32_t count;
    uint32_t null_branch; /* `count` if there is none */

    struct type type;
    const char *name; /* its own without the namespace, or else its kind's */
    bool is_hollow;   /* its values take no bytes */
    unsigned depth;
    size_t weight; /* its nodes and the letters of their names, with each named type counted wherever it is used */
};

struct avro_plan {
    const struct avro_node *root; /* a record, whose fields are the columns */
    bool is_bare_bytes;           /* the schema is just "bytes" */
    struct schema *schema;
};

/* The nodes live in `arena`. The caller releases the schema. */
MUST_CHECK bool avro_plan_parse(struct bytes document, struct arena *arena, struct avro_plan *plan, struct error *err);

/* The schema for rows of this type, as one line of JSON in `arena`. */
MUST_CHECK const char *avro_derive_schema(const struct type *tuple, enum avro_time_unit unit, struct arena *arena,
                                          struct error *err);

static inline uint32_t avro_branch_field(const struct avro_node *choice, uint32_t branch)
{
    return branch - (branch > choice->null_branch);
}
