/* Converts values from one type to another, exactly or not at all. docs/types.md lists the pairs. */
#pragma once

#include "codec/name_index.h"

struct cast;

/* `value` is not null, and `out` starts as a copy of it. */
typedef bool convert_fn(const struct cast *cast, const struct value *value, struct arena *arena, struct value *out,
                        struct error *err);

struct cast {
    const struct type *from, *to;
    convert_fn *convert;      /* NULL if every value but null stays as it is */
    const struct cast *items; /* for each field of `to`; or for the even and the odd items of any other composite */
    const int *positions;     /* of each field of `to` in `from`, or of each enum name of `from` in `to`; or -1 */
    struct name_index names;  /* of `to`, if it is an enum */
};

/* Fails if no value could ever convert. The plan lives in `arena` and points to both types. */
MUST_CHECK const struct cast *cast_plan(const struct type *from, const struct type *to, struct arena *arena,
                                        struct error *err);

/* Whether every value of `from` is a value of `to` as it stands, so that the cast need not be applied. */
static inline bool cast_is_identity(const struct cast *cast)
{
    return !cast->convert && (cast->to->optional || !cast->from->optional);
}

/* `out` may be `value`, and points into it and `arena`. Fails on a value that `to` cannot hold exactly. */
MUST_CHECK static inline bool cast_value(const struct cast *cast, const struct value *value, struct arena *arena,
                                         struct value *out, struct error *err)
{
    struct value given = *value;
    *out = given;
    if (UNLIKELY(value_is_null(&given)))
        return cast->to->optional || error_set(err, "expected %s, found null", type_kind_name(cast->to->kind));
    return !cast->convert || cast->convert(cast, &given, arena, out, err);
}
