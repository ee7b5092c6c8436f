/* Truth values, choice and null. */
#include "gateway/transform/conversion.h"

/* And and Or. `variant` is the truth value that settles the result as soon as an operand has it. */
static bool evaluate_connective(const struct expression *call, struct evaluation *row, struct value *out)
{
    bool settling = call->variant;
    bool unknown = false;
    for (size_t i = 0; i < call->count; i++) {
        if (!evaluate(call->arguments[i], row, out))
            return false;
        if (value_is_null(out))
            unknown = true;
        else if (out->boolean == settling)
            return true;
    }
    if (unknown)
        *out = VALUE_NULL;
    return true;
}

static bool apply_not(const struct expression *call, const struct value *arguments, struct evaluation *row,
                      struct value *out)
{
    return return_boolean(out, !arguments[0].boolean);
}

static bool evaluate_if(const struct expression *call, struct evaluation *row, struct value *out)
{
    return evaluate(call->arguments[0], row, out) && evaluate(call->arguments[value_is_true(out) ? 1 : 2], row, out);
}

static bool plan_if(struct compiler *compiler, struct expression *call)
{
    const struct expression **branches = call->arguments + 1;
    if (!unify(compiler, branches, call->place))
        return false;
    call->type = branches[0]->type;
    call->type.optional |= branches[1]->type.optional;
    return true;
}

static bool plan_truth(struct compiler *compiler, struct expression *call)
{
    return return_boolean(&call->constant, call->variant);
}

static bool plan_null(struct compiler *compiler, struct expression *call)
{
    call->constant = VALUE_NULL;
    call->type.optional = true;
    call->untyped = true;
    return true;
}

static bool evaluate_is_null(const struct expression *call, struct evaluation *row, struct value *out)
{
    return evaluate(call->arguments[0], row, out) && return_boolean(out, value_is_null(out) == call->variant);
}

static bool plan_never_null(struct compiler *compiler, struct expression *call)
{
    call->type.optional = false;
    return true;
}

static bool evaluate_null_to_value(const struct expression *call, struct evaluation *row, struct value *out)
{
    return evaluate(call->arguments[0], row, out) && (!value_is_null(out) || evaluate(call->arguments[1], row, out));
}

static bool plan_null_to_value(struct compiler *compiler, struct expression *call)
{
    if (!unify(compiler, call->arguments, call->place))
        return false;
    call->type = call->arguments[0]->type;
    call->type.optional &= call->arguments[1]->type.optional;
    return true;
}

static bool plan_null_to(struct compiler *compiler, struct expression *call, enum type_kind kind, struct value value)
{
    const struct expression **pair = arena_calloc(compiler->arena, 2, sizeof(struct expression *));
    pair[0] = call->arguments[0];
    pair[1] = constant_new(kind, value, call->place, compiler->arena);
    call->arguments = pair;
    call->count = 2;
    return plan_null_to_value(compiler, call);
}

static bool plan_null_to_empty(struct compiler *compiler, struct expression *call)
{
    return plan_null_to(compiler, call, TYPE_RSTRING, value_of_bytes(bytes_of("")));
}

static bool plan_null_to_zero(struct compiler *compiler, struct expression *call)
{
    if (type_is_string(&call->arguments[0]->type) && !call->arguments[0]->untyped)
        return plan_null_to(compiler, call, TYPE_RSTRING, value_of_bytes(bytes_of("0")));
    return plan_null_to(compiler, call, TYPE_INT64, (struct value){ .integer = 0 });
}

static bool evaluate_row_number(const struct expression *call, struct evaluation *row, struct value *out)
{
    return return_integer(out, (int64_t)row->context->row_number);
}

const struct function logic_functions[] = {
    { "And", { A_TRUTH }, TYPE_BOOLEAN, .evaluate = evaluate_connective, .variant = false, .repeats = true },
    { "Or", { A_TRUTH }, TYPE_BOOLEAN, .evaluate = evaluate_connective, .variant = true, .repeats = true },
    { "Not", { A_TRUTH }, TYPE_BOOLEAN, apply_not },
    { "If", { A_TRUTH, ANY_VALUE, ANY_VALUE }, .evaluate = evaluate_if, .plan = plan_if },
    { "@TRUE", .result = TYPE_BOOLEAN, .evaluate = evaluate_constant, .plan = plan_truth, .variant = true },
    { "@FALSE", .result = TYPE_BOOLEAN, .evaluate = evaluate_constant, .plan = plan_truth, .variant = false },
    { "@NULL", .result = TYPE_RSTRING, .evaluate = evaluate_constant, .plan = plan_null },
    { "@INROWNUM", .result = TYPE_INT64, .evaluate = evaluate_row_number },
    { "SetNull", .result = TYPE_RSTRING, .evaluate = evaluate_constant, .plan = plan_null },
    { "IsNull", { ANY_VALUE }, TYPE_BOOLEAN, .evaluate = evaluate_is_null, .plan = plan_never_null, .variant = true },
    { "IsNotNull", { ANY_VALUE }, TYPE_BOOLEAN, .evaluate = evaluate_is_null, .plan = plan_never_null },
    { "NullToValue", { ANY_VALUE, ANY_VALUE }, .evaluate = evaluate_null_to_value, .plan = plan_null_to_value },
    { "NullToEmpty", { A_TEXT }, .evaluate = evaluate_null_to_value, .plan = plan_null_to_empty },
    { "NullToZero", { ANY_VALUE }, .evaluate = evaluate_null_to_value, .plan = plan_null_to_zero },
    { 0 },
};
