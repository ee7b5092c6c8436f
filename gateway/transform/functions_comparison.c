/* The comparison operators, Min and Max. */
#include <float.h>
#include <math.h>

#include "codec/scalar/decimal_math.h"
#include "codec/value_compare.h"
#include "gateway/transform/conversion.h"

enum { UNEQUAL = ORDER_LESS | ORDER_GREATER | ORDER_NONE };

typedef enum order order_fn(const struct value *a, const struct value *b);

static enum order order_booleans(const struct value *a, const struct value *b)
{
    return ORDER_OF(a->boolean, b->boolean);
}

static enum order order_integers(const struct value *a, const struct value *b)
{
    return ORDER_OF(a->integer, b->integer);
}

static enum order order_naturals(const struct value *a, const struct value *b)
{
    return ORDER_OF(a->natural, b->natural);
}

static enum order order_floats32(const struct value *a, const struct value *b)
{
    return isunordered(a->float32, b->float32) ? ORDER_NONE : ORDER_OF(a->float32, b->float32);
}

static enum order order_floats64(const struct value *a, const struct value *b)
{
    return isunordered(a->float64, b->float64) ? ORDER_NONE : ORDER_OF(a->float64, b->float64);
}

static enum order order_decimals(const struct value *a, const struct value *b)
{
    return decimal_order(a->decimal, b->decimal);
}

static enum order order_times(const struct value *a, const struct value *b)
{
    return a->seconds == b->seconds ? ORDER_OF(a->nanos, b->nanos) : ORDER_OF(a->seconds, b->seconds);
}

static enum order order_texts(const struct value *a, const struct value *b)
{
    size_t shared = a->size < b->size ? a->size : b->size;
    int difference = shared ? memcmp(a->data, b->data, shared) : 0;
    return difference ? ORDER_OF(difference, 0) : ORDER_OF(a->size, b->size);
}

/* Good for = and <> only, which most texts settle by their size or first byte. */
static enum order match_texts(const struct value *a, const struct value *b)
{
    if (a->size != b->size || (a->size && a->data[0] != b->data[0]))
        return ORDER_NONE;
    return bytes_equal(value_bytes(a), value_bytes(b)) ? ORDER_EQUAL : ORDER_NONE;
}

static enum order order_integer_to_float(const struct value *a, const struct value *b)
{
    _Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold every int64");
    return isnan(b->float64) ? ORDER_NONE : ORDER_OF((long double)a->integer, (long double)b->float64);
}

static enum order order_decimal_to_float(const struct value *a, const struct value *b)
{
    return decimal_order_to_double(a->decimal, b->float64);
}

struct ordering {
    order_fn *order;
    evaluate_fn *column_to_constant;
};

