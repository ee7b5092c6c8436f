#include "gateway/transform/parser.h"

#include "gateway/transform/characters.h"
#include "gateway/transform/functions.h"
#include "gateway/transform/lexer.h"

struct parser {
    struct token token;
    unsigned depth;
    struct arena *arena;
    struct error *err;
};

typedef struct syntax *parse_fn(struct parser *parser);

static parse_fn parse_expression;

static const char *const keywords[] = { "And", "Or", "Not", "If", "Then", "Else", NULL };

static bool advance(struct parser *parser)
{
    return token_advance(&parser->token, parser->err);
}

/* The one of `spellings` that comes next, or NULL. */
static const char *next_among(const struct parser *parser, const char *const *spellings)
{
    while (*spellings && !token_is(&parser->token, *spellings))
        spellings++;
    return *spellings;
}

static bool unexpected(struct parser *parser, const char *expected)
{
    struct bytes found = parser->token.kind == TOKEN_END ? bytes_of("the end") : parser->token.text;
    return place_error(parser->token.place, parser->err, "expected %s, found %.*s", expected,
                       (int)characters_first(found, 40).size, found.data);
}

static bool expect(struct parser *parser, const char *spelling)
{
    return token_is(&parser->token, spelling) ? advance(parser) : unexpected(parser, spelling);
}

static bool too_deep(struct parser *parser)
{
    return place_error(parser->token.place, parser->err,
                       "the expression is nested deeper than %d (move parts of it into variables)", SYNTAX_MAX_DEPTH);
}

static struct syntax *parse_nested(struct parser *parser, parse_fn *parse)
{
    if (parser->depth == SYNTAX_MAX_DEPTH) {
        too_deep(parser);
        return NULL;
    }
    parser->depth++;
    struct syntax *syntax = parse(parser);
    parser->depth--;
    return syntax;
}

static struct syntax *new_syntax(struct parser *parser, enum syntax_kind kind, struct bytes text)
{
    struct syntax *syntax = arena_alloc(parser->arena, sizeof *syntax);
    *syntax = (struct syntax){ kind, arena_copy(parser->arena, text), parser->token.place };
    return syntax;
}

/* A call at the next token, with no arguments yet. */
static struct syntax *new_operator(struct parser *parser, const char *name)
{
    struct syntax *call = new_syntax(parser, SYNTAX_CALL, bytes_of(name));
    call->function = function_find(name);
    return call;
}

/* Fails if `argument` is the NULL of a failed parse. */
static bool add_argument(struct parser *parser, struct syntax *call, struct syntax *argument)
{
    if (!argument)
        return false;
    *(call->last_argument ? &call->last_argument->next : &call->first_argument) = argument;
    call->last_argument = argument;
    call->argument_count++;
    if (call->depth <= argument->depth)
        call->depth = argument->depth + 1;
    return call->depth <= SYNTAX_MAX_DEPTH || too_deep(parser);
}

static bool parse_argument(struct parser *parser, struct syntax *call, parse_fn *parse)
{
    return add_argument(parser, call, parse_nested(parser, parse));
}

/* Starts at the opening bracket. */
static bool parse_argument_list(struct parser *parser, struct syntax *call, const char *closing)
{
    if (!advance(parser))
        return false;
    for (bool first = true; !token_is(&parser->token, closing); first = false) {
        if (!first && !token_is(&parser->token, ","))
            return unexpected(parser, arena_format(parser->arena, "a comma or %s", closing));
        if ((!first && !advance(parser)) || !parse_argument(parser, call, parse_expression))
            return false;
    }
    return advance(parser);
}

static bool resolve_function(struct parser *parser, struct syntax *call)
{
    call->kind = SYNTAX_CALL;
    call->function = function_find(call->text);
    bool accepted = call->function ? function_accepts(call->function, call->argument_count, parser->err)
                                   : function_unknown(call->text, parser->err);
    return accepted || place_mark(call->place, parser->err);
}

static struct syntax *parse_word(struct parser *parser)
{
    struct syntax *word = new_syntax(parser, SYNTAX_NAME, parser->token.text);
    if (!advance(parser))
        return NULL;
    bool has_arguments = token_is(&parser->token, "(");
    if (has_arguments && !parse_argument_list(parser, word, ")"))
        return NULL;
    if ((has_arguments || word->text[0] == '@') && !resolve_function(parser, word))
        return NULL;
    return word;
}

static struct syntax *parse_leaf(struct parser *parser, enum syntax_kind kind, size_t quote_size)
{
    struct bytes text = { parser->token.text.data + quote_size, parser->token.text.size - 2 * quote_size };
    struct syntax *leaf = new_syntax(parser, kind, text);
    return advance(parser) ? leaf : NULL;
}

static struct syntax *parse_if(struct parser *parser)
{
    struct syntax *call = new_operator(parser, "If");
    bool parsed = advance(parser) && parse_argument(parser, call, parse_expression) && expect(parser, "Then") &&
                  parse_argument(parser, call, parse_expression) && expect(parser, "Else") &&
                  parse_argument(parser, call, parse_expression);
    return parsed ? call : NULL;
}

static struct syntax *parse_parentheses(struct parser *parser)
{
    struct syntax *inner = advance(parser) ? parse_nested(parser, parse_expression) : NULL;
    return inner && expect(parser, ")") ? inner : NULL;
}

