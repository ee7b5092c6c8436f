/* A column as its database describes it, and the rows that pass between the core and a driver.
 *
 * Such a row is a 16-bit count of fields, then for each a 32-bit size (-1 for null) and its bytes, all big-endian. That
 * is a row of PostgreSQL's binary COPY. A field is text, but for a blob and for a column with a `binary` form. */
#pragma once

#include <endian.h>

#include "codec/type.h"

struct sql_column {
    const char *name;
    struct type type;                   /* what it holds exactly; never optional */
    const struct postgres_form *binary; /* or NULL */
    int native_type;                    /* the driver's own number for it */
    uint32_t max_characters;            /* of a string; 0 is no limit */
    int fraction_digits;                /* of a second that a time keeps */
    bool has_scale;                     /* a bare `decimal` is nevertheless rounded to `scale` digits after the point */
    int scale;
    bool is_untyped;                 /* SQLite: it holds anything, and `type` is only what it was first seen to hold */
    bool is_numeric_hint;            /* SQLite: whatever looks like a number is kept as an integer or a double */
    bool needs_cast;                 /* PostgreSQL: it travels as text or, with a `binary` form, as numeric */
    const struct mysql_quirk *quirk; /* or NULL; with one, `declared` is the type in MySQL's words */
    const char *declared;
};

/* With all that it points to. */
void sql_column_copy(struct sql_column *copy, const struct sql_column *column, struct arena *arena);

/* Changes whenever a column does. */
uint64_t sql_columns_fingerprint(const struct sql_column *columns, size_t count);

/* Both return false if the column cannot hold the value exactly, but for the digits of a second that it drops. */

/* Appends a field. `out` may be left with a part of it. */
MUST_CHECK bool sql_field_write(const struct sql_column *column, const struct value *value, struct buffer *out,
                                struct error *err);

/* `field` is as sql_next_field gives it. The value points into it and `arena`. */
MUST_CHECK bool sql_field_read(const struct sql_column *column, struct bytes field, struct arena *arena,
                               struct value *out, struct error *err);

/* Appends the text by which SQL knows a value that is not null. A blob's is its bytes. */
MUST_CHECK bool sql_value_print(const struct type *type, const struct value *value, struct buffer *out,
                                struct error *err);

/* Reads such text. A time without a zone is taken to be in UTC. */
MUST_CHECK bool sql_value_parse(const struct type *type, struct bytes text, struct arena *arena, struct value *out,
                                struct error *err);

#define SQL_BIG_ENDIAN(bits)                                                  \
    static inline void put_be##bits(struct buffer *out, int##bits##_t number) \
    {                                                                         \
        uint##bits##_t big = htobe##bits((uint##bits##_t)number);             \
        buffer_append(out, &big, sizeof big);                                 \
    }                                                                         \
    static inline int##bits##_t get_be##bits(const char *at)                  \
    {                                                                         \
        uint##bits##_t big;                                                   \
        memcpy(&big, at, sizeof big);                                         \
        return (int##bits##_t)be##bits##toh(big);                             \
    }
SQL_BIG_ENDIAN(16)
SQL_BIG_ENDIAN(32)
SQL_BIG_ENDIAN(64)
#undef SQL_BIG_ENDIAN

/* A null field has no data. */
static inline void sql_add_field(struct buffer *out, struct bytes field)
{
    put_be32(out, field.data ? (int32_t)field.size : -1);
    buffer_append(out, field.data, field.size);
}

/* What is appended between these two becomes a field. */
static inline size_t sql_begin_field(struct buffer *out)
{
    put_be32(out, 0);
    return out->size;
}

static inline void sql_end_field(struct buffer *out, size_t start)
{
    uint32_t size = htobe32((uint32_t)(out->size - start));
    memcpy(out->data + start - sizeof size, &size, sizeof size);
}

/* Each moves `at` past what it reads. */
static inline int sql_next_count(const char **at)
{
    *at += sizeof(int16_t);
    return get_be16(*at - sizeof(int16_t));
}

static inline struct bytes sql_next_field(const char **at)
{
    int32_t size = get_be32(*at);
    const char *data = *at += sizeof size;
    if (size < 0)
        return (struct bytes){ 0 };
    *at += size;
    return (struct bytes){ data, (size_t)size };
}

static inline struct bytes sql_next_row(const char **at)
{
    const char *start = *at;
    for (int count = abs(sql_next_count(at)); count > 0; count--)
        sql_next_field(at);
    return (struct bytes){ start, (size_t)(*at - start) };
}

/* The field of that index in the row at `at`. */
static inline struct bytes sql_field_at(const char *at, size_t index)
{
    sql_next_count(&at);
    while (index--)
        sql_next_field(&at);
    return sql_next_field(&at);
}
