/* Whether a text would convert. Each accepts exactly what the conversion does, so it can guard one. */
#include <ctype.h>
#include <strings.h>

#include "codec/json/value_text.h"
#include "gateway/transform/functions.h"
#include "gateway/transform/numbers.h"
#include "gateway/transform/time_format.h"

static bool apply_is_number(const struct expression *call, const struct value *arguments, struct evaluation *row,
                            struct value *out)
{
    struct decimal number;
    struct error why_not;
    return return_boolean(out, number_from_text(value_bytes(&arguments[0]), &number, &why_not));
}

static bool apply_is_valid(const struct expression *call, const struct value *arguments, struct evaluation *row,
                           struct value *out)
{
    struct bytes text = value_bytes(&arguments[1]);
    struct error why_not;
    if (type_is_number(call->plan))
        text = without_blanks(text);
    return return_boolean(out, value_from_text(call->plan, text, row->arena, out, &why_not));
}

static bool apply_is_valid_time(const struct expression *call, const struct value *arguments, struct evaluation *row,
                                struct value *out)
{
    struct error why_not;
    return return_boolean(out, time_format_read(call->plan, value_bytes(&arguments[1]), out, &why_not));
}

/* Takes DataStage's names too, and its decimal[p,s]. */
static const struct type *read_type_name(struct compiler *compiler, struct bytes written)
{
    static const struct {
        const char *name;
        enum type_kind kind;
    } synonyms[] = {
        { "sfloat", TYPE_FLOAT32 }, { "dfloat", TYPE_FLOAT64 }, { "string", TYPE_RSTRING }, { "raw", TYPE_RSTRING }
    };
    char *name = arena_copy(compiler->arena, written);
    bool is_decimal = strncasecmp(name, "decimal", strlen("decimal")) == 0;
    for (char *letter = name; *letter && *letter != '{'; letter++) {
        if (is_decimal && (*letter == '[' || *letter == ']'))
            *letter = *letter == '[' ? '(' : ')';
        *letter = (char)tolower((unsigned char)*letter);
    }
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (strcmp(name, synonyms[i].name) == 0)
            return type_plain(synonyms[i].kind);
    const struct type *type = type_parse(bytes_of(name), compiler->arena, compiler->err);
    if (type && !type_is_composite(type))
        return type;
    error_set(compiler->err, "expected a type such as 'int32', 'dfloat', 'decimal[10,2]', 'date' or 'timestamp'");
    return NULL;
}

static bool plan_is_valid(struct compiler *compiler, struct expression *call)
{
    const struct expression *last = call->arguments[call->count - 1];
    const struct value *format = call->count == 3 ? &last->constant : NULL;
    const struct type *type = call->plan = read_type_name(compiler, value_bytes(&call->arguments[0]->constant));
    if (!type)
        return place_mark(call->arguments[0]->place, compiler->err);
    enum type_kind kind = type->kind == TYPE_DATETIME ? TYPE_TIMESTAMP : type->kind;
    if (kind != TYPE_DATE && kind != TYPE_TIME && kind != TYPE_TIMESTAMP)
        return !format || place_error(last->place, compiler->err, "only a date, time or timestamp has a format");
    call->apply = apply_is_valid_time;
    call->plan = time_format_new(format, kind, TIME_READING, compiler->arena, compiler->err);
    return call->plan || place_mark(last->place, compiler->err);
}

const struct function validity_functions[] = {
    { "Num", { A_TEXT }, TYPE_BOOLEAN, apply_is_number },
    { "IsValid",
      { A_SETTING, A_TEXT, A_SETTING },
      TYPE_BOOLEAN,
      apply_is_valid,
      .plan = plan_is_valid,
      .optional_parameters = 1 },
    { 0 },
};
