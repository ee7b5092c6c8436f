/* The JSON reader, with jansson as a second opinion on what is JSON and on what it says. */
#include <jansson.h>

#include "codec/json/syntax.h"
#include "codec/text/lines.h"
#include "test/fuzz/rows.h"

enum verdict { IS_JSON, IS_NOT_JSON, IS_BEYOND_JANSSON };

static enum verdict ask_jansson(struct bytes text, json_t **tree)
{
    json_error_t fault;
    *tree = json_loadb(text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &fault);
    if (memchr(text.data, '\0', text.size)) /* jansson overlooks one that follows a number or a word */
        return IS_NOT_JSON;
    if (*tree)
        return IS_JSON;
    enum json_error_code code = json_error_code(&fault);
    bool is_lone_surrogate = strstr(fault.text, "invalid Unicode");
    return code == json_error_numeric_overflow || code == json_error_null_byte_in_key || is_lone_surrogate
               ? IS_BEYOND_JANSSON
               : IS_NOT_JSON;
}

static void check_same_grammar(const struct stream_case *stream)
{
    struct error err = { 0 };
    struct json_input input = { stream->stream.data, stream->stream.data + stream->stream.size, &fuzz_arena, &err };
    const char *after = json_skip_value(&input, json_skip_space(&input, input.start), 0);
    bool is_accepted = after && json_skip_space(&input, after) == input.end;
    json_t *tree;
    enum verdict verdict = ask_jansson(stream->stream, &tree);
    json_decref(tree);
    expect(!is_accepted || verdict != IS_NOT_JSON);
    expect(is_accepted || verdict != IS_JSON || strstr(err.text, "deep"));
}

static void check_number(const struct type *type, const struct value *value, double number)
{
    if (type_is_signed(type))
        expect((double)value->integer == number);
    else if (type_is_unsigned(type))
        expect((double)value->natural == number);
    else if (type->kind == TYPE_FLOAT64)
        expect(value->float64 == number);
}

static void check_value(const struct type *type, const struct value *value, const json_t *tree)
{
    if (!tree)
        return;
    expect(value_is_null(value) == json_is_null(tree));
    if (json_is_number(tree))
        check_number(type, value, json_number_value(tree));
    else if (json_is_boolean(tree))
        expect(type->kind == TYPE_BOOLEAN && value->boolean == json_is_true(tree));
    else if (json_is_string(tree) && type_is_string(type))
        expect(bytes_equal(value_bytes(value), (struct bytes){ json_string_value(tree), json_string_length(tree) }));
    else if (json_is_array(tree) && (type->kind == TYPE_LIST || type->kind == TYPE_SET))
        expect(value->size == json_array_size(tree));
    if (value_is_null(value) || !type_is_composite(type) || type->kind == TYPE_MAP)
        return;
    for (size_t i = 0; i < type_item_count(type, value); i++)
        check_value(type_of_item(type, i), &value->items[i],
                    type->fields ? json_object_get(tree, type->fields[i].name) : json_array_get(tree, i));
}

static void check_same_values(const struct stream_case *stream, const struct row *row)
{
    json_t *tree;
    expect(ask_jansson(without_byte_order_mark(row->raw), &tree) != IS_NOT_JSON);
    check_value(stream->schema->tuple, &(struct value){ .items = row->values }, tree);
    json_decref(tree);
}

static void run(const struct fuzz_target *target, struct bytes input)
{
    fuzz_rows(target, input, &(struct format_oracles){ check_same_grammar, check_same_values });
}

static const char *const seeds[] = {
    "\ntuple<optional<int8> a, ustring b>\n{ \"x\": [{\"y\": -1.5e3}, true, null], \"b\": \"\\ud83d\\ude00\\t\" }", NULL
};

const struct fuzz_target fuzz_json = { "json", "rows", run, seeds, make_row_seeds };
