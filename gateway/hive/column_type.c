#include "gateway/hive/column_type.h"

#include <strings.h>

#include "codec/name_index.h"
#include "codec/scalar/decimal.h"
#include "gateway/hive/ql.h"

enum { MAX_LENGTH = 65535, UINT64_DIGITS = 20, PLAIN_DECIMAL_PRECISION = 10 };

/* The first word of each kind is the one written. */
static const struct {
    const char *word;
    enum type_kind kind;
} words[] = {
    { "boolean", TYPE_BOOLEAN },    { "tinyint", TYPE_INT8 },  { "smallint", TYPE_INT16 }, { "int", TYPE_INT32 },
    { "bigint", TYPE_INT64 },       { "float", TYPE_FLOAT32 }, { "double", TYPE_FLOAT64 }, { "decimal", TYPE_DECIMAL },
    { "timestamp", TYPE_DATETIME }, { "date", TYPE_DATE },     { "string", TYPE_RSTRING }, { "varchar", TYPE_RSTRING },
    { "char", TYPE_RSTRING },       { "binary", TYPE_BLOB },   { "array", TYPE_LIST },     { "map", TYPE_MAP },
    { "struct", TYPE_TUPLE },
};

static bool take(const char **at, char expected)
{
    bool is_there = **at == expected;
    *at += is_there;
    return is_there;
}

static const char *take_word(const char **at, struct arena *arena)
{
    bool is_quoted = take(at, '`');
    const char *start = *at;
    while (is_identifier_character(**at))
        ++*at;
    const char *word = arena_copy(arena, (struct bytes){ start, (size_t)(*at - start) });
    return !is_quoted || take(at, '`') ? word : "";
}

static bool take_number(const char **at, unsigned long most, uint32_t *number)
{
    char *end;
    unsigned long found = strtoul(*at, &end, 10);
    bool is_sound = end > *at && found <= most;
    *number = (uint32_t)found;
    *at = end;
    return is_sound;
}

static bool parse_digits(const char **at, struct hive_type *type)
{
    uint32_t precision = PLAIN_DECIMAL_PRECISION, scale = 0;
    bool ok = !take(at, '(') || (take_number(at, DECIMAL_MAX_DIGITS, &precision) && precision && take(at, ',') &&
                                 take_number(at, precision, &scale) && take(at, ')'));
    type->precision = (uint8_t)precision;
    type->scale = (uint8_t)scale;
    return ok;
}

static bool parse(const char **at, unsigned depth, struct arena *arena, struct hive_type *type);

static bool parse_fields(const char **at, unsigned depth, struct arena *arena, struct hive_type *type)
{
    struct buffer fields = { 0 };
    bool ok = depth < TYPE_MAX_DEPTH && take(at, '<');
    for (bool has_more = ok; has_more; has_more = ok && take(at, ',')) {
        struct hive_field field = { type->kind == TYPE_TUPLE ? take_word(at, arena) : NULL };
        ok = (!field.name || (*field.name && take(at, ':'))) && parse(at, depth + 1, arena, &field.type);
        buffer_append(&fields, &field, sizeof field);
        type->count++;
    }
    type->fields = (void *)arena_copy(arena, buffer_bytes(&fields));
    buffer_free(&fields);
    return ok && take(at, '>') && (type->kind == TYPE_TUPLE || type->count == (type->kind == TYPE_MAP ? 2 : 1));
}

static bool parse(const char **at, unsigned depth, struct arena *arena, struct hive_type *type)
{
    const char *word = take_word(at, arena);
    size_t i = 0;
    while (i < COUNT_OF(words) && strcasecmp(word, words[i].word) != 0)
        i++;
    if (i == COUNT_OF(words))
        return false;
    *type = (struct hive_type){ words[i].kind, .is_padded = strcasecmp(word, "char") == 0 };
    if (type->is_padded || strcasecmp(word, "varchar") == 0)
        return take(at, '(') && take_number(at, MAX_LENGTH, &type->length) && type->length && take(at, ')');
    if (type->kind == TYPE_DECIMAL)
        return parse_digits(at, type);
    return type->kind < TYPE_LIST || parse_fields(at, depth, arena, type);
}

bool hive_type_parse(const char *text, struct arena *arena, struct hive_type *type, struct error *err)
{
    const char *at = text;
    return (parse(&at, 0, arena, type) && !*at) || error_set(err, "the type %.200s is not supported", text);
}

static bool fields_for(const struct type *own, struct arena *arena, struct hive_type *type, struct error *err)
{
    type->count = own->kind == TYPE_TUPLE ? own->count : own->key ? 2 : 1;
    type->fields = arena_calloc(arena, type->count, sizeof *type->fields);
    for (uint32_t i = 0; i < type->count; i++) {
        const char *name = own->kind == TYPE_TUPLE ? own->fields[i].name : NULL;
        if (name && !hive_is_plain_name(bytes_of(name)))
            return error_set(err, "Hive takes only letters, digits and _ in the name of a field, found \"%s\"", name);
        type->fields[i].name = name ? hive_folded_name(name, arena) : NULL;
        if (!hive_type_for(type_of_item(own, i), arena, &type->fields[i].type, err))
            return false;
    }
    return true;
}

static struct hive_type scalar_for(const struct type *own)
{
    switch (own->kind) {
    case TYPE_UINT8 ... TYPE_UINT32:
        return (struct hive_type){ TYPE_INT16 + (own->kind - TYPE_UINT8) };
    case TYPE_UINT64:
        return (struct hive_type){ TYPE_DECIMAL, UINT64_DIGITS };
    case TYPE_DECIMAL32 ... TYPE_DECIMAL:
        return own->precision ? (struct hive_type){ TYPE_DECIMAL, own->precision, own->scale }
                              : (struct hive_type){ TYPE_DECIMAL, HIVE_DEFAULT_PRECISION, HIVE_DEFAULT_SCALE };
    case TYPE_TIMESTAMP:
        return (struct hive_type){ TYPE_DATETIME };
    case TYPE_TIME:
    case TYPE_USTRING:
    case TYPE_XML:
    case TYPE_ENUM:
        return (struct hive_type){ TYPE_RSTRING };
    default:
        return (struct hive_type){ own->kind };
    }
}

bool hive_type_for(const struct type *own, struct arena *arena, struct hive_type *type, struct error *err)
{
    if (!type_is_composite(own) && !type_is_complex(own)) {
        *type = scalar_for(own);
        return true;
    }
    *type = (struct hive_type){ own->kind == TYPE_MAP || own->kind == TYPE_TUPLE ? own->kind : TYPE_LIST };
    return fields_for(own, arena, type, err);
}

void hive_type_print(const struct hive_type *type, struct buffer *out)
{
    if (type->length) {
        buffer_printf(out, "%s(%u)", type->is_padded ? "char" : "varchar", type->length);
        return;
    }
    size_t word = 0;
    while (words[word].kind != type->kind)
        word++;
    buffer_append_text(out, words[word].word);
    if (type->precision)
        buffer_printf(out, "(%u,%u)", type->precision, type->scale);
    for (uint32_t i = 0; i < type->count; i++) {
        buffer_append_byte(out, i ? ',' : '<');
        if (type->fields[i].name)
            buffer_printf(out, "`%s`:", type->fields[i].name);
        hive_type_print(&type->fields[i].type, out);
    }
    buffer_append_text(out, type->count ? ">" : "");
}

bool hive_type_suits_partitions(const struct hive_type *type)
{
    return type->kind <= TYPE_INT64 || type->kind == TYPE_DATE || (type->kind == TYPE_RSTRING && !type->is_padded);
}
