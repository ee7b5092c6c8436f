#include "gateway/sql/mysql_columns.h"

#include <math.h>

enum { FIRST_YEAR = 1901 };

struct mysql_quirk {
    const char *prefix; /* of the declared type */
    bool (*keeps)(const struct sql_column *column, const struct value *value);
    const char *change;
    size_t size;
};

static long number_after(const struct sql_column *column, char mark)
{
    const char *at = strchr(column->declared, mark);
    return at ? strtol(at + 1, NULL, 10) : 0;
}

static bool keeps_spaces(const struct sql_column *column, const struct value *value)
{
    return value->size <= column->quirk->size || value->data[value->size - 1] != ' ';
}

static bool keeps_size(const struct sql_column *column, const struct value *value)
{
    return value->size >= number_after(column, '(');
}

static bool keeps_digits(const struct sql_column *column, const struct value *value)
{
    double unit = pow(10, (double)number_after(column, ','));
    if (column->type.kind == TYPE_FLOAT32)
        return (float)(rint(value->float32 * unit) / unit) == value->float32;
    return rint(value->float64 * unit) / unit == value->float64;
}

static bool keeps_year(const struct sql_column *column, const struct value *value)
{
    return value->integer >= FIRST_YEAR;
}

static bool keeps_member(const struct sql_column *column, const struct value *value)
{
    uint32_t digits = 0;
    while (digits < value->size && strchr(" +0123456789", value->data[digits]))
        digits++;
    if (!digits || digits < value->size)
        return true;
    for (const char *at = column->declared; (at = strchr(at, '\''));)
        if (strncmp(++at, value->data, digits) == 0 && at[digits] == '\'')
            return true;
    return false;
}

static const struct mysql_quirk quirks[] = {
    { "char(", keeps_spaces, "drop the spaces at its end" },
    { "tinytext", keeps_spaces, "drop the spaces at its end", UINT8_MAX },
    { "text", keeps_spaces, "drop the spaces at its end", UINT16_MAX },
    { "binary(", keeps_size, "fill it up with zeros" },
    { "float(", keeps_digits, "round it" },
    { "double(", keeps_digits, "round it" },
    { "year", keeps_year, "take it for another year" },
    { "enum(", keeps_member, "take it for the number of a member" },
    { "set(", keeps_member, "take it for the numbers of members" },
};

void mysql_refine_column(struct sql_column *column, const char *declared)
{
    for (const struct mysql_quirk *quirk = quirks; quirk < quirks + COUNT_OF(quirks); quirk++) {
        if (has_prefix(declared, quirk->prefix)) {
            column->quirk = quirk;
            column->declared = declared;
        }
    }
}

bool mysql_keeps_value(const struct sql_column *column, const struct value *value, struct error *err)
{
    return column->quirk->keeps(column, value) ||
           error_set(err, "the value does not suit %.100s, which would %s", column->declared, column->quirk->change);
}
