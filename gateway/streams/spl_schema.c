#include "gateway/streams/spl_schema.h"

#include "codec/name_index.h"
#include "codec/scalar/decimal.h"

static enum type_kind decimal_kind_for(unsigned precision)
{
    if (precision == 0 || precision > decimal_limits_of(TYPE_DECIMAL64).digits)
        return TYPE_DECIMAL128;
    return precision > decimal_limits_of(TYPE_DECIMAL32).digits ? TYPE_DECIMAL64 : TYPE_DECIMAL32;
}

static const struct type *spl_type_for(const struct type *type, struct arena *arena, struct error *err);

static const struct field *spl_fields_for(const struct type *tuple, struct arena *arena, struct error *err)
{
    struct field *fields = arena_calloc(arena, tuple->count, sizeof *fields);
    for (uint32_t i = 0; i < tuple->count; i++) {
        const char *name = tuple->fields[i].name;
        if (!is_identifier(name)) {
            error_set(err, "\"%s\" cannot name an attribute in SPL; only ASCII letters, digits and _ can", name);
            return NULL;
        }
        fields[i] = (struct field){ name, spl_type_for(tuple->fields[i].type, arena, err) };
        if (!fields[i].type)
            return NULL;
    }
    return fields;
}

static const struct type *spl_type_for(const struct type *type, struct arena *arena, struct error *err)
{
    struct type *spl = arena_alloc(arena, sizeof *spl);
    *spl = *type;
    switch (type->kind) {
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_DATETIME:
        *spl = (struct type){ TYPE_RSTRING, type->optional };
        return spl;
    case TYPE_DECIMAL:
        *spl = (struct type){ decimal_kind_for(type->precision), type->optional };
        return spl;
    case TYPE_MAP:
        spl->key = spl_type_for(type->key, arena, err);
        spl->element = spl_type_for(type->element, arena, err);
        return spl->key && spl->element ? spl : NULL;
    case TYPE_LIST:
    case TYPE_SET:
        spl->element = spl_type_for(type->element, arena, err);
        return spl->element ? spl : NULL;
    case TYPE_TUPLE:
        spl->fields = spl_fields_for(type, arena, err);
        return spl->fields ? spl : NULL;
    default:
        return spl;
    }
}

struct schema *spl_schema_for(const struct schema *rows, struct error *err)
{
    struct arena arena = { 0 };
    const struct field *fields = spl_fields_for(rows->tuple, &arena, err);
    struct schema *schema = fields ? schema_from_fields(fields, rows->tuple->count, err) : NULL;
    arena_free(&arena);
    return schema;
}

static bool holds_kind(const struct type *type, enum type_kind first, enum type_kind last)
{
    for (uint32_t i = 0; type->kind == TYPE_TUPLE && i < type->count; i++)
        if (holds_kind(type->fields[i].type, first, last))
            return true;
    return (type->kind >= first && type->kind <= last) || (type->key && holds_kind(type->key, first, last)) ||
           (type->element && holds_kind(type->element, first, last));
}

const char *spl_find_attribute(const struct schema *schema, enum type_kind first, enum type_kind last)
{
    for (uint32_t i = 0; i < schema->tuple->count; i++)
        if (holds_kind(schema->tuple->fields[i].type, first, last))
            return schema->tuple->fields[i].name;
    return NULL;
}
