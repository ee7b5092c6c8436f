#include "gateway/file_output/row_plan.h"

#include <limits.h>
#include <xxhash.h>

#include "codec/json/value_text.h"
#include "codec/scalar/hex.h"
#include "codec/scalar/utf8.h"
#include "gateway/hive/ql.h"

struct folder_level {
    uint32_t column;
    const char *prefix; /* "column=" */
};

static void append_escaped_as_hive_does(struct bytes text, struct buffer *out)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte < ' ' || strchr("\"#%'*/:=?\\\x7f{[]^", byte))
            buffer_append(out, (char[]){ '%', HEX_UPPER[byte / 16], HEX_UPPER[byte % 16] }, 3);
        else
            buffer_append_byte(out, (char)byte);
    }
}

/* Of the rows once they are fitted to a table. */
static const struct schema *placed_schema(const struct row_plan *plan)
{
    return plan->fit ? plan->fit->reconciler->to : plan->schema;
}

static bool plan_levels(struct row_plan *plan, const struct text_list *names, struct error *err)
{
    plan->levels = arena_calloc(&plan->arena, names->count + 1, sizeof *plan->levels);
    for (; plan->level_count < names->count; plan->level_count++) {
        const char *name = names->items[plan->level_count];
        int column;
        if (!schema_find_column(placed_schema(plan), "partition_by", name, &column, err))
            return false;
        const struct type *type = placed_schema(plan)->tuple->fields[column].type;
        if (type_is_composite(type) || type_is_complex(type))
            return error_set(err, "partition_by: column %s is a %s, which cannot name a folder", name,
                             type_kind_name(type->kind));
        plan->text.size = 0;
        append_escaped_as_hive_does(bytes_of(name), &plan->text);
        plan->levels[plan->level_count] =
            (struct folder_level){ (uint32_t)column, arena_format(&plan->arena, "%s=", buffer_text(&plan->text)) };
    }
    return plan->level_count < placed_schema(plan)->tuple->count ||
           error_set(err, "partition_by: no column is left for the files to hold");
}

static bool names_folder(const struct row_plan *plan, uint32_t column)
{
    for (size_t i = 0; i < plan->level_count; i++)
        if (plan->levels[i].column == column)
            return true;
    return false;
}

static struct encoder *new_encoder(const struct row_plan *plan, const struct file_output_options *options,
                                   const struct field *fields, size_t count, struct error *err)
{
    struct format_options format_options = { .no_header = options->header_options == HEADER_NONE,
                                             .punctuations =
                                                 options->punctuations && options->format == &format_spl_bin,
                                             .avro = options->avro };
    if (plan->fit)
        format_options.hive_dialect = &plan->fit->dialect;
    if (options->separator)
        format_options.separator = options->separator[0];
    struct schema *schema = schema_from_fields(fields, count, err);
    struct encoder *encoder = schema ? encoder_new(options->format, schema, &format_options, err) : NULL;
    schema_release(schema);
    return encoder;
}

static bool plan_encoder(struct row_plan *plan, const struct file_output_options *options, struct error *err)
{
    const struct type *tuple = placed_schema(plan)->tuple;
    struct field *fields = arena_calloc(&plan->arena, tuple->count, sizeof *fields);
    plan->kept_columns = arena_calloc(&plan->arena, tuple->count, sizeof *plan->kept_columns);
    plan->kept_values = arena_calloc(&plan->arena, tuple->count, sizeof *plan->kept_values);
    size_t count = 0;
    for (uint32_t column = 0; column < tuple->count; column++) {
        if (!names_folder(plan, column)) {
            plan->kept_columns[count] = column;
            fields[count++] = tuple->fields[column];
        }
    }
    plan->encoder = new_encoder(plan, options, fields, count, err);
    return plan->encoder != NULL;
}

