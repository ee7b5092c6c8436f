#include "gateway/sql/names.h"

#include "codec/name_index.h"

static const char *quotes_for(struct sql_style style, const char *name)
{
    if (style.quote == QUOTE_NONE && *name && identifier_size(bytes_of(name)) == strlen(name))
        return NULL;
    if (style.quote == QUOTE_BRACKETS && !strchr(name, ']'))
        return "[]";
    if (style.quote == QUOTE_BACKTICK)
        return "``";
    return style.quote == QUOTE_DOUBLE ? "\"\"" : style.dialect->quotes;
}

void sql_put_name(struct buffer *out, struct sql_style style, const char *name)
{
    const char *quotes = quotes_for(style, name);
    if (!quotes) {
        buffer_append_text(out, name);
        return;
    }
    buffer_append_byte(out, quotes[0]);
    for (; *name; name++) {
        if (*name == quotes[1])
            buffer_append_byte(out, *name);
        buffer_append_byte(out, *name);
    }
    buffer_append_byte(out, quotes[1]);
}

void sql_put_table(struct buffer *out, struct sql_style style, const char *catalog, const char *schema,
                   const char *table)
{
    const struct sql_dialect *dialect = style.dialect;
    if (catalog && dialect != &sql_postgres_dialect && !(schema && dialect->has_one_qualifier)) {
        sql_put_name(out, style, catalog);
        buffer_append_text(out, schema || dialect->has_one_qualifier ? "." : "..");
    }
    if (schema) {
        sql_put_name(out, style, schema);
        buffer_append_byte(out, '.');
    }
    sql_put_name(out, style, table);
}

void sql_put_parameter(struct buffer *out, const struct sql_dialect *dialect, size_t number)
{
    if (dialect->numbers_parameters)
        buffer_printf(out, "$%zu", number);
    else
        buffer_append_byte(out, '?');
}

bool sql_check_name(const struct sql_dialect *dialect, const char *name, struct error *err)
{
    return !dialect->max_name_size || strlen(name) <= dialect->max_name_size ||
           error_set(err, "%s would cut the name %s to %zu bytes; choose a shorter one", dialect->name, name,
                     dialect->max_name_size);
}
