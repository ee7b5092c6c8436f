/* SPL's types plus those that SQL needs, and the schema: a tuple type shared by reference. */
#pragma once

#include "codec/base/arena.h"
#include "codec/base/error.h"
#include "codec/value.h"

/* So many fields of one row may take no bytes of its record: absent ones in JSON, and nested tuples in `bin`. */
enum { ROW_MAX_FREE_FIELDS = 4000000 };

enum { TYPE_MAX_DEPTH = 64, TYPE_MAX_BOUND = INT32_MAX };

#define TYPE_KINDS(X)           \
    X(BOOLEAN, "boolean")       \
    X(INT8, "int8")             \
    X(INT16, "int16")           \
    X(INT32, "int32")           \
    X(INT64, "int64")           \
    X(UINT8, "uint8")           \
    X(UINT16, "uint16")         \
    X(UINT32, "uint32")         \
    X(UINT64, "uint64")         \
    X(FLOAT32, "float32")       \
    X(FLOAT64, "float64")       \
    X(DECIMAL32, "decimal32")   \
    X(DECIMAL64, "decimal64")   \
    X(DECIMAL128, "decimal128") \
    X(DECIMAL, "decimal")       \
    X(COMPLEX32, "complex32")   \
    X(COMPLEX64, "complex64")   \
    X(TIMESTAMP, "timestamp")   \
    X(DATE, "date")             \
    X(TIME, "time")             \
    X(DATETIME, "datetime")     \
    X(RSTRING, "rstring")       \
    X(USTRING, "ustring")       \
    X(XML, "xml")               \
    X(BLOB, "blob")             \
    X(ENUM, "enum")             \
    X(LIST, "list")             \
    X(SET, "set")               \
    X(MAP, "map")               \
    X(TUPLE, "tuple")

enum type_kind {
#define X(id, word) TYPE_##id,
    TYPE_KINDS(X)
#undef X
};

/* optional<T> is T with `optional` set. */
struct type {
    enum type_kind kind;
    bool optional;
    uint32_t bound;             /* rstring, list, set, map; 0 is unbounded */
    uint8_t precision, scale;   /* decimal(p,s). A bare `decimal` has precision 0: 38 digits at any scale */
    const struct type *key;     /* map */
    const struct type *element; /* list, set, and a map's values */
    uint32_t count;             /* of `fields` or `names` */
    const struct field *fields; /* tuple */
    const char *const *names;   /* enum */
    const char *xml_schema;     /* xml: what follows the keyword, as written; or NULL */
};

struct field {
    const char *name;
    const struct type *type;
};

const char *type_kind_name(enum type_kind kind);

static inline bool type_is_signed(const struct type *type)
{
    return type->kind >= TYPE_INT8 && type->kind <= TYPE_INT64;
}

static inline bool type_is_unsigned(const struct type *type)
{
    return type->kind >= TYPE_UINT8 && type->kind <= TYPE_UINT64;
}

static inline bool type_is_integer(const struct type *type)
{
    return type_is_signed(type) || type_is_unsigned(type);
}

static inline bool type_is_float(const struct type *type)
{
    return type->kind == TYPE_FLOAT32 || type->kind == TYPE_FLOAT64;
}

static inline bool type_is_decimal(const struct type *type)
{
    return type->kind >= TYPE_DECIMAL32 && type->kind <= TYPE_DECIMAL;
}

static inline bool type_is_complex(const struct type *type)
{
    return type->kind == TYPE_COMPLEX32 || type->kind == TYPE_COMPLEX64;
}

static inline bool type_is_timestamp(const struct type *type)
{
    return type->kind == TYPE_TIMESTAMP;
}

/* It names a day, and perhaps a time of that day. */
static inline bool type_is_moment(const struct type *type)
{
    return type->kind == TYPE_DATE || type->kind == TYPE_DATETIME || type->kind == TYPE_TIMESTAMP;
}

static inline bool type_is_string(const struct type *type)
{
    return type->kind == TYPE_RSTRING || type->kind == TYPE_USTRING;
}

/* A string, xml or blob. */
static inline bool type_is_bytes(const struct type *type)
{
    return type->kind >= TYPE_RSTRING && type->kind <= TYPE_BLOB;
}

/* A list, set, map or tuple. */
static inline bool type_is_composite(const struct type *type)
{
    return type->kind >= TYPE_LIST;
}

/* 8, 16, 32 or 64. */
static inline unsigned type_integer_bits(const struct type *integer)
{
    return 8U << (integer->kind - TYPE_INT8) % 4U;
}

/* The type of that kind with no bound or parameter, for a kind that needs none. */
const struct type *type_plain(enum type_kind kind);

/* A composite or complex value is an array of items: a map's are key, value, key, value... */
size_t type_item_count(const struct type *type, const struct value *value);
const struct type *type_of_item(const struct type *type, size_t index);

/* Fails if a string of `size` bytes, or a collection of `size` members, is past the type's bound. */
MUST_CHECK bool type_check_bound(const struct type *type, size_t size, struct error *err);

/* Whether Streams can declare the type. It lacks date, time, datetime, decimal(p,s) and names that need quotes. */
MUST_CHECK bool type_check_spl(const struct type *type, struct error *err);

/* Parses any type string. The result lives in `arena`. */
MUST_CHECK const struct type *type_parse(struct bytes text, struct arena *arena, struct error *err);

/* Appends the canonical spelling. A name that is not an SPL identifier (a SQL column's) goes in double quotes. */
void type_print(const struct type *type, struct buffer *out);

/* The canonical spelling, in `arena`. */
const char *type_text(const struct type *type, struct arena *arena);

bool type_equal(const struct type *a, const struct type *b);

/* Whether the type, or any that is nested in it, passes the test. */
bool type_holds(const struct type *type, bool (*test)(const struct type *type));

/* Few formats have a place for its machine id. */
static inline bool type_holds_timestamp(const struct type *type)
{
    return type_holds(type, type_is_timestamp);
}

/* The index of a tuple's field, or -1. To look up many names, see name_index.h. */
int type_find_field(const struct type *tuple, const char *name);

/* Immutable. Whatever keeps a plan for a schema holds a reference, so comparing pointers tells that it still fits. */
struct schema {
    const struct type *tuple;
    const char *text; /* canonical */
    unsigned references;
    struct arena arena;
};

MUST_CHECK struct schema *schema_parse(struct bytes text, struct error *err);

/* Copies the fields and their types. Fails on no fields or a repeated name. */
MUST_CHECK struct schema *schema_from_fields(const struct field *fields, size_t count, struct error *err);

/* A new reference to a schema with the fields of the tuple `more` after its own. */
MUST_CHECK struct schema *schema_extend(struct schema *schema, const struct type *more, struct error *err);

bool schema_equal(const struct schema *a, const struct schema *b);

/* Both accept NULL. */
struct schema *schema_retain(struct schema *schema);
void schema_release(struct schema *schema);

/* The column that an option names, or -1 if `name` is NULL. */
MUST_CHECK bool schema_find_column(const struct schema *schema, const char *option, const char *name, int *column,
                                   struct error *err);
