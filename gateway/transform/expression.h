/* A compiled expression: a tree whose nodes know their type and how to evaluate themselves. */
#pragma once

#include "gateway/transform/place.h"
#include "gateway/transform/transform.h"

/* What one expression may build for one row: in any one text, and in all of them. */
#define EXPRESSION_MAX_TEXT (16 * MIB)
#define EXPRESSION_MAX_BUILT (64 * MIB)

/* The row in hand. The owner frees `text`. */
struct evaluation {
    const struct value *columns;
    const struct value *slots; /* variables and derived columns */
    const struct row_context *context;
    struct arena *arena;
    struct error *err;
    struct buffer text; /* where a function builds its result */
    size_t built;
};

struct expression;

typedef bool evaluate_fn(const struct expression *expression, struct evaluation *row, struct value *out);

/* Computes a call from its arguments' values, none of which is null. */
typedef bool apply_fn(const struct expression *call, const struct value *arguments, struct evaluation *row,
                      struct value *out);

struct expression {
    evaluate_fn *evaluate;
    size_t index; /* of a column, a slot or a field */
    struct value constant;
    const struct expression **arguments;
    size_t count;
    apply_fn *apply;
    int variant;      /* which of the functions that share this code */
    const void *plan; /* what the function worked out in advance */
    struct type type;
    bool untyped; /* a bare null, which takes whatever type its place needs */
    struct place place;
};

/* The kinds of leaf, and a field of the tuple that is its argument. */
evaluate_fn evaluate_constant, evaluate_column, evaluate_slot, evaluate_field;

/* Evaluates the arguments, at most EXPRESSION_MAX_ARGUMENTS, and gives null if any is; else calls `apply`. */
enum { EXPRESSION_MAX_ARGUMENTS = 4 };
evaluate_fn evaluate_call;

static inline bool expression_is_constant(const struct expression *expression)
{
    return expression->evaluate == evaluate_constant;
}

/* A constant that is not null. */
static inline bool expression_is_known(const struct expression *expression)
{
    return expression_is_constant(expression) && !value_is_null(&expression->constant);
}

static inline bool expression_is_column(const struct expression *expression)
{
    return expression->evaluate == evaluate_column;
}

struct expression *expression_copy(const struct expression *expression, struct arena *arena);
struct expression *constant_new(enum type_kind kind, struct value value, struct place place, struct arena *arena);

/* A copy of a call, or its value if that is the same for every row. One that would fail is left to fail when reached.
 */
const struct expression *expression_folded(const struct expression *call, struct arena *arena);

/* For a part of the expression that is being evaluated. */
MUST_CHECK static inline bool evaluate(const struct expression *part, struct evaluation *row, struct value *out)
{
    if (!expression_is_column(part))
        return part->evaluate(part, row, out);
    *out = row->columns[part->index];
    return true;
}

/* The value points into the row, the row's arena or the expression. */
MUST_CHECK static inline bool expression_evaluate(const struct expression *whole, struct evaluation *row,
                                                  struct value *out)
{
    row->built = 0;
    return evaluate(whole, row, out);
}

/* Whether a truth value is true, and neither false nor unknown. */
static inline bool value_is_true(const struct value *truth)
{
    return !value_is_null(truth) && truth->boolean;
}

/* Counts memory that a function is about to take against EXPRESSION_MAX_BUILT. */
MUST_CHECK bool evaluation_charge(struct evaluation *row, size_t size);

/* Fails if a text may not be this large. */
MUST_CHECK bool evaluation_check_text(struct evaluation *row, size_t size);

/* Makes a value of what was appended to `row->text`, and empties that for the next function. */
MUST_CHECK bool evaluation_take_text(struct evaluation *row, struct value *out);
