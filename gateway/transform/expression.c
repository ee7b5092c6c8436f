#include "gateway/transform/expression.h"

bool evaluate_constant(const struct expression *expression, struct evaluation *row, struct value *out)
{
    *out = expression->constant;
    return true;
}

bool evaluate_column(const struct expression *expression, struct evaluation *row, struct value *out)
{
    *out = row->columns[expression->index];
    return true;
}

bool evaluate_slot(const struct expression *expression, struct evaluation *row, struct value *out)
{
    *out = row->slots[expression->index];
    return true;
}

bool evaluate_field(const struct expression *expression, struct evaluation *row, struct value *out)
{
    if (!evaluate(expression->arguments[0], row, out))
        return false;
    if (!value_is_null(out))
        *out = out->items[expression->index];
    return true;
}

bool evaluate_call(const struct expression *expression, struct evaluation *row, struct value *out)
{
    struct value arguments[EXPRESSION_MAX_ARGUMENTS];
    for (size_t i = 0; i < expression->count; i++) {
        if (!evaluate(expression->arguments[i], row, &arguments[i]))
            return false;
        if (value_is_null(&arguments[i])) {
            *out = VALUE_NULL;
            return true;
        }
    }
    if (LIKELY(expression->apply(expression, arguments, row, out)))
        return true;
    row->text.size = 0;
    return place_name(expression->place, row->err);
}

bool evaluation_charge(struct evaluation *row, size_t size)
{
    row->built += size;
    return row->built <= EXPRESSION_MAX_BUILT ||
           error_set(row->err, "an expression may build at most %zu MiB for a row", EXPRESSION_MAX_BUILT / MIB);
}

bool evaluation_check_text(struct evaluation *row, size_t size)
{
    return size <= EXPRESSION_MAX_TEXT ||
           error_set(row->err, "an expression may build no text over %zu MiB", EXPRESSION_MAX_TEXT / MIB);
}

bool evaluation_take_text(struct evaluation *row, struct value *out)
{
    struct bytes text = buffer_bytes(&row->text);
    row->text.size = 0;
    if (!evaluation_check_text(row, text.size) || !evaluation_charge(row, text.size))
        return false;
    *out = value_of_bytes((struct bytes){ arena_copy(row->arena, text), text.size });
    return true;
}

struct expression *expression_copy(const struct expression *expression, struct arena *arena)
{
    struct expression *copy = arena_alloc(arena, sizeof *copy);
    *copy = *expression;
    return copy;
}

struct expression *constant_new(enum type_kind kind, struct value value, struct place place, struct arena *arena)
{
    struct expression constant = { evaluate_constant, .constant = value, .type.kind = kind, .place = place };
    return expression_copy(&constant, arena);
}

const struct expression *expression_folded(const struct expression *call, struct arena *arena)
{
    struct expression *copy = expression_copy(call, arena);
    for (size_t i = 0; i < call->count; i++)
        if (!expression_is_constant(call->arguments[i]))
            return copy;
    struct error ignored;
    struct evaluation no_row = { .arena = arena, .err = &ignored };
    struct value value;
    if (call->count && call->evaluate(call, &no_row, &value))
        *copy = (struct expression){ evaluate_constant, .constant = value, .type = call->type, .place = call->place };
    buffer_free(&no_row.text);
    return copy;
}
