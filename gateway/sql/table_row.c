/* The part of a table's plan that runs for each row. */
#include <math.h>

#include "codec/json/reader.h"
#include "codec/json/value_text.h"
#include "gateway/sql/flat.h"
#include "gateway/sql/mysql_columns.h"
#include "gateway/sql/table_plan.h"

/* What the database would change or cut without a word. */
static bool check_storable(const struct sql_dialect *dialect, const struct sql_column *column,
                           const struct value *value, struct error *err)
{
    if (UNLIKELY(column->quirk) && !mysql_keeps_value(column, value, err))
        return false;
    if (type_is_float(&column->type) && !dialect->has_nan) {
        double number = column->type.kind == TYPE_FLOAT32 ? value->float32 : value->float64;
        if (isnan(number) || (isinf(number) && !dialect->has_infinity))
            return error_set(err, "%s has no %s", dialect->name, isnan(number) ? "NaN" : "infinity");
    }
    return column->type.kind != TYPE_RSTRING || dialect->has_nul_in_text || !value->size ||
           !memchr(value->data, '\0', value->size) || error_set(err, "text in %s cannot hold a NUL", dialect->name);
}

static bool encode_field(struct table_plan *plan, size_t index, struct value value, struct buffer *out,
                         struct error *err)
{
    const struct sql_column *column = &plan->columns[index];
    bool fits = value_is_null(&value)
                    ? index < plan->count - plan->key_count || error_set(err, "a column of the key cannot be null")
                    : sql_convert(&plan->planned[index].conversion, &value, &plan->scratch, &plan->text, err) &&
                          check_storable(plan->dialect, column, &value, err);
    return LIKELY(fits && sql_field_write(column, &value, out, err)) || error_in_column(err, column->name);
}

static inline bool is_plain_word(uint64_t word)
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX;
    return !((word | (word - ones)) & ones * 0x80);
}

/* Copies while it checks that no byte is a NUL or beyond ASCII. */
static inline bool copy_plain_text(struct bytes text, char *to)
{
    size_t done = 0;
    for (uint64_t word; done + sizeof word <= text.size; done += sizeof word) {
        memcpy(&word, text.data + done, sizeof word);
        memcpy(to + done, &word, sizeof word);
        if (!is_plain_word(word))
            return false;
    }
    for (; done < text.size; done++)
        if ((signed char)(to[done] = text.data[done]) <= 0)
            return false;
    return true;
}

/* Appends nothing if the value must go the long way. */
static inline bool take_shortcut(enum shortcut shortcut, const struct sql_column *column, const struct value *value,
                                 struct buffer *out)
{
    if (shortcut == SHORTCUT_NONE || value_is_null(value))
        return false;
    uint32_t size = shortcut == SHORTCUT_TEXT ? value->size : shortcut == SHORTCUT_8_BYTES ? 8 : 4;
    char *field = buffer_reserve(out, sizeof size + size + sizeof(uint64_t));
    if (shortcut != SHORTCUT_TEXT)
        memcpy(field + sizeof size, &(uint64_t){ htobe64(value->natural << (64 - 8 * size)) }, sizeof(uint64_t));
    else if ((column->max_characters && size > column->max_characters) ||
             !copy_plain_text(value_bytes(value), field + sizeof size))
        return false;
    memcpy(field, &(uint32_t){ htobe32(size) }, sizeof size);
    out->size += sizeof size + size;
    return true;
}

static bool encode_data(struct table_plan *plan, const struct value *values, struct buffer *out, struct error *err)
{
    if (!plan->is_flat) {
        flatten_row(plan->rows->tuple, values, plan->flat);
        values = plan->flat;
    }
    put_be16(out, (int16_t)plan->count);
    for (size_t i = 0; i < plan->count; i++) {
        const struct value *value = &values[plan->planned[i].source];
        if (!take_shortcut(plan->planned[i].shortcut, &plan->columns[i], value, out) &&
            !encode_field(plan, i, *value, out, err))
            return false;
    }
    return true;
}

/* A key is a JSON object with the key's columns; or, if that is one column, its text. */
static bool encode_delete(struct table_plan *plan, struct bytes key, struct buffer *out, struct error *err)
{
    struct value only;
    struct value tuple;
    bool may_be_object = plan->key_count > 1 || (key.size && key.data[0] == '{');
    if (!may_be_object || !json_read(plan->key_reader, key, NULL, &plan->scratch, &tuple, err)) {
        tuple.items = &only;
        if (plan->key_count > 1 || !value_from_text(plan->key_tuple->fields->type, key, &plan->scratch, &only, err))
            return error_wrap(err, "the tombstone's key");
    }
    put_be16(out, (int16_t)(-(int)plan->key_count));
    for (size_t i = 0; i < plan->key_count; i++)
        if (!encode_field(plan, plan->count - plan->key_count + i, tuple.items[i], out, err))
            return false;
    return true;
}

bool table_plan_encode(struct table_plan *plan, const struct row *row, struct buffer *out, struct error *err)
{
    size_t start = out->size;
    if (plan->scratch.size > 64 * KIB)
        arena_reset(&plan->scratch);
    if (row->kind == ROW_DELETE ? encode_delete(plan, value_bytes(row->values), out, err)
                                : encode_data(plan, row->values, out, err)) {
        if (LIKELY(out->size - start <= plan->max_row_size))
            return true;
        error_set(err, "the row has %zu bytes, and the server takes at most %zu", out->size - start,
                  plan->max_row_size);
    }
    out->size = start;
    return false;
}
