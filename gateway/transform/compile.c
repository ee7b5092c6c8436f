#include "gateway/transform/compile.h"

#include <strings.h>

#include "gateway/core/spelling.h"
#include "gateway/transform/conversion.h"
#include "gateway/transform/parser.h"

static const struct expression *compile_syntax(struct compiler *compiler, const struct syntax *syntax);

void compiler_note_use(struct compiler *compiler, const struct expression *value)
{
    while (value->evaluate == evaluate_field)
        value = value->arguments[0];
    if (expression_is_column(value))
        compiler->used[value->index] = true;
    else if (value->evaluate == evaluate_slot && value->index < compiler->conversion_count)
        compiler->used_slots[value->index] = true;
}

/* Finds a name, or what follows a link's name in it. */
static bool find_name(struct compiler *compiler, const char *name, struct lookup *found)
{
    const char *dot = strchr(name, '.');
    struct lookup arriving;
    for (bool may_have_link = dot != NULL;; may_have_link = false, name = dot + 1) {
        if (!scope_find(compiler->scope, bytes_of(name), compiler->arena, found, compiler->err))
            return false;
        if (found->binding)
            return true;
        if (!scope_find(compiler->arriving, bytes_of(name), compiler->arena, &arriving, compiler->err))
            return false;
        if (arriving.binding)
            return error_set(compiler->err, "%.64s is left out by the job's select (add it there)", name);
        if (!may_have_link)
            return true;
    }
}

static bool explain_unknown_name(struct compiler *compiler, const char *name, const struct name_binding *start)
{
    if (start)
        return error_set(compiler->err, "there is no %.64s, because %s is %.200s", name, start->name,
                         type_text(&start->value->type, compiler->arena));
    struct spelling spelling = { .word = name };
    for (const struct scope *scope = compiler->scope; scope; scope = scope->next)
        for (size_t i = 0; i < scope->count; i++)
            spelling_consider(&spelling, scope->bindings[i].name);
    if (spelling.close)
        return error_set(compiler->err, "there is no column or variable %.64s (did you mean %s?)", name,
                         spelling.nearest);
    return error_set(compiler->err, "there is no column or variable %.64s (there are %s)", name,
                     scope_names(compiler->scope, compiler->arena));
}

/* What a name stands for if it is no column, such as CurrentDate or true: a call without arguments. Or NULL. */
static const struct function *bare_function(struct compiler *compiler, const char *name)
{
    static const char *const constants[] = { "@TRUE", "@FALSE", "@NULL" };
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        if (strcasecmp(name, constants[i] + 1) == 0)
            return function_find(constants[i]);
    const struct function *function = function_find(name);
    return function && function_accepts(function, 0, compiler->err) ? function : NULL;
}

static const struct expression *compile_name(struct compiler *compiler, const struct syntax *name)
{
    struct lookup found;
    if (find_name(compiler, name->text, &found)) {
        if (found.value) {
            compiler_note_use(compiler, found.value);
            struct expression *use = expression_copy(found.value, compiler->arena);
            use->place = name->place;
            return use;
        }
        const struct function *function = bare_function(compiler, name->text);
        if (function)
            return compile_syntax(compiler, &(struct syntax){ SYNTAX_CALL, name->text, name->place, function });
        explain_unknown_name(compiler, name->text, found.binding);
    }
    place_mark(name->place, compiler->err);
    return NULL;
}

static const struct expression *compile_call(struct compiler *compiler, const struct syntax *syntax)
{
    const struct function *function = syntax->function;
    struct expression call = {
        .evaluate = function->evaluate ? function->evaluate : evaluate_call,
        .arguments = arena_calloc(compiler->arena, syntax->argument_count, sizeof(struct expression *)),
        .apply = function->apply,
        .variant = function->variant,
        .type.kind = function->result,
        .place = syntax->place,
    };
    for (const struct syntax *each = syntax->first_argument; each; each = each->next) {
        const struct expression *argument = compile_syntax(compiler, each);
        enum parameter parameter = function->parameters[function->repeats ? 0 : call.count];
        if (!argument || !(argument = convert_for(compiler, argument, parameter, function->name)))
            return NULL;
        call.type.optional |= argument->type.optional;
        call.arguments[call.count++] = argument;
    }
    if (function->plan && !function->plan(compiler, &call))
        return NULL;
    return expression_folded(&call, compiler->arena);
}

static const struct expression *compile_syntax(struct compiler *compiler, const struct syntax *syntax)
{
    if (syntax->kind == SYNTAX_NAME)
        return compile_name(compiler, syntax);
    if (syntax->kind == SYNTAX_CALL)
        return compile_call(compiler, syntax);
    struct value text = value_of_bytes(bytes_of(syntax->text));
    const struct expression *literal = constant_new(TYPE_RSTRING, text, syntax->place, compiler->arena);
    return syntax->kind == SYNTAX_NUMBER ? convert_for(compiler, literal, A_NUMBER, "a number") : literal;
}

const struct expression *compile_expression(struct compiler *compiler, const char *source)
{
    const struct syntax *syntax = syntax_parse(source, compiler->arena, compiler->err);
    return syntax ? compile_syntax(compiler, syntax) : NULL;
}

const struct expression *compile_condition(struct compiler *compiler, const char *source)
{
    const struct expression *condition = compile_expression(compiler, source);
    return condition ? convert_for(compiler, condition, A_TRUTH, "a constraint") : NULL;
}
