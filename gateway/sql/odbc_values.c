#include "gateway/sql/odbc_values.h"

#include <sys/param.h>

#include "codec/scalar/decimal.h"
#include "codec/scalar/number.h"

enum { NAME_ROOM = 1024, FIRST_PIECE = 256, LONGEST_SHORT_VALUE = 4000, NANOSECOND_DIGITS = 9, SQL_SERVER_TIME = -154 };

static const size_t max_array_size = MIB;

static enum type_kind kind_of(SQLSMALLINT type, bool is_unsigned)
{
    switch (type) {
    case SQL_BIT:
        return TYPE_BOOLEAN;
    case SQL_TINYINT:
        return is_unsigned ? TYPE_UINT8 : TYPE_INT8;
    case SQL_SMALLINT:
        return is_unsigned ? TYPE_UINT16 : TYPE_INT16;
    case SQL_INTEGER:
        return is_unsigned ? TYPE_UINT32 : TYPE_INT32;
    case SQL_BIGINT:
        return is_unsigned ? TYPE_UINT64 : TYPE_INT64;
    case SQL_REAL:
        return TYPE_FLOAT32;
    case SQL_FLOAT:
    case SQL_DOUBLE:
        return TYPE_FLOAT64;
    case SQL_DECIMAL:
    case SQL_NUMERIC:
        return TYPE_DECIMAL;
    case SQL_TYPE_DATE:
        return TYPE_DATE;
    case SQL_TYPE_TIME:
    case SQL_SERVER_TIME:
        return TYPE_TIME;
    case SQL_TYPE_TIMESTAMP:
        return TYPE_DATETIME;
    case SQL_BINARY:
    case SQL_VARBINARY:
    case SQL_LONGVARBINARY:
        return TYPE_BLOB;
    default:
        return TYPE_RSTRING;
    }
}

bool odbc_describe(SQLHSTMT statement, SQLUSMALLINT number, struct arena *arena, struct sql_column *out)
{
    char name[NAME_ROOM] = "";
    SQLSMALLINT type;
    SQLSMALLINT digits;
    SQLULEN size;
    SQLLEN is_unsigned = 0;
    if (!SQL_SUCCEEDED(
            SQLDescribeCol(statement, number, (SQLCHAR *)name, sizeof name, NULL, &type, &size, &digits, NULL)) ||
        !SQL_SUCCEEDED(SQLColAttribute(statement, number, SQL_DESC_UNSIGNED, NULL, 0, NULL, &is_unsigned)))
        return false;
    *out =
        (struct sql_column){ arena_copy(arena, bytes_of(name)), { kind_of(type, is_unsigned) }, .native_type = type };
    out->fraction_digits = MAX(0, MIN(digits, NANOSECOND_DIGITS));
    if (type == SQL_CHAR || type == SQL_VARCHAR || type == SQL_WCHAR || type == SQL_WVARCHAR)
        out->max_characters = (uint32_t)size;
    if (out->type.kind != TYPE_DECIMAL)
        return true;
    out->has_scale = true;
    out->scale = digits;
    if (size <= DECIMAL_MAX_DIGITS && digits >= 0 && (SQLULEN)digits <= size) {
        out->type.precision = (uint8_t)size;
        out->type.scale = (uint8_t)digits;
    }
    return true;
}

static SQLSMALLINT c_type_of(const struct sql_column *column)
{
    enum type_kind kind = column->type.kind;
    return kind == TYPE_FLOAT32   ? SQL_C_FLOAT
           : kind == TYPE_FLOAT64 ? SQL_C_DOUBLE
           : kind == TYPE_BOOLEAN ? SQL_C_BIT
           : kind == TYPE_BLOB    ? SQL_C_BINARY
                                  : SQL_C_CHAR;
}

static bool has_fixed_size(SQLSMALLINT c_type)
{
    return c_type != SQL_C_CHAR && c_type != SQL_C_BINARY;
}

static bool get_fixed(SQLHSTMT statement, SQLUSMALLINT number, const struct sql_column *column, struct buffer *out)
{
    struct value value = { 0 };
    SQLLEN size;
    struct error impossible;
    if (!SQL_SUCCEEDED(SQLGetData(statement, number, c_type_of(column), &value, sizeof value.float64, &size)))
        return false;
    return sql_field_write(column, size == SQL_NULL_DATA ? &VALUE_NULL : &value, out, &impossible);
}

bool odbc_get_field(SQLHSTMT statement, SQLUSMALLINT number, const struct sql_column *column, struct buffer *out)
{
    SQLSMALLINT c_type = c_type_of(column);
    if (has_fixed_size(c_type))
        return get_fixed(statement, number, column, out);
    size_t terminator = c_type == SQL_C_CHAR;
    size_t start = sql_begin_field(out);
    for (size_t room = FIRST_PIECE;;) {
        SQLLEN left = 0;
        SQLRETURN code =
            SQLGetData(statement, number, c_type, buffer_reserve(out, room + 1), (SQLLEN)(room + terminator), &left);
        if (code != SQL_NO_DATA && !SQL_SUCCEEDED(code))
            return false;
        if (left == SQL_NULL_DATA) {
            out->size = start - sizeof(int32_t);
            sql_add_field(out, (struct bytes){ 0 });
            return true;
        }
        bool is_whole = left != SQL_NO_TOTAL && (size_t)left <= room;
        out->size += is_whole ? (size_t)left : room;
        if (is_whole)
            break;
        room = left == SQL_NO_TOTAL ? 2 * room : (size_t)left - room;
    }
    sql_end_field(out, start);
    return true;
}

