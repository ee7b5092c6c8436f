#include "codec/csv/values.h"

#include <strings.h>

#include "codec/json/reader.h"
#include "codec/scalar/calendar.h"
#include "codec/scalar/utf8.h"

enum { GROUP_SIZE = 3 };

static bool read_boolean(struct bytes text, struct value *out, struct error *err)
{
    static const char *const words[] = { "false", "true", "f", "t", "0", "1", "no", "yes", "n", "y" };
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        *out = (struct value){ .boolean = i % 2 };
        if (text.size == strlen(words[i]) && strncasecmp(text.data, words[i], text.size) == 0)
            return true;
    }
    return error_set(err, "expected true or false, found %s", excerpt_of(text).text);
}

static size_t leading_digits(struct bytes text)
{
    size_t count = 0;
    while (count < text.size && is_digit(text.data[count]))
        count++;
    return count;
}

/* The size of the start that could be digits in groups of three, as in -1,234,567; or 0. */
static size_t grouped_size(struct bytes text, size_t *marks)
{
    size_t sign = *text.data == '-' || *text.data == '+', size = sign + leading_digits(bytes_after(text, sign));
    *marks = 0;
    if (size == sign || size - sign > GROUP_SIZE || text.data[sign] == '0' || size == text.size)
        return 0;
    char mark = text.data[size];
    for (; (mark == ',' || mark == '.') && size < text.size && text.data[size] == mark &&
           leading_digits(bytes_after(text, size + 1)) == GROUP_SIZE;
         ++*marks)
        size += 1 + GROUP_SIZE;
    return *marks ? size : 0;
}

/* Rewrites a decimal comma, and marks between thousands, where the text can mean only one number. A lone point is a
 * decimal point, as in every file that a program writes, except in a whole number. */
static bool normalise_number(struct text_input *input, const struct type *type, struct bytes *text)
{
    size_t marks, grouped = grouped_size(*text, &marks);
    char mark = grouped ? text->data[grouped - GROUP_SIZE - 1] : 0;
    bool has_fraction = grouped && grouped < text->size && text->data[grouped] == (mark == ',' ? '.' : ',');
    if (marks == 1 && grouped == text->size && (mark == ',' || type_is_integer(type)))
        return error_set(input->err,
                         "%s is ambiguous: the %s may mark thousands or a fraction; write no marks between "
                         "thousands, and a point before a fraction",
                         excerpt_of(*text).text, mark == ',' ? "comma" : "point");
    if (!has_fraction && (marks < 2 || grouped < text->size))
        grouped = 0;
    if (!grouped && !memchr(text->data, ',', text->size))
        return true;
    char *start = arena_alloc(input->arena, text->size), *to = start;
    for (size_t i = 0; i < text->size; i++)
        if (i >= grouped || text->data[i] != mark)
            *to++ = text->data[i] == ',' ? '.' : text->data[i];
    struct numeral numeral;
    if (numeral_scan(text_between(start, to), &numeral) && start + numeral.text.size == to)
        *text = numeral.text;
    return true;
}

bool csv_read_other_value(struct text_input *input, const struct json_plan *column, struct csv_field field,
                          struct value *out)
{
    const struct type *type = column->type;
    bool is_text = type_is_string(type) || type->kind == TYPE_XML;
    struct bytes text = is_text ? field.text : csv_trimmed(field.text);
    if (!text.size && type->optional && !(field.is_quoted && type_is_bytes(type))) {
        *out = VALUE_NULL;
        return true;
    }
    if (!text.size && !type_is_bytes(type))
        return error_set(input->err, "the field is empty, but %s is not optional", type_text(type, input->arena));
    if (type->kind == TYPE_BOOLEAN)
        return read_boolean(text, out, input->err);
    if (type_is_composite(type) || type_is_complex(type))
        return json_read(column, text, NULL, input->arena, out, input->err);
    if (type->kind <= TYPE_DECIMAL && !normalise_number(input, type, &text))
        return false;
    return text_to_scalar(input, column, text, out);
}
