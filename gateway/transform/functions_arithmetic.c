/* Arithmetic. It is floating-point if an operand is a float, and otherwise exact. */
#include <math.h>

#include "codec/scalar/decimal_math.h"
#include "gateway/transform/conversion.h"

enum operation { ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER };

static __int128 integer_argument(const struct expression *call, const struct value *arguments, size_t index)
{
    return integer_of(&call->arguments[index]->type, &arguments[index]);
}

static bool integer_overflow(const struct expression *call, struct evaluation *row)
{
    return error_set(row->err, "overflow: the result does not fit %s", type_kind_name(call->type.kind));
}

static bool apply_to_integers(const struct expression *call, const struct value *arguments, struct evaluation *row,
                              struct value *out)
{
    __int128 a = integer_argument(call, arguments, 0), b = integer_argument(call, arguments, 1), result;
    if (call->variant == REMAINDER) {
        if (!b)
            return error_set(row->err, "division by zero");
        result = a % b;
    } else if (call->variant != MULTIPLY) {
        result = call->variant == ADD ? a + b : a - b;
    } else if (__builtin_mul_overflow(a, b, &result)) {
        return integer_overflow(call, row);
    }
    *out = (struct value){ .natural = (uint64_t)result };
    bool fits = result == (call->type.kind == TYPE_UINT64 ? (__int128)out->natural : out->integer);
    return fits || integer_overflow(call, row);
}

static double compute_floats(enum operation operation, double a, double b)
{
    switch (operation) {
    case ADD:
        return a + b;
    case SUBTRACT:
        return a - b;
    case MULTIPLY:
        return a * b;
    case DIVIDE:
        return a / b;
    default:
        return fmod(a, b);
    }
}

static bool apply_to_floats(const struct expression *call, const struct value *arguments, struct evaluation *row,
                            struct value *out)
{
    double a = arguments[0].float64, b = arguments[1].float64;
    if (b == 0 && (call->variant == DIVIDE || call->variant == REMAINDER))
        return error_set(row->err, "division by zero");
    *out = (struct value){ .float64 = compute_floats(call->variant, a, b) };
    return !isinf(out->float64) || isinf(a) || isinf(b) ||
           error_set(row->err, "overflow: the result does not fit float64");
}

static bool apply_to_decimals(const struct expression *call, const struct value *arguments, struct evaluation *row,
                              struct value *out)
{
    static decimal_operation_fn *const operations[] = {
        [ADD] = decimal_add,       [SUBTRACT] = decimal_subtract,   [MULTIPLY] = decimal_multiply,
        [DIVIDE] = decimal_divide, [REMAINDER] = decimal_remainder,
    };
    struct decimal result;
    if (!operations[call->variant](arguments[0].decimal, arguments[1].decimal, &result, row->err))
        return false;
    *out = value_of_decimal(result, row->arena);
    return true;
}

static bool apply_nearest_float(const struct expression *call, const struct value *arguments, struct evaluation *row,
                                struct value *out)
{
    if (type_is_integer(&call->arguments[0]->type)) {
        *out = (struct value){ .float64 = (double)integer_argument(call, arguments, 0) };
        return true;
    }
    *out = (struct value){ .float64 = decimal_nearest_double(arguments[0].decimal) };
    return isfinite(out->float64) || arguments[0].decimal->form != DECIMAL_FINITE ||
           error_set(row->err, "overflow: the operand does not fit float64");
}

static enum type_kind result_kind(const struct expression *call)
{
    enum type_kind common = common_number_kind(call->arguments[0], call->arguments[1]);
    if (common == TYPE_FLOAT64)
        return common;
    if (call->variant == DIVIDE || (call->variant == SUBTRACT && common == TYPE_UINT64))
        return TYPE_DECIMAL;
    return common;
}

static bool plan_arithmetic(struct compiler *compiler, struct expression *call)
{
    enum type_kind kind = call->type.kind = result_kind(call);
    if (type_is_integer(&call->type)) {
        call->apply = apply_to_integers;
        return true;
    }
    call->apply = kind == TYPE_DECIMAL ? apply_to_decimals : apply_to_floats;
    for (size_t i = 0; i < call->count; i++) {
        const struct expression *operand = call->arguments[i];
        bool rounds = kind == TYPE_FLOAT64 && !type_is_float(&operand->type);
        call->arguments[i] = rounds ? convert_by(compiler, operand, type_plain(kind), apply_nearest_float)
                                    : convert_number(compiler, operand, kind);
    }
    return true;
}

enum sign_change { SIGN_KEPT, SIGN_REVERSED, SIGN_DROPPED };

static bool flips(enum sign_change change, bool negative)
{
    return change == SIGN_REVERSED || (change == SIGN_DROPPED && negative);
}

static bool apply_sign(const struct expression *call, const struct value *arguments, struct evaluation *row,
                       struct value *out)
{
    *out = arguments[0];
    if (type_is_decimal(&call->type)) {
        struct decimal decimal = *out->decimal;
        if (flips(call->variant, decimal.negative))
            decimal.negative = !decimal.negative && (decimal.coefficient || decimal.form != DECIMAL_FINITE);
        *out = value_of_decimal(decimal, row->arena);
    } else if (call->type.kind == TYPE_FLOAT32 && flips(call->variant, signbit(out->float32))) {
        out->float32 = -out->float32;
    } else if (call->type.kind == TYPE_FLOAT64 && flips(call->variant, signbit(out->float64))) {
        out->float64 = -out->float64;
    } else if (call->type.kind == TYPE_INT64 && flips(call->variant, out->integer < 0)) {
        return !__builtin_sub_overflow(0, out->integer, &out->integer) || integer_overflow(call, row);
    }
    return true;
}

static bool plan_sign(struct compiler *compiler, struct expression *call)
{
    const struct expression *operand = call->arguments[0];
    if (operand->type.kind == TYPE_UINT64 && call->variant == SIGN_REVERSED)
        operand = convert_number(compiler, operand, TYPE_DECIMAL);
    else if (operand->type.kind != TYPE_UINT64 && type_is_integer(&operand->type))
        operand = convert_number(compiler, operand, TYPE_INT64);
    call->arguments[0] = operand;
    call->type = operand->type;
    return true;
}

const struct function arithmetic_functions[] = {
    { "+", { A_NUMBER, A_NUMBER }, .plan = plan_arithmetic, .variant = ADD },
    { "-", { A_NUMBER, A_NUMBER }, .plan = plan_arithmetic, .variant = SUBTRACT },
    { "*", { A_NUMBER, A_NUMBER }, .plan = plan_arithmetic, .variant = MULTIPLY },
    { "/", { A_NUMBER, A_NUMBER }, .plan = plan_arithmetic, .variant = DIVIDE },
    { "Mod", { A_NUMBER, A_NUMBER }, .plan = plan_arithmetic, .variant = REMAINDER },
    { "the sign +", { A_NUMBER }, .apply = apply_sign, .plan = plan_sign, .variant = SIGN_KEPT },
    { "the sign -", { A_NUMBER }, .apply = apply_sign, .plan = plan_sign, .variant = SIGN_REVERSED },
    { "Abs", { A_NUMBER }, .apply = apply_sign, .plan = plan_sign, .variant = SIGN_DROPPED },
    { 0 },
};