static struct syntax *parse_prefix(struct parser *parser, const char *name, parse_fn *parse_operand)
{
    struct syntax *call = new_operator(parser, name);
    return advance(parser) && parse_argument(parser, call, parse_operand) ? call : NULL;
}

static struct syntax *parse_value(struct parser *parser)
{
    const struct token *token = &parser->token;
    if (token->kind == TOKEN_NUMBER)
        return parse_leaf(parser, SYNTAX_NUMBER, 0);
    if (token->kind == TOKEN_STRING)
        return parse_leaf(parser, SYNTAX_STRING, 1);
    if (token->kind == TOKEN_QUOTED_NAME)
        return parse_leaf(parser, SYNTAX_NAME, 1);
    if (token_is(token, "("))
        return parse_parentheses(parser);
    if (token_is(token, "If"))
        return parse_if(parser);
    if (token_is(token, "Not")) /* as an operand, where it is written like a function: x = Not(y) */
        return parse_prefix(parser, "Not", parse_value);
    if (token->kind == TOKEN_WORD && !next_among(parser, keywords))
        return parse_word(parser);
    unexpected(parser, "a value");
    return NULL;
}

static struct syntax *parse_substring(struct parser *parser)
{
    struct syntax *subject = parse_value(parser);
    while (subject && token_is(&parser->token, "[")) {
        struct syntax *call = new_operator(parser, "s[start, length]");
        if (!add_argument(parser, call, subject) || !parse_argument_list(parser, call, "]") ||
            !resolve_function(parser, call))
            return NULL;
        subject = call;
    }
    return subject;
}

static struct syntax *parse_signed(struct parser *parser)
{
    if (token_is(&parser->token, "+"))
        return parse_prefix(parser, "the sign +", parse_signed);
    if (!token_is(&parser->token, "-"))
        return parse_substring(parser);
    struct syntax *call = parse_prefix(parser, "the sign -", parse_signed);
    if (!call || call->first_argument->kind != SYNTAX_NUMBER || call->first_argument->text[0] == '-')
        return call;
    /* The sign joins its number, because the lowest int64 is not the negative of any other. */
    const char *number = arena_format(parser->arena, "-%s", call->first_argument->text);
    *call = (struct syntax){ SYNTAX_NUMBER, number, call->place };
    return call;
}

/* Operators of one rank, from left to right. One that takes any number of operands makes one flat call of them. */
static struct syntax *parse_chain(struct parser *parser, struct syntax *left, const char *const *operators,
                                  parse_fn *parse_operand)
{
    struct syntax *call = NULL;
    for (const char *name; left && (name = next_among(parser, operators)); left = call) {
        if (!call || !call->function->repeats) {
            call = new_operator(parser, name);
            if (!add_argument(parser, call, left))
                return NULL;
        }
        if (!advance(parser) || !add_argument(parser, call, parse_operand(parser)))
            return NULL;
    }
    return left;
}

static struct syntax *parse_product(struct parser *parser)
{
    return parse_chain(parser, parse_signed(parser), (const char *const[]){ "*", "/", NULL }, parse_signed);
}

static struct syntax *parse_sum(struct parser *parser)
{
    return parse_chain(parser, parse_product(parser), (const char *const[]){ "+", "-", NULL }, parse_product);
}

static struct syntax *parse_join(struct parser *parser)
{
    return parse_chain(parser, parse_sum(parser), (const char *const[]){ ":", NULL }, parse_sum);
}

static struct syntax *parse_comparison(struct parser *parser)
{
    static const char *const operators[] = { "=", "<>", "!=", "#", "<", "<=", ">", ">=", NULL };
    struct syntax *left = parse_join(parser);
    const char *name = left ? next_among(parser, operators) : NULL;
    if (!name)
        return left;
    struct syntax *call = new_operator(parser, name);
    if (!add_argument(parser, call, left) || !advance(parser) || !add_argument(parser, call, parse_join(parser)))
        return NULL;
    if (!next_among(parser, operators))
        return call;
    place_error(parser->token.place, parser->err, "comparisons do not chain (join them with And)");
    return NULL;
}

static struct syntax *parse_negation(struct parser *parser)
{
    return token_is(&parser->token, "Not") ? parse_prefix(parser, "Not", parse_negation) : parse_comparison(parser);
}

static struct syntax *parse_expression(struct parser *parser)
{
    static const char *const operators[] = { "And", "Or", NULL };
    struct syntax *first = parse_negation(parser);
    const char *only[] = { first ? next_among(parser, operators) : NULL, NULL };
    struct syntax *chain = parse_chain(parser, first, only, parse_negation);
    if (!chain || !next_among(parser, operators))
        return chain;
    place_error(parser->token.place, parser->err, "mixing And with Or needs parentheses");
    return NULL;
}

const struct syntax *syntax_parse(const char *source, struct arena *arena, struct error *err)
{
    struct parser parser = { .token.place.source = arena_copy(arena, bytes_of(source)), .arena = arena, .err = err };
    struct syntax *syntax = advance(&parser) ? parse_expression(&parser) : NULL;
    return syntax && (parser.token.kind == TOKEN_END || unexpected(&parser, "an operator or the end")) ? syntax : NULL;
}