/* Most constraints hold a column against a constant, so each ordering has code for just that, with no call in it. */
#define ORDERING(name, order)                                                                             \
    static bool evaluate_##name(const struct expression *call, struct evaluation *row, struct value *out) \
    {                                                                                                     \
        const struct value *column = &row->columns[call->index];                                          \
        if (UNLIKELY(value_is_null(column)))                                                              \
            *out = VALUE_NULL;                                                                            \
        else                                                                                              \
            *out = (struct value){ .boolean = order(column, &call->constant) & call->variant };           \
        return true;                                                                                      \
    }                                                                                                     \
    static const struct ordering name = { order, evaluate_##name }

ORDERING(of_booleans, order_booleans);
ORDERING(of_integers, order_integers);
ORDERING(of_naturals, order_naturals);
ORDERING(of_floats32, order_floats32);
ORDERING(of_floats64, order_floats64);
ORDERING(of_decimals, order_decimals);
ORDERING(of_times, order_times);
ORDERING(of_texts, order_texts);
ORDERING(of_texts_for_equality, match_texts);
ORDERING(of_integer_to_float, order_integer_to_float);
ORDERING(of_decimal_to_float, order_decimal_to_float);

/* For two values of one type; or NULL. */
static const struct ordering *ordering_of(const struct type *type)
{
    if (type_is_signed(type) || type->kind == TYPE_DATE)
        return &of_integers;
    if (type_is_unsigned(type) || type->kind == TYPE_ENUM)
        return &of_naturals;
    if (type_is_float(type))
        return type->kind == TYPE_FLOAT32 ? &of_floats32 : &of_floats64;
    if (type_is_decimal(type))
        return &of_decimals;
    if (type->kind == TYPE_TIMESTAMP || type->kind == TYPE_DATETIME || type->kind == TYPE_TIME)
        return &of_times;
    if (type_is_string(type) || type->kind == TYPE_XML || type->kind == TYPE_BLOB)
        return &of_texts;
    return type->kind == TYPE_BOOLEAN ? &of_booleans : NULL;
}

static bool no_order(struct compiler *compiler, const struct expression *call)
{
    return place_error(call->place, compiler->err, "values of %.200s have no order",
                       type_text(&call->arguments[0]->type, compiler->arena));
}

static bool apply_comparison(const struct expression *call, const struct value *arguments, struct evaluation *row,
                             struct value *out)
{
    const struct ordering *ordering = call->plan;
    return return_boolean(out, ordering->order(&arguments[0], &arguments[1]) & call->variant);
}

static bool apply_equality(const struct expression *call, const struct value *arguments, struct evaluation *row,
                           struct value *out)
{
    bool equal = value_equal(&call->arguments[0]->type, &arguments[0], &arguments[1]);
    return return_boolean(out, equal == (call->variant == ORDER_EQUAL));
}

static void swap_sides(struct expression *call)
{
    const struct expression *left = call->arguments[0];
    call->arguments[0] = call->arguments[1];
    call->arguments[1] = left;
    int sides = call->variant & (ORDER_LESS | ORDER_GREATER);
    if (sides == ORDER_LESS || sides == ORDER_GREATER)
        call->variant ^= ORDER_LESS | ORDER_GREATER;
}

static bool is_exact_number(const struct type *type)
{
    return type_is_integer(type) || type_is_decimal(type);
}

/* No one type holds both a float and an integer or a decimal, so they meet as they are. */
static void plan_exact_to_float(struct compiler *compiler, struct expression *call)
{
    if (type_is_float(&call->arguments[0]->type))
        swap_sides(call);
    bool is_signed = type_is_signed(&call->arguments[0]->type);
    call->arguments[0] = convert_number(compiler, call->arguments[0], is_signed ? TYPE_INT64 : TYPE_DECIMAL);
    call->arguments[1] = convert_number(compiler, call->arguments[1], TYPE_FLOAT64);
    call->plan = is_signed ? &of_integer_to_float : &of_decimal_to_float;
}

static bool plan_alike(struct compiler *compiler, struct expression *call)
{
    if (!unify(compiler, call->arguments, call->place))
        return false;
    if (expression_is_constant(call->arguments[0]))
        swap_sides(call);
    bool is_equality = call->variant == ORDER_EQUAL || call->variant == UNEQUAL;
    call->plan = ordering_of(&call->arguments[0]->type);
    if (is_equality && call->plan == &of_texts)
        call->plan = &of_texts_for_equality;
    if (!call->plan)
        call->apply = apply_equality;
    return call->plan || is_equality || no_order(compiler, call);
}

static bool plan_comparison(struct compiler *compiler, struct expression *call)
{
    const struct expression **sides = call->arguments;
    if (!adapt_constants(compiler, sides))
        return false;
    if ((type_is_float(&sides[0]->type) && is_exact_number(&sides[1]->type)) ||
        (is_exact_number(&sides[0]->type) && type_is_float(&sides[1]->type)))
        plan_exact_to_float(compiler, call);
    else if (!plan_alike(compiler, call))
        return false;

    const struct ordering *ordering = call->plan;
    if (ordering && expression_is_column(sides[0]) && expression_is_known(sides[1])) {
        call->evaluate = ordering->column_to_constant;
        call->index = sides[0]->index;
        call->constant = sides[1]->constant;
    }
    return true;
}

/* Min and Max. A NaN, which has no order even to itself, spreads. */
static bool apply_extreme(const struct expression *call, const struct value *arguments, struct evaluation *row,
                          struct value *out)
{
    order_fn *order = ((const struct ordering *)call->plan)->order;
    const struct value *second = &arguments[1];
    bool second_wins = order(second, &arguments[0]) & call->variant || order(second, second) == ORDER_NONE;
    *out = arguments[second_wins];
    return true;
}

static bool plan_extreme(struct compiler *compiler, struct expression *call)
{
    if (!unify(compiler, call->arguments, call->place))
        return false;
    call->type = call->arguments[0]->type;
    call->type.optional |= call->arguments[1]->type.optional;
    call->plan = ordering_of(&call->type);
    return call->plan || no_order(compiler, call);
}

#define COMPARISON(name, orders)                                                                                     \
    {                                                                                                                \
        name, { ANY_VALUE, ANY_VALUE }, TYPE_BOOLEAN, apply_comparison, .plan = plan_comparison, .variant = (orders) \
    }

const struct function comparison_functions[] = {
    COMPARISON("=", ORDER_EQUAL),
    COMPARISON("<>", UNEQUAL),
    COMPARISON("!=", UNEQUAL),
    COMPARISON("#", UNEQUAL),
    COMPARISON("<", ORDER_LESS),
    COMPARISON("<=", ORDER_LESS | ORDER_EQUAL),
    COMPARISON(">", ORDER_GREATER),
    COMPARISON(">=", ORDER_GREATER | ORDER_EQUAL),
    { "Min", { ANY_VALUE, ANY_VALUE }, .apply = apply_extreme, .plan = plan_extreme, .variant = ORDER_LESS },
    { "Max", { ANY_VALUE, ANY_VALUE }, .apply = apply_extreme, .plan = plan_extreme, .variant = ORDER_GREATER },
    { 0 },
};
