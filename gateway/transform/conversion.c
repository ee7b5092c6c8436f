#include "gateway/transform/conversion.h"

#include <assert.h>

#include "codec/cast.h"
#include "codec/json/value_text.h"
#include "codec/scalar/calendar.h"
#include "codec/scalar/utf8.h"

static const struct expression *wrap(struct compiler *compiler, const struct expression *value, const struct type *type,
                                     apply_fn *apply, const void *plan)
{
    struct expression call = { evaluate_call, .count = 1,    .apply = apply,
                               .plan = plan,  .type = *type, .place = value->place };
    call.type.optional = value->type.optional;
    call.arguments = arena_alloc(compiler->arena, sizeof(struct expression *));
    call.arguments[0] = value;
    return expression_folded(&call, compiler->arena);
}

const struct expression *convert_by(struct compiler *compiler, const struct expression *value, const struct type *type,
                                    apply_fn *apply)
{
    return wrap(compiler, value, type, apply, NULL);
}

static bool apply_unchanged(const struct expression *call, const struct value *arguments, struct evaluation *row,
                            struct value *out)
{
    *out = arguments[0];
    return true;
}

/* For a value that is held in the same way under both types. A call keeps its own, which its code may read. */
static const struct expression *retyped(struct compiler *compiler, const struct expression *value,
                                        const struct type *type)
{
    struct expression *copy = expression_copy(value, compiler->arena);
    copy->type = *type;
    copy->type.optional = value->type.optional;
    copy->untyped = false;
    return !value->apply || type_equal(&copy->type, &value->type) ? copy
                                                                  : convert_by(compiler, value, type, apply_unchanged);
}

static bool apply_cast(const struct expression *call, const struct value *arguments, struct evaluation *row,
                       struct value *out)
{
    return cast_value(call->plan, arguments, row->arena, out, row->err);
}

static const struct expression *cast_number(struct compiler *compiler, const struct expression *number,
                                            const struct type *type)
{
    const struct cast *cast = cast_plan(&number->type, type, compiler->arena, compiler->err);
    assert(cast);
    return cast->convert ? wrap(compiler, number, type, apply_cast, cast) : retyped(compiler, number, type);
}

static bool apply_truth_to_integer(const struct expression *call, const struct value *arguments, struct evaluation *row,
                                   struct value *out)
{
    return return_integer(out, arguments[0].boolean);
}

static bool apply_integer_to_truth(const struct expression *call, const struct value *arguments, struct evaluation *row,
                                   struct value *out)
{
    return return_boolean(out, arguments[0].natural != 0);
}

static bool apply_to_text(const struct expression *call, const struct value *arguments, struct evaluation *row,
                          struct value *out)
{
    return value_to_text(&call->arguments[0]->type, arguments, &row->text, row->err) && evaluation_take_text(row, out);
}

static bool apply_date_to_timestamp(const struct expression *call, const struct value *arguments,
                                    struct evaluation *row, struct value *out)
{
    *out = (struct value){ 0 };
    return !__builtin_mul_overflow(arguments[0].integer, SECONDS_PER_DAY, &out->seconds) ||
           error_set(row->err, "overflow: the date does not fit a timestamp");
}

static bool apply_timestamp_to_date(const struct expression *call, const struct value *arguments,
                                    struct evaluation *row, struct value *out)
{
    return return_integer(out, floor_divide(arguments[0].seconds, SECONDS_PER_DAY));
}

static bool is_text(const struct type *type)
{
    return type_is_string(type) || type->kind == TYPE_XML;
}

static bool is_text_constant(const struct expression *value)
{
    return expression_is_known(value) && type_is_string(&value->type);
}

static bool is_never_negative(const struct expression *integer)
{
    return type_is_unsigned(&integer->type) || (expression_is_constant(integer) && integer->constant.integer >= 0);
}

const struct expression *convert_number(struct compiler *compiler, const struct expression *number, enum type_kind kind)
{
    return cast_number(compiler, number, type_plain(kind));
}

static const struct expression *convert_moment(struct compiler *compiler, const struct expression *moment,
                                               enum type_kind kind)
{
    if ((moment->type.kind == TYPE_DATE) == (kind == TYPE_DATE))
        return retyped(compiler, moment, type_plain(kind));
    return convert_by(compiler, moment, type_plain(kind),
                      kind == TYPE_DATE ? apply_timestamp_to_date : apply_date_to_timestamp);
}

