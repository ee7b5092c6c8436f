#include "gateway/transform/functions.h"

#include <strings.h>

#include "gateway/core/spelling.h"

static const struct function *const families[] = {
    arithmetic_functions, comparison_functions, decimal_functions, logic_functions,
    search_functions,     text_functions,       time_functions,    validity_functions,
};

const struct function *function_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (const struct function *function = families[i]; function->name; function++)
            if (strcasecmp(function->name, name) == 0)
                return function;
    return NULL;
}

bool function_unknown(const char *name, struct error *err)
{
    struct spelling spelling = { .word = name };
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (const struct function *function = families[i]; function->name; function++)
            spelling_consider(&spelling, function->name);
    error_set(err, "there is no %s %.64s", name[0] == '@' ? "system variable" : "function", name);
    return spelling.close && error_set(err, "%s (did you mean %s?)", err->text, spelling.nearest);
}

bool function_accepts(const struct function *function, size_t argument_count, struct error *err)
{
    size_t most = 0;
    while (most < EXPRESSION_MAX_ARGUMENTS && function->parameters[most] != NO_MORE)
        most++;
    size_t least = most - function->optional_parameters;
    if (argument_count >= least && argument_count <= most)
        return true;
    if (least < most)
        return error_set(err, "%s takes %zu to %zu arguments, found %zu", function->name, least, most, argument_count);
    return error_set(err, "%s takes %zu argument%s, found %zu", function->name, most, most == 1 ? "" : "s",
                     argument_count);
}

bool setting_choice(const struct expression *setting, const char *const *choices, int *out, struct error *err)
{
    struct bytes text = value_bytes(&setting->constant);
    for (*out = 0; choices[*out]; ++*out)
        if (strlen(choices[*out]) == text.size && strncasecmp(choices[*out], text.data, text.size) == 0)
            return true;
    error_set(err, "expected '%s'", choices[0]);
    for (size_t i = 1; choices[i]; i++)
        error_set(err, "%s%s '%s'", err->text, choices[i + 1] ? "," : " or", choices[i]);
    return place_mark(setting->place, err);
}
