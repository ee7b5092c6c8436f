/* Reading decimals from text, and rounding them. */
#include "codec/scalar/decimal_math.h"
#include "gateway/transform/conversion.h"

static bool apply_string_to_decimal(const struct expression *call, const struct value *arguments,
                                    struct evaluation *row, struct value *out)
{
    struct decimal decimal;
    if (!number_from_text(value_bytes(&arguments[0]), &decimal, row->err))
        return false;
    *out = value_of_decimal(decimal, row->arena);
    return true;
}

static bool apply_rounding(const struct expression *call, const struct value *arguments, struct evaluation *row,
                           struct value *out)
{
    struct decimal decimal;
    if (!decimal_round(arguments[0].decimal, call->type.scale, call->variant, &decimal, row->err))
        return false;
    *out = value_of_decimal(decimal, row->arena);
    return true;
}

static bool plan_rounding(struct compiler *compiler, struct expression *call)
{
    static const char *const roundings[] = {
        [ROUND_CEILING] = "ceil",
        [ROUND_FLOOR] = "floor",
        [ROUND_TOWARDS_ZERO] = "trunc_zero",
        [ROUND_HALF_AWAY_FROM_ZERO] = "round_inf",
        NULL,
    };
    const struct expression *scale = call->arguments[1];
    if (!expression_is_known(scale) || scale->constant.natural > DECIMAL_MAX_DIGITS)
        return place_error(scale->place, compiler->err, "the scale must be a constant from 0 to %d",
                           DECIMAL_MAX_DIGITS);
    call->arguments[0] = convert_number(compiler, call->arguments[0], TYPE_DECIMAL);
    call->type.precision = DECIMAL_MAX_DIGITS;
    call->type.scale = (uint8_t)scale->constant.natural;
    return setting_choice(call->arguments[2], roundings, &call->variant, compiler->err);
}

const struct function decimal_functions[] = {
    { "StringToDecimal", { A_TEXT }, TYPE_DECIMAL, apply_string_to_decimal },
    { "DecimalToDecimal", { A_NUMBER, AN_INTEGER, A_SETTING }, TYPE_DECIMAL, apply_rounding, .plan = plan_rounding },
    { 0 },
};
