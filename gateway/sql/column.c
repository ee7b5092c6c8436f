#include "gateway/sql/column.h"

#include <xxhash.h>

#include "codec/json/value_text.h"
#include "codec/scalar/calendar.h"
#include "codec/scalar/decimal.h"
#include "codec/scalar/number.h"
#include "codec/scalar/utf8.h"
#include "gateway/sql/postgres_forms.h"

enum { NANOSECOND_DIGITS = 9, DOUBLE_DIGITS = 15, DOUBLE_EXPONENT = 290, INT64_DIGITS = 18, DATE_SIZE = 10 };

/* An array's element type leads to a column of its own, which must be copied too. */
void sql_column_copy(struct sql_column *copy, const struct sql_column *column, struct arena *arena)
{
    *copy = *column;
    copy->name = column->name ? arena_copy(arena, bytes_of(column->name)) : NULL;
    copy->declared = column->declared ? arena_copy(arena, bytes_of(column->declared)) : NULL;
    if (!column->type.element)
        return;
    struct sql_column *element = arena_alloc(arena, sizeof *element);
    sql_column_copy(element, CONTAINER_OF(column->type.element, const struct sql_column, type), arena);
    copy->type.element = &element->type;
}

uint64_t sql_columns_fingerprint(const struct sql_column *columns, size_t count)
{
    uint64_t hash = 0;
    for (const struct sql_column *column = columns; column < columns + count; column++) {
        const int64_t traits[] = { column->type.kind,      column->native_type, column->type.precision,
                                   column->max_characters, column->scale,       column->fraction_digits,
                                   column->has_scale,      column->is_untyped,  column->is_numeric_hint,
                                   column->needs_cast,     column->type.bound };
        if (column->declared)
            hash = XXH64(column->declared, strlen(column->declared), hash);
        hash = XXH64(column->name, strlen(column->name), XXH64(traits, sizeof traits, hash));
    }
    return hash;
}

static bool has_time_of_day(enum type_kind kind)
{
    return kind == TYPE_TIMESTAMP || kind == TYPE_DATETIME || kind == TYPE_TIME;
}

/* A timestamp goes without its zone: every session is in UTC. */
static bool print_date_and_time(const struct value *value, struct buffer *out, struct error *err)
{
    char *text = buffer_reserve(out, CALENDAR_TEXT_MAX);
    const char *end = calendar_print(TYPE_DATETIME, value, text, err);
    if (!end)
        return false;
    text[DATE_SIZE] = ' ';
    out->size += (size_t)(end - text);
    return true;
}

bool sql_value_print(const struct type *type, const struct value *value, struct buffer *out, struct error *err)
{
    if (type->kind == TYPE_TIMESTAMP || type->kind == TYPE_DATETIME)
        return print_date_and_time(value, out, err);
    if (type->kind == TYPE_BOOLEAN)
        buffer_append_byte(out, value->boolean ? '1' : '0');
    else if (type_is_bytes(type))
        buffer_append(out, value->data, value->size);
    else
        return value_to_text(type, value, out, err);
    return true;
}

bool sql_value_parse(const struct type *type, struct bytes text, struct arena *arena, struct value *out,
                     struct error *err)
{
    if (type->kind == TYPE_TIMESTAMP || type->kind == TYPE_DATETIME)
        return calendar_parse(text, TYPE_DATETIME, out, err) || calendar_parse(text, TYPE_TIMESTAMP, out, err);
    if (type->kind == TYPE_BOOLEAN && text.size == 1 && (text.data[0] == '0' || text.data[0] == '1'))
        *out = (struct value){ .boolean = text.data[0] == '1' };
    else if (type->kind == TYPE_BLOB || (type->kind == TYPE_RSTRING && !type->bound))
        *out = value_of_bytes(text);
    else
        return value_from_text(type, text, arena, out, err);
    return true;
}

static bool check_text(const struct sql_column *column, struct bytes text, struct error *err)
{
    if (!utf8_is_valid(text))
        return error_set(err, "the column holds text, and %s is not UTF-8", excerpt_of(text).text);
    if (column->max_characters && text.size > column->max_characters && utf8_count(text) > column->max_characters)
        return error_set(err, "expected at most %u characters, found %zu", column->max_characters, utf8_count(text));
    struct numeral number;
    if (!column->is_numeric_hint)
        return true;
    while (text.size && (unsigned char)text.data[0] <= ' ')
        text = bytes_after(text, 1);
    while (text.size && (unsigned char)text.data[text.size - 1] <= ' ')
        text.size--;
    return !numeral_scan(text, &number) || number.text.size < text.size ||
           error_set(err, "SQLite would turn %s into a number; declare the column as TEXT", excerpt_of(text).text);
}

static bool check_decimal(const struct sql_column *column, const struct decimal *decimal, struct error *err)
{
    if (decimal->form != DECIMAL_FINITE)
        return column->binary || !column->has_scale || error_set(err, "the column holds only finite numbers");
    if (!column->has_scale && !column->is_numeric_hint)
        return true;
    struct decimal reduced = decimal_reduced(decimal);
    if (column->has_scale && reduced.coefficient && -reduced.exponent > column->scale)
        return error_set(err, "expected at most %d digits after the point, found %d", column->scale, -reduced.exponent);
    unsigned digits = decimal->exponent ? DOUBLE_DIGITS : INT64_DIGITS;
    return !column->is_numeric_hint ||
           (reduced.coefficient < decimal_power_of_ten(digits) && abs(reduced.exponent) <= DOUBLE_EXPONENT) ||
           error_set(err, "SQLite would round this number to %d digits; declare the column as TEXT", DOUBLE_DIGITS);
}

bool sql_field_write(const struct sql_column *column, const struct value *value, struct buffer *out, struct error *err)
{
    const struct type *type = &column->type;
    if (value_is_null(value)) {
        sql_add_field(out, (struct bytes){ 0 });
        return true;
    }
    struct value kept = *value;
    if (has_time_of_day(type->kind))
        kept.nanos -= kept.nanos % (uint32_t)powers_of_ten[NANOSECOND_DIGITS - column->fraction_digits];
    else if (type->kind == TYPE_RSTRING ? !check_text(column, value_bytes(value), err)
                                        : type_is_decimal(type) && !check_decimal(column, value->decimal, err))
        return false;

    size_t start = sql_begin_field(out);
    if (!(column->binary ? column->binary->write(column, &kept, out, err) : sql_value_print(type, &kept, out, err)))
        return false;
    sql_end_field(out, start);
    return true;
}

bool sql_field_read(const struct sql_column *column, struct bytes field, struct arena *arena, struct value *out,
                    struct error *err)
{
    if (!field.data) {
        *out = VALUE_NULL;
        return true;
    }
    return column->binary ? column->binary->read(column, field, arena, out, err)
                          : sql_value_parse(&column->type, field, arena, out, err);
}
