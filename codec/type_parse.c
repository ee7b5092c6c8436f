/* Type strings, read by recursive descent. */
#include "codec/name_index.h"
#include "codec/scalar/decimal.h"
#include "codec/scalar/word.h"
#include "codec/type.h"

enum { QUOTED_TOKEN_MAX = 40 };

struct parser {
    struct bytes text;
    size_t at; /* the start of the next token, or of the one at fault */
    unsigned depth;
    struct arena *arena;
    struct error *err;
};

static struct type *parse_type(struct parser *parser);

static struct bytes rest(const struct parser *parser)
{
    return bytes_after(parser->text, parser->at);
}

static char peek(const struct parser *parser)
{
    return parser->at < parser->text.size ? parser->text.data[parser->at] : '\0';
}

static void advance(struct parser *parser, size_t count)
{
    parser->at += count;
    while (peek(parser) && strchr(" \t\r\n", peek(parser)))
        parser->at++;
}

/* The next word or number; empty if something else comes next. */
static struct bytes peek_word(const struct parser *parser)
{
    struct bytes text = rest(parser);
    size_t size = 0;
    while (size < text.size && is_identifier_character(text.data[size]))
        size++;
    return (struct bytes){ text.data, size };
}

static bool unexpected(struct parser *parser, const char *expected)
{
    if (!rest(parser).size)
        return error_set(parser->err, "expected %s, found the end", expected);
    unsigned char next = (unsigned char)peek(parser);
    if (next < ' ' || next > '~')
        return error_set(parser->err, "expected %s, found the byte 0x%02x", expected, next);
    struct bytes word = peek_word(parser);
    size_t size = word.size > QUOTED_TOKEN_MAX ? QUOTED_TOKEN_MAX : word.size;
    return error_set(parser->err, "expected %s, found '%.*s'", expected, size ? (int)size : 1, word.data);
}

static bool accept(struct parser *parser, char symbol)
{
    if (peek(parser) != symbol)
        return false;
    advance(parser, 1);
    return true;
}

static bool expect(struct parser *parser, char symbol)
{
    return accept(parser, symbol) || unexpected(parser, (char[]){ '\'', symbol, '\'', '\0' });
}

static bool accept_word(struct parser *parser, const char *word)
{
    if (!bytes_equal(peek_word(parser), bytes_of(word)))
        return false;
    advance(parser, strlen(word));
    return true;
}

static bool parse_number(struct parser *parser, const char *what, uint32_t least, uint32_t most, uint32_t *out)
{
    struct bytes word = peek_word(parser);
    uint64_t number = 0;
    size_t digits = 0;
    for (; digits < word.size && is_digit(word.data[digits]) && number <= most; digits++)
        number = number * 10 + (uint64_t)(word.data[digits] - '0');
    if (!digits || digits < word.size || number < least || number > most)
        return unexpected(parser, arena_format(parser->arena, "%s from %u to %u", what, least, most));
    *out = (uint32_t)number;
    advance(parser, digits);
    return true;
}

/* As in SQL, a quote inside is doubled. */
static bool parse_quoted_name(struct parser *parser, const char **out)
{
    struct bytes text = rest(parser);
    struct buffer name = { 0 };
    size_t end = 1;
    for (; end < text.size && text.data[end]; end++) {
        if (text.data[end] == '"') {
            if (end + 1 == text.size || text.data[end + 1] != '"')
                break;
            end++;
        }
        buffer_append_byte(&name, text.data[end]);
    }
    *out = arena_copy(parser->arena, buffer_bytes(&name));
    buffer_free(&name);
    if (end == text.size || !text.data[end])
        return error_set(parser->err, "the quoted name has no closing quote");
    if (end == 1)
        return error_set(parser->err, "the quoted name is empty");
    advance(parser, end + 1);
    return true;
}

static bool parse_name(struct parser *parser, const char **out)
{
    if (peek(parser) == '"')
        return parse_quoted_name(parser, out);
    size_t size = identifier_size(rest(parser));
    if (!size)
        return unexpected(parser, "a name");
    *out = arena_copy(parser->arena, (struct bytes){ rest(parser).data, size });
    advance(parser, size);
    return true;
}

static bool check_names_differ(struct parser *parser, const struct type *type)
{
    struct name_index index = name_index_of(type, parser->arena);
    const char *repeated = name_index_repeated(&index);
    return !repeated || error_set(parser->err, "the %s that ends here has the name '%s' twice",
                                  type_kind_name(type->kind), repeated);
}

/* An array in the arena that doubles whenever `count` reaches a power of two. */
static void *room_for_one_more(struct arena *arena, void *array, size_t count, size_t size)
{
    if (count & (count - 1))
        return array;
    void *larger = arena_alloc(arena, (count ? 2 * count : 1) * size);
    return array ? memcpy(larger, array, count * size) : larger;
}

static bool parse_list_end(struct parser *parser, const struct type *type, char closer)
{
    if (peek(parser) != closer)
        return unexpected(parser, arena_format(parser->arena, "',' or '%c'", closer));
    return check_names_differ(parser, type) && accept(parser, closer);
}

