#include "codec/csv/values.h"

#include <strings.h>

#include "codec/json/reader.h"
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

/* The start of a number that could be digits in groups of three, as in -1,234,567. */
struct grouping {
    size_t size, marks; /* both 0 if there is none */
    char mark;
};

static bool is_point_or_comma(char byte)
{
    return byte == '.' || byte == ',';
}

static struct grouping grouping_of(struct bytes text)
{
    size_t sign = *text.data == '-' || *text.data == '+', size = sign + leading_digits(bytes_after(text, sign));
    if (size == sign || size - sign > GROUP_SIZE || text.data[sign] == '0' || size == text.size)
        return (struct grouping){ 0 };
    struct grouping found = { size, 0, text.data[size] };
    bool is_mark = is_point_or_comma(found.mark) || found.mark == ' ' || found.mark == '\'';
    for (; is_mark && found.size < text.size && text.data[found.size] == found.mark &&
           leading_digits(bytes_after(text, found.size + 1)) == GROUP_SIZE;
         found.marks++)
        found.size += 1 + GROUP_SIZE;
    struct bytes rest = bytes_after(text, found.size);
    bool ends_well = !rest.size || (is_point_or_comma(*rest.data) && *rest.data != found.mark);
    return found.marks && ends_well ? found : (struct grouping){ 0 };
}

/* Takes out the marks between thousands, and makes the decimal mark a point. Where the mark is not given, a lone point
 * is a decimal point, as in every file that a program writes, except in a whole number. */
static bool normalise_number(struct text_input *input, const struct type *type, char decimal_mark, struct bytes *text)
{
    struct grouping grouping = grouping_of(*text);
    bool is_lone = grouping.marks == 1 && grouping.size == text->size && is_point_or_comma(grouping.mark);
    if (!decimal_mark && is_lone && (grouping.mark == ',' || type_is_integer(type)))
        return error_set(input->err, "%s is ambiguous: the %s may mark thousands or a fraction; set decimal_mark",
                         excerpt_of(*text).text, grouping.mark == ',' ? "comma" : "point");
    if (decimal_mark ? grouping.mark == decimal_mark : is_lone)
        grouping.size = 0;
    struct bytes rest = bytes_after(*text, grouping.size);
    if (decimal_mark && memchr(rest.data, decimal_mark == ',' ? '.' : ',', rest.size))
        return error_set(input->err, "expected a number with the decimal_mark \"%c\", found %s", decimal_mark,
                         excerpt_of(*text).text);
    if (!grouping.size && !memchr(text->data, ',', text->size))
        return true;
    char *start = arena_alloc(input->arena, text->size), *to = start;
    for (size_t i = 0; i < text->size; i++)
        if (i >= grouping.size || text->data[i] != grouping.mark)
            *to++ = text->data[i] == ',' ? '.' : text->data[i];
    struct numeral numeral;
    if (numeral_scan(text_between(start, to), &numeral) && start + numeral.text.size == to)
        *text = numeral.text;
    return true;
}

bool csv_read_other_value(struct text_input *input, const struct json_plan *column, struct csv_field field,
                          char decimal_mark, struct value *out)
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
    if (type->kind <= TYPE_DECIMAL && !normalise_number(input, type, decimal_mark, &text))
        return false;
    return text_to_scalar(input, column, text, out);
}