static const struct expression *truth_as_number(struct compiler *compiler, const struct expression *value)
{
    if (value->type.kind != TYPE_BOOLEAN)
        return value;
    return convert_by(compiler, value, type_plain(TYPE_INT64), apply_truth_to_integer);
}

static const struct expression *convert_to_text(struct compiler *compiler, const struct expression *value)
{
    if (is_text(&value->type))
        return retyped(compiler, value, type_plain(TYPE_RSTRING));
    return convert_by(compiler, truth_as_number(compiler, value), type_plain(TYPE_RSTRING), apply_to_text);
}

/* The constant as `type`, or NULL if it would change. */
static const struct expression *number_constant_as(struct compiler *compiler, const struct expression *number,
                                                   const struct type *type)
{
    const struct expression *converted = cast_number(compiler, number, type);
    return expression_is_constant(converted) ? converted : NULL;
}

/* Digits alone are an int64 or else a uint64, if they fit. Any other number is a decimal. */
static const struct expression *read_number(struct compiler *compiler, const struct expression *text)
{
    struct decimal decimal;
    if (!number_from_text(value_bytes(&text->constant), &decimal, compiler->err)) {
        place_mark(text->place, compiler->err);
        return NULL;
    }
    struct value value = value_of_decimal(decimal, compiler->arena);
    const struct expression *number = constant_new(TYPE_DECIMAL, value, text->place, compiler->arena);
    if (decimal.exponent != 0)
        return number;
    enum type_kind kind = decimal.negative || decimal.coefficient <= INT64_MAX ? TYPE_INT64 : TYPE_UINT64;
    const struct expression *integer = number_constant_as(compiler, number, type_plain(kind));
    return integer ? integer : number;
}

/* Where a date or a timestamp is wanted, the text may be either, with or without a zone. */
static const struct expression *read_moment(struct compiler *compiler, const struct expression *text)
{
    static const enum type_kind kinds[] = { TYPE_DATE, TYPE_DATETIME, TYPE_TIMESTAMP };
    struct bytes written = value_bytes(&text->constant);
    struct value value;
    for (size_t i = 0; i < COUNT_OF(kinds) && memchr(written.data, '-', written.size); i++)
        if (calendar_parse(written, kinds[i], &value, compiler->err))
            return constant_new(kinds[i], value, text->place, compiler->arena);
    place_error(text->place, compiler->err, "expected a date such as '2024-03-01' or '2024-03-01 13:05:09', found %s",
                excerpt_of(written).text);
    return NULL;
}

static const struct expression *read_constant(struct compiler *compiler, const struct expression *text,
                                              const struct type *type)
{
    if (type_is_number(type))
        return read_number(compiler, text);
    if (type_is_moment(type))
        return read_moment(compiler, text);
    struct expression *constant = constant_new(type->kind, VALUE_NULL, text->place, compiler->arena);
    if (value_from_text(type, value_bytes(&text->constant), compiler->arena, &constant->constant, compiler->err))
        return retyped(compiler, constant, type);
    place_mark(text->place, compiler->err);
    return NULL;
}

/* Text that varies from row to row is converted only on request. */
static const char *remedy(const struct type *text, const struct type *wanted)
{
    if (type_is_string(text) && type_is_number(wanted))
        return " (StringToDecimal reads a number from text)";
    if (type_is_string(text) && type_is_moment(wanted))
        return " (StringToDate and StringToTimestamp read one from text)";
    return "";
}

/* NULL, with no error set, if there is no way. */
static const struct expression *convert_typed(struct compiler *compiler, const struct expression *value,
                                              enum parameter parameter, enum type_kind kind)
{
    const struct type *type = &value->type;
    switch (parameter) {
    case A_TRUTH:
        if (type_is_integer(type))
            return convert_by(compiler, value, type_plain(kind), apply_integer_to_truth);
        return type->kind == kind ? value : NULL;
    case AN_INTEGER:
    case A_NUMBER:
        value = truth_as_number(compiler, value);
        if (!type_is_number(&value->type))
            return NULL;
        return parameter == A_NUMBER ? value : convert_number(compiler, value, kind);
    case A_TEXT:
        return type_is_composite(type) || type->kind == TYPE_BLOB ? NULL : convert_to_text(compiler, value);
    case A_SETTING:
        return is_text_constant(value) ? value : NULL;
    default:
        return type_is_moment(type) ? convert_moment(compiler, value, kind) : NULL;
    }
}

