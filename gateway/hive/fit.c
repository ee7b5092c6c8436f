#include "gateway/hive/fit.h"

#include "codec/name_index.h"
#include "codec/scalar/utf8.h"
#include "gateway/hive/ql.h"

static const struct type *written_type(const struct hive_type *column, const struct type *given, struct arena *arena);

/* A name that the rows have keeps their letter case, for the sake of errors. */
static void plan_fields(const struct hive_type *column, const struct type *given, struct type *type,
                        struct arena *arena)
{
    struct field *fields = arena_calloc(arena, column->count, sizeof *fields);
    for (uint32_t i = 0; i < column->count; i++)
        fields[i].name = column->fields[i].name;
    type->count = column->count;
    type->fields = fields;
    const int *sources = given && given->kind == TYPE_TUPLE ? match_fields(given, type, arena) : NULL;
    for (uint32_t i = 0; i < column->count; i++) {
        const struct field *source = sources && sources[i] >= 0 ? &given->fields[sources[i]] : NULL;
        fields[i].name = source ? source->name : fields[i].name;
        fields[i].type = written_type(&column->fields[i].type, source ? source->type : NULL, arena);
    }
}

/* A STRING takes the text of any scalar. A blob's would be base64, where its bytes are meant. */
static bool keeps_its_text(const struct hive_type *column, const struct type *given)
{
    return column->kind == TYPE_RSTRING && !column->length && !type_is_composite(given) && !type_is_complex(given) &&
           given->kind != TYPE_BLOB;
}

static bool takes_complex(const struct hive_type *column, const struct type *given)
{
    return type_is_complex(given) && column->kind == TYPE_LIST &&
           (column->fields->type.kind == TYPE_FLOAT32 || column->fields->type.kind == TYPE_FLOAT64);
}

/* The type whose text the column reads exactly. `given` is that of the values that go there, or NULL. */
static const struct type *written_type(const struct hive_type *column, const struct type *given, struct arena *arena)
{
    struct type *type = arena_alloc(arena, sizeof *type);
    *type = (struct type){ column->kind, .precision = column->precision, .scale = column->scale };
    if (given && keeps_its_text(column, given)) {
        *type = *given;
    } else if (given && takes_complex(column, given)) {
        type->kind = column->fields->type.kind == TYPE_FLOAT32 ? TYPE_COMPLEX32 : TYPE_COMPLEX64;
    } else if (column->kind == TYPE_TUPLE) {
        plan_fields(column, given, type, arena);
    } else if (column->count) {
        type->element = written_type(&column->fields[column->count - 1].type, given ? given->element : NULL, arena);
        if (column->kind == TYPE_MAP)
            type->key = written_type(&column->fields[0].type, given ? given->key : NULL, arena);
    }
    type->optional = true;
    return type;
}

static bool has_length(const struct hive_type *type)
{
    for (uint32_t i = 0; i < type->count; i++)
        if (has_length(&type->fields[i].type))
            return true;
    return type->length > 0;
}

static bool is_partition(const struct hive_fit *fit, uint32_t column)
{
    return column >= fit->columns.count - fit->partition_by.count;
}

static bool plan_reconciler(struct hive_fit *fit, struct schema *schema, struct error *err)
{
    struct type tuple = { TYPE_TUPLE };
    plan_fields(&fit->columns, schema->tuple, &tuple, &fit->plan);
    struct field *fields = (struct field *)tuple.fields;
    fit->partition_by.items = arena_calloc(&fit->plan, fit->partition_by.count + 1, sizeof(char *));
    for (uint32_t i = 0, level = 0; i < tuple.count; i++)
        if (is_partition(fit, i))
            fit->partition_by.items[level++] = fields[i].name = fit->columns.fields[i].name;
    struct schema *written = schema_from_fields(fields, tuple.count, err);
    fit->reconciler = written ? reconciler_new(schema, written, NULL, NULL, err) : NULL;
    schema_release(written);
    return fit->reconciler || (written && error_wrap(err, "column %s", err->column));
}

static bool plan_checks(struct hive_fit *fit, struct error *err)
{
    const struct reconciler *reconciler = fit->reconciler;
    if (reconciler->unmatched_to.count == fit->columns.count)
        return error_set(err, "it has none of the columns in %s", reconciler->from->text);
    fit->checked_columns = arena_calloc(&fit->plan, fit->columns.count, sizeof *fit->checked_columns);
    for (uint32_t i = 0; i < fit->columns.count; i++) {
        if (is_partition(fit, i) && reconciler->source[i] < 0)
            return error_set(err, "the rows lack its partition column %s", fit->columns.fields[i].name);
        if (has_length(&fit->columns.fields[i].type) ||
            (is_partition(fit, i) && type_is_bytes(reconciler->to->tuple->fields[i].type)))
            fit->checked_columns[fit->checked_count++] = i;
    }
    return true;
}

