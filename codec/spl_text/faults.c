#include "codec/spl_text/faults.h"

static bool check_no_decimal(const struct type *type, struct error *err)
{
    if (type_is_decimal(type))
        return error_set(
            err, "Streams misreads decimals in text (after -1, it reads 2 as -2); use format bin at both ends, or "
                 "send the column as an rstring");
    for (uint32_t i = 0; type->kind == TYPE_TUPLE && i < type->count; i++)
        if (!check_no_decimal(type->fields[i].type, err))
            return error_in_column(err, type->fields[i].name);
    return (!type->key || check_no_decimal(type->key, err)) && (!type->element || check_no_decimal(type->element, err));
}

bool spl_text_check_streams_can_read(const struct format *format, const struct schema *schema,
                                     const struct format_options *options, struct error *err)
{
    if ((format == &format_line || format == &format_block) && options->punctuations)
        return error_set(err, "the format %s has no punctuations; use format bin at both ends, or send none",
                         format->name);
    if (format != &format_spl_csv && format != &format_spl_txt)
        return true;
    if (options->punctuations)
        return error_set(err, "Streams cannot read punctuations in text, and takes their lines for bad input or for "
                              "tuples; use format bin at both ends, or send none");
    if (format == &format_spl_csv && (options->separator == ' ' || options->separator == '\t'))
        return error_set(err, "Streams cannot read a space or a tab as the separator; use another, such as |");
    return !schema || check_no_decimal(schema->tuple, err) || error_set(err, "column %s: %s", err->column, err->text);
}