const struct expression *convert_for(struct compiler *compiler, const struct expression *value,
                                     enum parameter parameter, const char *taker)
{
    static const struct {
        enum type_kind kind;
        const char *words;
    } wanted[] = {
        [A_TRUTH] = { TYPE_BOOLEAN, "a truth value" },
        [AN_INTEGER] = { TYPE_INT64, "a whole number" },
        [A_NUMBER] = { TYPE_INT64, "a number" },
        [A_TEXT] = { TYPE_RSTRING, "text" },
        [A_SETTING] = { TYPE_RSTRING, "a text in quotes here" },
        [A_DATE] = { TYPE_DATE, "a date" },
        [A_TIMESTAMP] = { TYPE_TIMESTAMP, "a timestamp" },
    };
    if (parameter == ANY_VALUE)
        return value;
    const struct type *type = type_plain(wanted[parameter].kind);
    if (value->untyped && parameter != A_SETTING)
        return retyped(compiler, value, type);
    if (is_text_constant(value) && (type_is_number(type) || type_is_moment(type)))
        value = read_constant(compiler, value, type);
    if (!value)
        return NULL;
    const struct expression *converted = convert_typed(compiler, value, parameter, type->kind);
    if (!converted)
        place_error(value->place, compiler->err, "%s needs %s, found %.200s%s", taker, wanted[parameter].words,
                    type_text(&value->type, compiler->arena), remedy(&value->type, type));
    return converted;
}

static bool adapt(struct compiler *compiler, const struct expression **value, const struct expression *other)
{
    const struct type *type = &other->type;
    if (other->untyped)
        return true;
    if ((*value)->untyped)
        *value = retyped(compiler, *value, type);
    if (is_text_constant(*value) && !is_text(type) && !(*value = read_constant(compiler, *value, type)))
        return false;
    if (!type_is_number(type))
        return true;
    *value = truth_as_number(compiler, *value);
    bool follows = !expression_is_constant(other) || (type_is_float(type) && !type_is_float(&(*value)->type));
    if (follows && expression_is_known(*value) && type_is_number(&(*value)->type)) {
        const struct expression *adapted = number_constant_as(compiler, *value, type);
        if (adapted)
            *value = adapted;
    }
    return true;
}

bool adapt_constants(struct compiler *compiler, const struct expression *pair[2])
{
    return adapt(compiler, &pair[0], pair[1]) && adapt(compiler, &pair[1], pair[0]);
}

enum type_kind common_number_kind(const struct expression *a, const struct expression *b)
{
    if (type_is_float(&a->type) || type_is_float(&b->type))
        return TYPE_FLOAT64;
    if (type_is_decimal(&a->type) || type_is_decimal(&b->type))
        return TYPE_DECIMAL;
    if (a->type.kind != TYPE_UINT64 && b->type.kind != TYPE_UINT64)
        return TYPE_INT64;
    return is_never_negative(a) && is_never_negative(b) ? TYPE_UINT64 : TYPE_DECIMAL;
}

static bool is_same_but_for_optional(struct type a, struct type b)
{
    a.optional = b.optional;
    return type_equal(&a, &b);
}

/* One of a pair of different types, in the type that they share; or NULL. */
static const struct expression *to_common_type(struct compiler *compiler, const struct expression *value,
                                               const struct expression *other)
{
    const struct type *a = &value->type, *b = &other->type;
    if (type_is_number(a) && type_is_number(b))
        return convert_number(compiler, value, common_number_kind(value, other));
    if (type_is_moment(a) && type_is_moment(b))
        return convert_moment(compiler, value,
                              a->kind == TYPE_TIMESTAMP || b->kind == TYPE_TIMESTAMP ? TYPE_TIMESTAMP : TYPE_DATETIME);
    if ((is_text(a) || a->kind == TYPE_ENUM) && (is_text(b) || b->kind == TYPE_ENUM))
        return convert_to_text(compiler, value);
    return NULL;
}

bool unify(struct compiler *compiler, const struct expression *pair[2], struct place place)
{
    if (!adapt_constants(compiler, pair))
        return false;
    const struct expression *a = pair[0], *b = pair[1];
    if (is_same_but_for_optional(a->type, b->type))
        return true;
    pair[0] = to_common_type(compiler, a, b);
    pair[1] = to_common_type(compiler, b, a);
    return pair[0] || place_error(place, compiler->err, "%.120s and %.120s do not go together%s%s",
                                  type_text(&a->type, compiler->arena), type_text(&b->type, compiler->arena),
                                  remedy(&a->type, &b->type), remedy(&b->type, &a->type));
}