/* The header of a format that has none of its own. */
static bool encode_names_as_row(struct row_plan *plan, const struct file_output_options *options, struct error *err)
{
    const struct type *tuple = plan->encoder->schema->tuple;
    struct field *fields = arena_calloc(&plan->arena, tuple->count, sizeof *fields);
    for (uint32_t i = 0; i < tuple->count; i++) {
        fields[i] = (struct field){ tuple->fields[i].name, type_plain(TYPE_RSTRING) };
        plan->kept_values[i] = value_of_bytes(bytes_of(fields[i].name));
    }
    struct encoder *encoder = new_encoder(plan, options, fields, tuple->count, err);
    bool ok = encoder && encode_row(encoder, plan->kept_values, &plan->text, err);
    encoder_free(encoder);
    return ok;
}

static bool plan_header(struct row_plan *plan, const struct file_output_options *options, struct error *err)
{
    plan->text.size = 0;
    encode_header(plan->encoder, &plan->text);
    if (!plan->text.size && options->header_options == HEADER_FIELD_NAMES && !encode_names_as_row(plan, options, err))
        return false;
    plan->layout.header = (struct bytes){ arena_copy(&plan->arena, buffer_bytes(&plan->text)), plan->text.size };
    return true;
}

/* Added columns lengthen the text, and change nothing before them. */
static void plan_shape(struct row_plan *plan, const struct file_output_options *options)
{
    const struct format *format = options->format;
    const struct type *tuple = plan->encoder->schema->tuple;
    struct buffer *text = &plan->text;
    text->size = 0;
    buffer_append_text(text, format->name);
    if (options->separator)
        buffer_printf(text, " separated by '%s'", options->separator);
    if (format == &format_avro)
        buffer_printf(text, " (codec %s, times in %s)", avro_codec_names[options->avro.codec],
                      avro_time_unit_names[options->avro.time_unit]);
    if (plan->layout.header.size)
        buffer_append_text(text, " with a header");
    for (uint32_t i = 0; format != &format_json && i < tuple->count; i++) {
        buffer_append_text(text, i ? ", " : " of ");
        if (!format->is_text)
            buffer_printf(text, "%s ", type_text(tuple->fields[i].type, &plan->arena));
        buffer_append_text(text, tuple->fields[i].name);
    }
    plan->layout.shape = arena_copy(&plan->arena, buffer_bytes(text));
    plan->layout.is_positional = format != &format_json && !plan->layout.header.size;
}

static const char *extension_of(const struct format *format)
{
    if (format == &format_json)
        return "jsonl";
    if (format == &format_csv || format == &format_spl_csv)
        return "csv";
    return format->is_text ? "txt" : format->encode_header ? format->name : "bin";
}

/* The table settles what a header and a shape otherwise would. */
static bool plan_for_table(struct row_plan *plan, const struct file_output_options *options, struct hive_loader *loader,
                           struct error *err)
{
    plan->fit = hive_loader_fit(loader, plan->schema, &options->partition_by, err);
    if (!plan->fit)
        return false;
    plan->layout.table = plan->fit->definition_text;
    plan->layout.has_folders = plan->fit->partition_by.count > 0;
    return plan_levels(plan, &plan->fit->partition_by, err) && plan_encoder(plan, options, err);
}

bool row_plan_make(struct row_plan *plan, const struct file_output_options *options, bool is_remote,
                   struct hive_loader *loader, struct schema *schema, struct error *err)
{
    row_plan_free(plan);
    bool merges = options->merge_type == SEQUENTIAL_MERGE;
    plan->schema = schema_retain(schema);
    plan->key_column = -1;
    plan->layout = (struct layout){
        .shape = "",
        .extension = arena_format(&plan->arena, ".%s%s", extension_of(options->format),
                                  compression_suffix(options->compression)),
        .compression = options->compression,
        .parts = (uint32_t)options->partitions,
        .merges = merges,
        .has_lines = options->format->is_text,
        .has_folders = options->partition_by.count > 0,
        .is_serial = options->feeds_table || file_output_rolls(options) ||
                     (is_remote && !merges && file_output_names_files(options)),
    };
    if (!schema)
        return true;
    if (options->partition_key &&
        !schema_find_column(schema, "partition_key", options->partition_key, &plan->key_column, err))
        return false;
    if (loader)
        return plan_for_table(plan, options, loader, err);
    if (!plan_levels(plan, &options->partition_by, err) || !plan_encoder(plan, options, err) ||
        !plan_header(plan, options, err))
        return false;
    plan_shape(plan, options);
    return true;
}

