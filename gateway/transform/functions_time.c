/* Dates and timestamps, always in UTC. */
#include "codec/scalar/calendar.h"
#include "codec/scalar/decimal_math.h"
#include "gateway/transform/functions.h"
#include "gateway/transform/time_format.h"

enum { MICROS_PER_SECOND = 1000000, NANOS_PER_MICRO = 1000 };

static bool plan_format(struct compiler *compiler, struct expression *call)
{
    const struct expression *last = call->arguments[call->count - 1];
    enum type_kind kind = call->variant == TIME_READING ? call->type.kind : call->arguments[0]->type.kind;
    call->plan =
        time_format_new(call->count == 2 ? &last->constant : NULL, kind, call->variant, compiler->arena, compiler->err);
    return call->plan || place_mark(last->place, compiler->err);
}

static bool apply_format(const struct expression *call, const struct value *arguments, struct evaluation *row,
                         struct value *out)
{
    if (call->variant == TIME_READING)
        return time_format_read(call->plan, value_bytes(&arguments[0]), out, row->err);
    return time_format_write(call->plan, &arguments[0], &row->text, row->err) && evaluation_take_text(row, out);
}

static bool apply_days_since(const struct expression *call, const struct value *arguments, struct evaluation *row,
                             struct value *out)
{
    *out = (struct value){ 0 };
    return !__builtin_sub_overflow(arguments[0].integer, arguments[1].integer, &out->integer) ||
           error_set(row->err, "overflow: the result does not fit int64");
}

static bool apply_seconds_since(const struct expression *call, const struct value *arguments, struct evaluation *row,
                                struct value *out)
{
    const struct value *a = &arguments[0], *b = &arguments[1];
    struct decimal seconds =
        decimal_of_integer(((__int128)a->seconds - b->seconds) * NANOS_PER_SECOND + a->nanos - b->nanos);
    seconds.exponent = -9;
    *out = (struct value){ .float64 = decimal_nearest_double(&seconds) };
    return true;
}

static bool evaluate_clock(const struct expression *call, struct evaluation *row, struct value *out)
{
    int64_t seconds = floor_divide(row->context->clock, MICROS_PER_SECOND);
    if (call->type.kind == TYPE_DATE)
        return return_integer(out, floor_divide(seconds, SECONDS_PER_DAY));
    int64_t micros = row->context->clock - seconds * MICROS_PER_SECOND;
    *out = (struct value){ .seconds = seconds, .nanos = (uint32_t)micros * NANOS_PER_MICRO };
    return true;
}

#define WITH_FORMAT(name, subject, result, direction)                                                    \
    {                                                                                                    \
        name, { subject, A_SETTING }, result, apply_format, .plan = plan_format, .variant = (direction), \
                                                            .optional_parameters = 1                     \
    }

const struct function time_functions[] = {
    WITH_FORMAT("StringToDate", A_TEXT, TYPE_DATE, TIME_READING),
    WITH_FORMAT("StringToTimestamp", A_TEXT, TYPE_TIMESTAMP, TIME_READING),
    WITH_FORMAT("DateToString", A_DATE, TYPE_RSTRING, TIME_WRITING),
    WITH_FORMAT("TimestampToString", A_TIMESTAMP, TYPE_RSTRING, TIME_WRITING),
    { "DaysSinceFromDate", { A_DATE, A_DATE }, TYPE_INT64, apply_days_since },
    { "SecondsSinceFromTimestamp", { A_TIMESTAMP, A_TIMESTAMP }, TYPE_FLOAT64, apply_seconds_since },
    { "CurrentDate", .result = TYPE_DATE, .evaluate = evaluate_clock },
    { "CurrentTimestamp", .result = TYPE_TIMESTAMP, .evaluate = evaluate_clock },
    { 0 },
};
