/* PostgreSQL's types and their binary forms. */
#pragma once

#include "gateway/sql/column.h"

struct postgres_form {
    unsigned oid, array_oid;
    enum type_kind kind;
    bool (*write)(const struct sql_column *column, const struct value *value, struct buffer *out, struct error *err);
    bool (*read)(const struct sql_column *column, struct bytes field, struct arena *arena, struct value *out,
                 struct error *err);
};

/* A type whose binary form is not known here makes a column of text with no `binary`. */
struct sql_column postgres_column(unsigned oid, int modifier, struct arena *arena);

/* Whether a field is the value's bytes as they are. */
bool postgres_is_verbatim(const struct postgres_form *form);

/* What precedes the `count` fields of an array of one dimension. */
void postgres_begin_array(const struct postgres_form *element, size_t count, struct buffer *out);