void row_plan_free(struct row_plan *plan)
{
    schema_release(plan->schema);
    encoder_free(plan->encoder);
    hive_fit_free(plan->fit);
    buffer_free(&plan->folder);
    buffer_free(&plan->text);
    arena_free(&plan->arena);
    *plan = (struct row_plan){ 0 };
}

/* Leaves it in `plan->text`, which is empty for a null. */
static bool column_text(struct row_plan *plan, const struct schema *schema, const struct value *values, uint32_t column,
                        struct error *err)
{
    const struct field *field = &schema->tuple->fields[column];
    plan->text.size = 0;
    return value_is_null(&values[column]) || value_to_text(field->type, &values[column], &plan->text, err) ||
           error_in_column(err, field->name);
}

static bool append_folder_value(struct row_plan *plan, const struct value *value, struct error *err)
{
    struct bytes text = buffer_bytes(&plan->text);
    if (value_is_null(value))
        text = bytes_of(HIVE_NULL_PARTITION);
    else if (!text.size || bytes_equal(text, bytes_of(HIVE_NULL_PARTITION)))
        return error_set(err, "partition_by: the folder for \"%s\" would be read as a null", buffer_text(&plan->text));
    else if (!utf8_is_valid(text))
        return error_set(err, "partition_by: the value is not UTF-8, as a folder's name must be");
    append_escaped_as_hive_does(text, &plan->folder);
    return true;
}

static bool append_level(struct row_plan *plan, const struct folder_level *level, const struct value *values,
                         struct error *err)
{
    size_t start = plan->folder.size;
    buffer_append_text(&plan->folder, level->prefix);
    if (!column_text(plan, placed_schema(plan), values, level->column, err))
        return false;
    bool ok = append_folder_value(plan, &values[level->column], err);
    if (ok && plan->folder.size - start > NAME_MAX)
        ok = error_set(err, "partition_by: a folder's name holds at most %d bytes, and this one has %zu", NAME_MAX,
                       plan->folder.size - start);
    buffer_append_byte(&plan->folder, '/');
    return ok || error_in_column(err, placed_schema(plan)->tuple->fields[level->column].name);
}

static bool choose_part(struct row_plan *plan, const struct value *values, uint32_t *part, struct error *err)
{
    if (plan->key_column < 0) {
        *part = plan->next_part++;
        if (plan->next_part == plan->layout.parts)
            plan->next_part = 0;
        return true;
    }
    if (!column_text(plan, plan->schema, values, (uint32_t)plan->key_column, err))
        return false;
    *part = (uint32_t)(XXH3_64bits(plan->text.data, plan->text.size) % plan->layout.parts);
    return true;
}

const struct value *row_plan_place(struct row_plan *plan, const struct value *values, uint32_t *part, struct error *err)
{
    const struct value *placed = plan->fit ? hive_fit_row(plan->fit, values, err) : values;
    plan->folder.size = 0;
    for (size_t i = 0; placed && i < plan->level_count; i++)
        if (!append_level(plan, &plan->levels[i], placed, err))
            return NULL;
    return placed && choose_part(plan, values, part, err) ? placed : NULL;
}

bool row_plan_encode(struct row_plan *plan, const struct value *values, struct buffer *out, struct error *err)
{
    if (!plan->level_count)
        return encode_row(plan->encoder, values, out, err);
    for (uint32_t i = 0; i < plan->encoder->schema->tuple->count; i++)
        plan->kept_values[i] = values[plan->kept_columns[i]];
    return encode_row(plan->encoder, plan->kept_values, out, err);
}