struct hive_fit *hive_fit_new(const json_t *definition, struct schema *schema, bool unescapes_partitions,
                              struct error *err)
{
    struct hive_fit *fit = NEW(struct hive_fit);
    fit->definition = allocated(json_deep_copy(definition));
    fit->unescapes_partitions = unescapes_partitions;
    fit->partition_by.count = json_array_size(json_object_get(definition, "partitions"));
    struct buffer text = { 0 };
    json_append(definition, &text);
    fit->definition_text = arena_copy(&fit->plan, buffer_bytes(&text));
    buffer_free(&text);
    if (hive_definition_columns(fit->definition, &fit->plan, &fit->columns, err) &&
        hive_definition_dialect(fit->definition, &fit->dialect, err) && plan_reconciler(fit, schema, err) &&
        plan_checks(fit, err))
        return fit;
    hive_fit_free(fit);
    return NULL;
}

void hive_fit_free(struct hive_fit *fit)
{
    if (!fit)
        return;
    reconciler_free(fit->reconciler);
    json_decref(fit->definition);
    arena_free(&fit->plan);
    arena_free(&fit->row);
    free(fit);
}

static bool ends_with_space(struct bytes text)
{
    return text.size && text.data[text.size - 1] == ' ';
}

static bool check_lengths(const struct hive_type *column, const struct type *type, const struct value *value,
                          struct error *err)
{
    if (value_is_null(value))
        return true;
    if (column->length && value->size > column->length && utf8_count(value_bytes(value)) > column->length)
        return error_set(err, "Hive would cut %s to %u characters", excerpt_of(value_bytes(value)).text,
                         column->length);
    if (column->is_padded && ends_with_space(value_bytes(value)))
        return error_set(err, "a CHAR would lose the space at the end of %s", excerpt_of(value_bytes(value)).text);
    for (size_t i = 0; column->count && i < type_item_count(type, value); i++)
        if (!check_lengths(&column->fields[i % column->count].type, type_of_item(type, i), &value->items[i], err))
            return false;
    return true;
}

/* The metastore's database ignores spaces at the end of a name, and may refuse a NUL. */
static bool check_partition(const struct hive_fit *fit, struct bytes text, struct error *err)
{
    if (ends_with_space(text) || (text.size && memchr(text.data, '\0', text.size)))
        return error_set(err, "a partition's value cannot end with a space or have a NUL, found %s",
                         excerpt_of(text).text);
    return fit->unescapes_partitions || !hive_text_needs_escapes(text) ||
           error_set(err, "Hive may change a partition's value that has ', \\, ${ or a control character, found %s",
                     excerpt_of(text).text);
}

const struct value *hive_fit_row(struct hive_fit *fit, const struct value *values, struct error *err)
{
    arena_reset(&fit->row);
    const struct value *row = reconcile_row(fit->reconciler, values, &fit->row, err);
    for (size_t i = 0; row && i < fit->checked_count; i++) {
        uint32_t column = fit->checked_columns[i];
        const struct field *field = &fit->reconciler->to->tuple->fields[column];
        bool names_folder = is_partition(fit, column) && !value_is_null(&row[column]);
        if (!check_lengths(&fit->columns.fields[column].type, field->type, &row[column], err) ||
            (names_folder && !check_partition(fit, value_bytes(&row[column]), err))) {
            error_in_column(err, field->name);
            return NULL;
        }
    }
    return row;
}

static bool has_nanoseconds(const struct type *type)
{
    return type->kind == TYPE_TIMESTAMP || type->kind == TYPE_DATETIME;
}

static bool is_floating_decimal(const struct type *type)
{
    return type_is_decimal(type) && !type->precision;
}

void hive_list_losses(const struct schema *schema, struct buffer *losses)
{
    static const struct {
        bool (*applies)(const struct type *type);
        const char *text;
    } kinds[] = {
        { has_nanoseconds, "the files keep nanoseconds, but Spark reads only microseconds" },
        { is_floating_decimal, "Hive's DECIMAL has one scale, so 1.50 and 1.5 read alike; a generated table has "
                               "decimal(38,18), and a value that does not fit is rejected" },
    };
    for (uint32_t i = 0; i < schema->tuple->count; i++)
        for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
            if (type_holds(schema->tuple->fields[i].type, kinds[kind].applies))
                buffer_printf(losses, "column %s: %s\n", schema->tuple->fields[i].name, kinds[kind].text);
}
