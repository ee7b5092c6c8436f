#include "codec/type.h"

#include "codec/name_index.h"

const char *type_kind_name(enum type_kind kind)
{
    static const char *const words[] = {
#define X(id, word) word,
        TYPE_KINDS(X)
#undef X
    };
    return words[kind];
}

const struct type *type_plain(enum type_kind kind)
{
    static const struct type types[] = {
#define X(id, word) { TYPE_##id },
        TYPE_KINDS(X)
#undef X
    };
    return &types[kind];
}

size_t type_item_count(const struct type *type, const struct value *value)
{
    switch (type->kind) {
    case TYPE_COMPLEX32:
    case TYPE_COMPLEX64:
        return 2;
    case TYPE_TUPLE:
        return type->count;
    case TYPE_MAP:
        return 2 * (size_t)value->size;
    default:
        return value->size;
    }
}

const struct type *type_of_item(const struct type *type, size_t index)
{
    switch (type->kind) {
    case TYPE_COMPLEX32:
        return type_plain(TYPE_FLOAT32);
    case TYPE_COMPLEX64:
        return type_plain(TYPE_FLOAT64);
    case TYPE_TUPLE:
        return type->fields[index].type;
    case TYPE_MAP:
        return index % 2 ? type->element : type->key;
    default:
        return type->element;
    }
}

bool type_check_bound(const struct type *type, size_t size, struct error *err)
{
    return !type->bound || size <= type->bound ||
           error_set(err, "the %s has %zu %s, and its bound is %u", type_kind_name(type->kind), size,
                     type->kind == TYPE_RSTRING ? "bytes" : "members", type->bound);
}

static bool check_spl_name(const char *name, struct error *err)
{
    return is_identifier(name) || error_set(err, "Streams cannot use \"%s\" as a name", name);
}

bool type_check_spl(const struct type *type, struct error *err)
{
    switch (type->kind) {
    case TYPE_DECIMAL:
        return error_set(err, "Streams has no type decimal(p,s): use decimal128");
    case TYPE_DATE:
    case TYPE_DATETIME:
        return error_set(err, "Streams has no type %s: use timestamp or rstring", type_kind_name(type->kind));
    case TYPE_TIME:
        return error_set(err, "Streams has no type time: use rstring");
    case TYPE_ENUM:
        for (uint32_t i = 0; i < type->count; i++)
            if (!check_spl_name(type->names[i], err))
                return false;
        return true;
    case TYPE_TUPLE:
        for (const struct field *field = type->fields; field < type->fields + type->count; field++)
            if (!check_spl_name(field->name, err) || !type_check_spl(field->type, err))
                return error_in_column(err, field->name);
        return true;
    default:
        return (!type->key || type_check_spl(type->key, err)) && (!type->element || type_check_spl(type->element, err));
    }
}

static void print_name(const char *name, struct buffer *out)
{
    if (is_identifier(name)) {
        buffer_append_text(out, name);
        return;
    }
    buffer_append_byte(out, '"');
    for (const char *c = name; *c; c++) {
        if (*c == '"')
            buffer_append_byte(out, '"');
        buffer_append_byte(out, *c);
    }
    buffer_append_byte(out, '"');
}

static void print_enum_names(const struct type *type, struct buffer *out)
{
    for (uint32_t i = 0; i < type->count; i++) {
        buffer_append_byte(out, i ? ',' : '{');
        print_name(type->names[i], out);
    }
    buffer_append_byte(out, '}');
}

static void print_fields(const struct type *type, struct buffer *out)
{
    for (uint32_t i = 0; i < type->count; i++) {
        buffer_append_byte(out, i ? ',' : '<');
        type_print(type->fields[i].type, out);
        buffer_append_byte(out, ' ');
        print_name(type->fields[i].name, out);
    }
    buffer_append_byte(out, '>');
}

static void print_members(const struct type *type, struct buffer *out)
{
    buffer_append_byte(out, '<');
    if (type->key) {
        type_print(type->key, out);
        buffer_append_byte(out, ',');
    }
    type_print(type->element, out);
    buffer_append_byte(out, '>');
}

void type_print(const struct type *type, struct buffer *out)
{
    if (type->optional)
        buffer_append_text(out, "optional<");
    buffer_append_text(out, type_kind_name(type->kind));
    if (type->kind == TYPE_ENUM)
        print_enum_names(type, out);
    else if (type->kind == TYPE_TUPLE)
        print_fields(type, out);
    else if (type->element)
        print_members(type, out);
    else if (type->precision)
        buffer_printf(out, "(%u,%u)", type->precision, type->scale);
    else if (type->xml_schema)
        buffer_append_text(out, type->xml_schema);
    if (type->bound)
        buffer_printf(out, "[%u]", type->bound);
    if (type->optional)
        buffer_append_byte(out, '>');
}

const char *type_text(const struct type *type, struct arena *arena)
{
    struct buffer text = { 0 };
    type_print(type, &text);
    const char *copy = arena_copy(arena, buffer_bytes(&text));
    buffer_free(&text);
    return copy;
}

static bool same_entry(const struct type *a, const struct type *b, uint32_t index)
{
    if (a->kind == TYPE_ENUM)
        return strcmp(a->names[index], b->names[index]) == 0;
    return strcmp(a->fields[index].name, b->fields[index].name) == 0 &&
           type_equal(a->fields[index].type, b->fields[index].type);
}

bool type_equal(const struct type *a, const struct type *b)
{
    if (a == b)
        return true;
    if (a->kind != b->kind || a->optional != b->optional || a->bound != b->bound || a->precision != b->precision ||
        a->scale != b->scale || a->count != b->count)
        return false;
    if (a->xml_schema || b->xml_schema)
        return a->xml_schema && b->xml_schema && strcmp(a->xml_schema, b->xml_schema) == 0;
    for (uint32_t i = 0; i < a->count; i++)
        if (!same_entry(a, b, i))
            return false;
    return (!a->key || type_equal(a->key, b->key)) && (!a->element || type_equal(a->element, b->element));
}

bool type_holds(const struct type *type, bool (*test)(const struct type *type))
{
    for (uint32_t i = 0; type->kind == TYPE_TUPLE && i < type->count; i++)
        if (type_holds(type->fields[i].type, test))
            return true;
    return test(type) || (type->key && type_holds(type->key, test)) ||
           (type->element && type_holds(type->element, test));
}

int type_find_field(const struct type *tuple, const char *name)
{
    for (uint32_t i = 0; i < tuple->count; i++)
        if (strcmp(tuple->fields[i].name, name) == 0)
            return (int)i;
    return -1;
}

bool schema_find_column(const struct schema *schema, const char *option, const char *name, int *column,
                        struct error *err)
{
    *column = name ? type_find_field(schema->tuple, name) : -1;
    return !name || *column >= 0 || error_set(err, "%s: there is no column %s in %s", option, name, schema->text);
}