/* One parameter's values in every row. */
struct array {
    size_t width;
    char *values;
    SQLLEN *sizes;
};

static size_t width_of(SQLSMALLINT c_type, struct bytes field)
{
    return c_type == SQL_C_FLOAT    ? sizeof(float)
           : c_type == SQL_C_DOUBLE ? sizeof(double)
           : c_type == SQL_C_BIT    ? 1
                                    : field.size + 1;
}

/* Widens the arrays for as many rows as they can take, and returns that number. */
static size_t measure(const struct sql_column *columns, const char *at, const char *end, size_t max_rows,
                      struct array *arrays)
{
    int count = get_be16(at);
    size_t row_count = 0;
    for (; at < end && row_count < max_rows && sql_next_count(&at) == count; row_count++) {
        size_t row_width = 0;
        const char *ahead = at;
        for (int i = 0; i < abs(count); i++) {
            size_t width = width_of(c_type_of(&columns[i]), sql_next_field(&ahead));
            row_width += MAX(arrays[i].width, width);
        }
        if (row_count && (row_count + 1) * row_width > max_array_size)
            break;
        for (int i = 0; i < abs(count); i++) {
            size_t width = width_of(c_type_of(&columns[i]), sql_next_field(&at));
            arrays[i].width = MAX(arrays[i].width, width);
        }
    }
    return row_count;
}

static void store(const struct sql_column *column, struct bytes field, struct array *array, size_t row)
{
    if (!array->values) { /* a large value, which is alone in its array and is not copied */
        array->values = (char *)field.data;
        array->sizes[row] = (SQLLEN)field.size;
        return;
    }
    char *place = array->values + row * array->width;
    struct value value;
    struct error impossible; /* the core printed it */
    array->sizes[row] = field.data ? (SQLLEN)field.size : SQL_NULL_DATA;
    if (field.data && !has_fixed_size(c_type_of(column)))
        memcpy(place, field.data, field.size);
    else if (field.data && sql_value_parse(&column->type, field, NULL, &value, &impossible))
        memcpy(place, &value, array->width);
}

/* Drivers drop or refuse the fraction of a time that they convert themselves, so it is left to the database. */
static SQLSMALLINT sql_type_of(const struct sql_column *column, size_t width)
{
    enum type_kind kind = column->type.kind;
    if (kind == TYPE_BLOB)
        return width > LONGEST_SHORT_VALUE ? SQL_LONGVARBINARY : SQL_VARBINARY;
    if (kind == TYPE_RSTRING || kind == TYPE_TIME || !column->native_type)
        return width > LONGEST_SHORT_VALUE ? SQL_LONGVARCHAR : SQL_VARCHAR;
    return (SQLSMALLINT)column->native_type;
}

static bool bind_array(SQLHSTMT statement, int index, const struct sql_column *column, const struct array *array)
{
    bool is_decimal = column->type.kind == TYPE_DECIMAL;
    SQLULEN size = is_decimal && column->type.precision ? column->type.precision : array->width;
    int digits = is_decimal ? column->scale : column->type.kind == TYPE_DATETIME ? column->fraction_digits : 0;
    if (column->type.kind == TYPE_DATETIME)
        size = sizeof "2024-03-01 13:05:09" - !digits + (size_t)digits;
    return SQL_SUCCEEDED(SQLBindParameter(statement, (SQLUSMALLINT)(index + 1), SQL_PARAM_INPUT, c_type_of(column),
                                          sql_type_of(column, array->width), size, (SQLSMALLINT)digits, array->values,
                                          (SQLLEN)array->width, array->sizes));
}

bool odbc_bind_rows(SQLHSTMT statement, const struct sql_column *columns, const char **at, const char *end,
                    size_t *row_count, struct arena *arena)
{
    int count = abs(get_be16(*at));
    struct array *arrays = arena_calloc(arena, (size_t)count, sizeof *arrays);
    *row_count = measure(columns, *at, end, *row_count, arrays);
    for (int i = 0; i < count; i++) {
        arrays[i].values = arrays[i].width > max_array_size ? NULL : arena_calloc(arena, *row_count, arrays[i].width);
        arrays[i].sizes = arena_calloc(arena, *row_count, sizeof(SQLLEN));
    }
    for (size_t row = 0; row < *row_count; row++) {
        sql_next_count(at);
        for (int i = 0; i < count; i++)
            store(&columns[i], sql_next_field(at), &arrays[i], row);
    }
    for (int i = 0; i < count; i++)
        if (!bind_array(statement, i, &columns[i], &arrays[i]))
            return false;
    return true;
}
