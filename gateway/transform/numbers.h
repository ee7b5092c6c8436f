/* Numbers of any type, as expressions read and hold them. */
#pragma once

#include "codec/scalar/decimal.h"

static inline bool type_is_number(const struct type *type)
{
    return type_is_integer(type) || type_is_float(type) || type_is_decimal(type);
}

static inline __int128 integer_of(const struct type *type, const struct value *integer)
{
    return type_is_unsigned(type) ? (__int128)integer->natural : integer->integer;
}

struct value value_of_decimal(struct decimal decimal, struct arena *arena);

struct bytes without_blanks(struct bytes text);

/* Reads a finite number, with or without blanks around it. */
MUST_CHECK bool number_from_text(struct bytes text, struct decimal *out, struct error *err);