static bool parse_enum_names(struct parser *parser, struct type *type)
{
    const char **names = NULL;
    if (!expect(parser, '{'))
        return false;
    do {
        type->names = names = room_for_one_more(parser->arena, names, type->count, sizeof *names);
        if (!parse_name(parser, &names[type->count++]))
            return false;
    } while (accept(parser, ','));
    return parse_list_end(parser, type, '}');
}

static bool parse_fields(struct parser *parser, struct type *type)
{
    struct field *fields = NULL;
    do {
        type->fields = fields = room_for_one_more(parser->arena, fields, type->count, sizeof *fields);
        struct field *field = &fields[type->count++];
        field->type = parse_type(parser);
        if (!field->type || !parse_name(parser, &field->name))
            return false;
    } while (accept(parser, ','));
    return parse_list_end(parser, type, '>');
}

static bool parse_bound(struct parser *parser, struct type *type)
{
    return !accept(parser, '[') ||
           (parse_number(parser, "a bound", 1, TYPE_MAX_BOUND, &type->bound) && expect(parser, ']'));
}

static bool parse_members(struct parser *parser, struct type *type)
{
    if (type->kind == TYPE_MAP) {
        type->key = parse_type(parser);
        if (!type->key || !expect(parser, ','))
            return false;
    }
    type->element = parse_type(parser);
    return type->element && expect(parser, '>') && parse_bound(parser, type);
}

static bool parse_composite(struct parser *parser, struct type *type)
{
    if (++parser->depth > TYPE_MAX_DEPTH)
        return error_set(parser->err, "the type is nested deeper than %d levels", TYPE_MAX_DEPTH);
    bool parsed =
        expect(parser, '<') && (type->kind == TYPE_TUPLE ? parse_fields(parser, type) : parse_members(parser, type));
    parser->depth--;
    return parsed;
}

static bool parse_precision(struct parser *parser, struct type *type)
{
    uint32_t precision = 0;
    uint32_t scale = 0;
    if (!accept(parser, '('))
        return true;
    if (!parse_number(parser, "a precision", 1, DECIMAL_MAX_DIGITS, &precision))
        return false;
    if (accept(parser, ',') && !parse_number(parser, "a scale", 0, precision, &scale))
        return false;
    type->precision = (uint8_t)precision;
    type->scale = (uint8_t)scale;
    return expect(parser, ')');
}

static bool parse_xml_schema(struct parser *parser, struct type *type)
{
    if (!accept(parser, '<'))
        return true;
    if (peek(parser) != '"')
        return unexpected(parser, "a schema name in double quotes");
    struct bytes text = rest(parser);
    size_t end = 1;
    while (end < text.size && text.data[end] != '"')
        end += text.data[end] == '\\' ? 2 : 1;
    if (end >= text.size || memchr(text.data, '\0', end))
        return error_set(parser->err, "the schema name has no closing quote");
    type->xml_schema = arena_format(parser->arena, "<%.*s>", (int)end + 1, text.data);
    advance(parser, end + 1);
    if (!expect(parser, '>'))
        return false;
    if (!accept(parser, '('))
        return true;
    uint32_t toolkit = 0;
    if (!parse_number(parser, "a toolkit number", 0, UINT32_MAX, &toolkit))
        return false;
    type->xml_schema = arena_format(parser->arena, "%s(%u)", type->xml_schema, toolkit);
    return expect(parser, ')');
}

static bool parse_parameters(struct parser *parser, struct type *type)
{
    switch (type->kind) {
    case TYPE_RSTRING:
        return parse_bound(parser, type);
    case TYPE_DECIMAL:
        return parse_precision(parser, type);
    case TYPE_XML:
        return parse_xml_schema(parser, type);
    case TYPE_ENUM:
        return parse_enum_names(parser, type);
    default:
        if (peek(parser) == '[' && !type_is_composite(type))
            return error_set(parser->err, "%s takes no bound", type_kind_name(type->kind));
        return !type_is_composite(type) || parse_composite(parser, type);
    }
}

static struct type *parse_required_type(struct parser *parser)
{
    for (enum type_kind kind = 0; kind <= TYPE_TUPLE; kind++) {
        if (!accept_word(parser, type_kind_name(kind)))
            continue;
        struct type *type = arena_calloc(parser->arena, 1, sizeof *type);
        type->kind = kind;
        return parse_parameters(parser, type) ? type : NULL;
    }
    if (bytes_equal(peek_word(parser), bytes_of("optional")))
        error_set(parser->err, "an optional cannot hold another optional");
    else
        unexpected(parser, "a type (such as int64, float64, rstring, boolean, timestamp or list<T>)");
    return NULL;
}

static struct type *parse_type(struct parser *parser)
{
    if (!accept_word(parser, "optional"))
        return parse_required_type(parser);
    struct type *type = expect(parser, '<') ? parse_required_type(parser) : NULL;
    if (!type || !expect(parser, '>'))
        return NULL;
    type->optional = true;
    return type;
}

const struct type *type_parse(struct bytes text, struct arena *arena, struct error *err)
{
    struct parser parser = { .text = text, .arena = arena, .err = err };
    advance(&parser, 0);
    const struct type *type = parse_type(&parser);
    if (type && (!rest(&parser).size || unexpected(&parser, "the end of the type")))
        return type;
    error_wrap(err, "at character %zu of the type", parser.at + 1);
    return NULL;
}
