#include <jansson.h>

#include "codec/format.h"
#include "codec/json/value_text.h"
#include "test/unit/checks.h"
#include "test/unit/random_rows.h"

#define JSON(...) #__VA_ARGS__

static struct arena arena;
static struct error err;
static struct decoder *decoder;
static struct encoder *encoder;

static int release(void **state)
{
    decoder_release(decoder);
    encoder_free(encoder);
    decoder = NULL;
    encoder = NULL;
    arena_free(&arena);
    return 0;
}

static void use_schema(struct schema *schema)
{
    release(NULL);
    assert_non_null(schema);
    assert_non_null(decoder = decoder_new(&format_json, schema, &(struct format_options){ 0 }, &err));
    assert_non_null(encoder = encoder_new(&format_json, schema, &(struct format_options){ .message = true }, &err));
    schema_release(schema);
}

static void use(const char *tuple)
{
    use_schema(schema_parse(bytes_of(tuple), &err));
}

static void use_column(const char *type)
{
    use(arena_format(&arena, "tuple<%s v>", type));
}

static struct row read_message(struct bytes text)
{
    struct row row;
    assert_int_equal(decode_row(decoder, exact_copy(text, &arena), INPUT_IS_MESSAGE, &arena, &row, &err), DECODE_ROW);
    assert_int_equal(row.raw.size, text.size);
    return row;
}

static const struct value *read_good(struct bytes text)
{
    struct row row = read_message(text);
    if (row.kind != ROW_DATA)
        fail_msg("%s: %.*s", row.fault->reason, (int)text.size, text.data);
    return row.values;
}

static void assert_bad(const char *text, const char *column, const char *reason)
{
    struct row row = read_message(bytes_of(text));
    if (row.kind != ROW_BAD)
        fail_msg("accepted %s", text);
    assert_text(bytes_of(row.fault->column ? row.fault->column : ""), column);
    assert_contains(row.fault->reason, reason);
}

/* A fresh buffer each time, so that ASan sees a write past the room that was asked for. */
static struct bytes write_message(const struct value *values)
{
    struct buffer out = { 0 };
    assert_true(encode_row(encoder, values, &out, &err));
    struct bytes text = { arena_copy(&arena, buffer_bytes(&out)), out.size };
    buffer_free(&out);
    return text;
}

static json_t *library_parse(struct bytes text)
{
    return json_loadb(text.data, text.size, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
}

static struct bytes library_print(const json_t *json, size_t flags)
{
    size_t size = json_dumpb(json, NULL, 0, flags);
    char *text = arena_alloc(&arena, size);
    return (struct bytes){ text, json_dumpb(json, text, size, flags) };
}

static void values_are_written_in_one_form(void **state)
{
    static const struct {
        const char *type, *given, *written;
    } cases[] = {
        { "boolean", "false" },
        { "uint64", "18446744073709551615" },
        { "int16", "1.0e3", "1000" },
        { "float32", "0.10000000001", "0.1" },
        { "float64", "7", "7.0" },
        { "complex64", JSON([ "NaN", "-Infinity" ]), "[\"NaN\",\"-Infinity\"]" },
        { "decimal64", "1.50", "\"1.50\"" },
        { "decimal(5,2)", "\"1.5\"", "\"1.50\"" },
        { "timestamp", "1.5", "\"1970-01-01T00:00:01.500000000Z\"" },
        { "date", "\"2024-03-01\"" },
        { "rstring[2]", "\"\\u00E9\"", "\"é\"" },
        { "ustring", "\"\\ud83d\\ude01\\/\"", "\"😁/\"" },
        { "xml", "\"\\u0000\\u001f\\b\\f\\n\\r\\t\\\"\\\\\x7f\"" },
        { "blob", "\"\\/w==\"", "\"/w==\"" },
        { "enum{up,down}", "\"down\"" },
        { "list<optional<int8>>[3]", " [ 1 ,\n null,3 ] ", "[1,null,3]" },
        { "map<ustring,int8>", "{ \"b\" : 1, \"a\":2}", "{\"b\":1,\"a\":2}" },
        { "map<enum{a},set<int8>>", "[[\"a\",[]]]" },
        { "tuple<int8 a,optional<int8> b>", JSON({ "a" : 1 }), "{\"a\":1,\"b\":null}" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        use_column(cases[i].type);
        const struct value *values = read_good(bytes_of(arena_format(&arena, "{\"v\":%s}", cases[i].given)));
        assert_text(write_message(values),
                    arena_format(&arena, "{\"v\":%s}", cases[i].written ? cases[i].written : cases[i].given));
    }
}

static void a_value_that_does_not_fit_is_refused_with_its_column(void **state)
{
    static const struct {
        const char *type, *given, *reason;
    } cases[] = {
        { "boolean", "1", "true or false" },
        { "int8", "128", "from -128 to 127" },
        { "int8", "1.5", "whole number" },
        { "int8", "01", "whole number" },
        { "int8", "\"1\"", "whole number" },
        { "int8", "null", "not optional" },
        { "float32", "1e39", "too large for float32" },
        { "float64", "\"1.5\"", "a number" },
        { "float64", "NaN", "a number" },
        { "complex32", "[1,2,3]", "two items" },
        { "decimal(5,2)", "1.005", "decimal(5,2)" },
        { "timestamp", "1.0000000001", "nanoseconds" },
        { "date", "19783", "a string" },
        { "rstring[2]", "\"aé\"", "at most 2 bytes" },
        { "rstring", "\"\\ud83d\"", "surrogate" },
        { "rstring", "\"\\u12g4\"", "escapes" },
        { "rstring", "\"a\tb\"", "control character" },
        { "ustring", "\"\xed\xa0\x80\"", "UTF-8" },
        { "blob", "\"a\"", "base64" },
        { "enum{up,down}", "\"UP\"", "not a name" },
        { "list<int8>[2]", "[1,2,3]", "bound of 2" },
        { "list<int8>", "[1,]", "whole number" },
        { "set<float64>", "[1,2,1.0]", "repeated member" },
        { "map<rstring,int8>", "{\"a\":1,\"\\u0061\":2}", "repeated key" },
        { "map<int8,int8>", "{\"1\":1}", "[key, value]" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        use_column(cases[i].type);
        assert_bad(arena_format(&arena, "{\"v\":%s}", cases[i].given), "v", cases[i].reason);
    }
}

static void fields_come_in_any_order_but_once(void **state)
{
    use("tuple<int8 a, optional<int8> b, tuple<int8 x> a_name_longer_than_a_block>");
    static const char *const same[] = {
        JSON({ "a" : 1, "a_name_longer_than_a_block" : { "x" : 2 } }),
        JSON({ "a_name_longer_than_a_block" : { "y" : [ {}, "\n" ], "x" : 2 }, "b" : null, "\u0061" : 1 }),
        "\xef\xbb\xbf\r\n{\"a\":1,\"a_name_longer_than_a_blocks\":0,\"a_name_longer_than_a_block\":{\"x\":2}}\n",
    };
    for (size_t i = 0; i < 2 * COUNT_OF(same); i++)
        assert_text(write_message(read_good(bytes_of(same[i / 2]))),
                    "{\"a\":1,\"b\":null,\"a_name_longer_than_a_block\":{\"x\":2}}");
    assert_bad("{\"a\":1,\"b\":null,\"b\":2}", "b", "twice");
    assert_bad("{\"a\":1,\"a_name_longer_than_a_block\":{}}", "a_name_longer_than_a_block.x", "missing");
    assert_bad("{}", "a", "missing");
    assert_bad("null", "", "expected an object");
    assert_bad("", "", "found the end");
    assert_bad(arena_format(&arena, "%s{}", same[0]), "", "nothing more");
}

static void unwanted_columns_are_only_checked_to_be_json(void **state)
{
    use("tuple<int8 a, int8 b>");
    decoder->wanted = (const bool[]){ false, true };
    assert_int_equal(read_good(bytes_of("{\"a\":[999],\"b\":2}"))[1].integer, 2);
    assert_int_equal(read_good(bytes_of("{\"b\":3,\"a\":\"x\"}"))[1].integer, 3);
    assert_bad("{\"a\":[1},\"b\":2}", "a", "a comma or ]");
}

static const char *nested_in_unknown_field(size_t levels)
{
    char *brackets = arena_calloc(&arena, 2 * levels + 1, 1);
    memset(memset(brackets, '[', levels) + levels, ']', levels);
    return arena_format(&arena, "{\"v\":1,\"other\":%s}", brackets);
}

static void nesting_stops_at_64_levels(void **state)
{
    use_column("int8");
    assert_int_equal(read_good(bytes_of(nested_in_unknown_field(63)))->integer, 1);
    assert_bad(nested_in_unknown_field(64), "", "deeper than 64");
    assert_bad(nested_in_unknown_field(1000000), "", "deeper than 64");
}

static void what_has_no_json_form_is_not_written(void **state)
{
    use("tuple<list<tuple<ustring u, timestamp t>> rows>");
    const struct {
        struct value fields[2];
        const char *column, *reason;
    } cases[] = {
        { { value_of_bytes(bytes_of("caf\xe9")) }, "rows.u", "not UTF-8" },
        { { value_of_bytes(bytes_of("\xed\xa0\x80")) }, "rows.u", "lone surrogate" },
        { { value_of_bytes(bytes_of("")), { .seconds = INT64_MAX } }, "rows.t", "year" },
    };
    struct buffer out = { 0 };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct value tuple = { .items = cases[i].fields, .size = 2 }, list = { .items = &tuple, .size = 1 };
        assert_false(encode_row(encoder, &list, &out, &err));
        assert_int_equal(out.size, 0);
        assert_string_equal(err.column, cases[i].column);
        assert_contains(err.text, cases[i].reason);
    }
    buffer_free(&out);
}

static void check_string(struct bytes text)
{
    struct value value = value_of_bytes(exact_copy(text, &arena));
    struct bytes written = write_message((struct value[]){ value, value });
    json_t *json = library_parse(written), *string = json_object_get(json, "b");
    assert_non_null(string);
    assert_true(bytes_equal((struct bytes){ json_string_value(string), json_string_length(string) }, text));
    const struct bytes forms[] = { written, library_print(json, JSON_ENSURE_ASCII) };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const struct value *values = read_good(forms[i]);
        assert_true(bytes_equal(value_bytes(&values[0]), text) && bytes_equal(value_bytes(&values[1]), text));
    }
    json_decref(json);
    arena_reset(&arena);
}

static void check_strings_of_size(size_t size)
{
    static const char *const fillers[] = { "x", "\x01", "€", "é\n......." };
    static const char *const endings[] = { "", "\"", "\\", "é", "€", "😁" };
    struct buffer text = { 0 };
    for (size_t i = 0; i < COUNT_OF(fillers) * COUNT_OF(endings); i++) {
        const char *filler = fillers[i / COUNT_OF(endings)], *ending = endings[i % COUNT_OF(endings)];
        for (text.size = 0; text.size + strlen(ending) < size;)
            buffer_append_text(&text, (size - text.size - strlen(ending)) % strlen(filler) ? "y" : filler);
        buffer_append_text(&text, ending);
        check_string(buffer_bytes(&text));
    }
    buffer_free(&text);
}

static void strings_of_every_length_agree_with_jansson(void **state)
{
    use("tuple<rstring a, ustring b>");
    for (size_t size = 0; size <= 300; size++)
        check_strings_of_size(size);
    for (size_t round = KIB; round <= 64 * KIB; round *= 8)
        for (size_t size = round - 1; size <= round + 1; size++)
            check_strings_of_size(size);
}

static void golden_rows_are_written_as_they_were_read(void **state)
{
    size_t count = 0;
    for (const char *const *name = golden_cases(); *name; name++) {
        use(golden_file("%s/schema.spl", *name).data);
        const char *line = golden_file("%s/expected.jsonl", *name).data;
        for (const char *end; (end = strchr(line, '\n')); line = end + 1, count++)
            assert_same_bytes(write_message(read_good(bytes_between(line, end))), bytes_between(line, end));
    }
    assert_in_range(count, 50, SIZE_MAX);
}

static void check_value_text(const struct type *type, const struct value *value)
{
    struct buffer text = { 0 };
    struct value back;
    assert_true(value_to_text(type, value, &text, &err));
    assert_true(value_from_text(type, exact_copy(buffer_bytes(&text), &arena), &arena, &back, &err));
    assert_true(values_identical(type, value, &back));
    buffer_free(&text);
}

static void random_rows_read_back(void **state)
{
    struct random_rows random = { .seed = 1, .json_only = true };
    for (int round = 0; round < 3000; round++) {
        if (round % 5 == 0)
            use_schema(random_schema(&random));
        const struct type *tuple = encoder->schema->tuple;
        const struct value *values = random_row(&random, encoder->schema, &arena);
        struct bytes text = write_message(values);
        assert_true(rows_identical(encoder->schema, values, read_good(text)));
        for (size_t i = 0; i < tuple->count; i++)
            if (!value_is_null(&values[i]))
                check_value_text(tuple->fields[i].type, &values[i]);
    }
}

static void random_rows_survive_being_sorted_and_spaced_by_jansson(void **state)
{
    struct random_rows random = { .seed = 2, .json_only = true, .no_nul = true };
    random.excluded_kinds = KIND_BIT(TYPE_INT64) | KIND_BIT(TYPE_UINT64) | KIND_BIT(TYPE_MAP);
    for (int round = 0; round < 2000; round++) {
        if (round % 5 == 0)
            use_schema(random_schema(&random));
        const struct value *values = random_row(&random, encoder->schema, &arena);
        json_t *json = library_parse(write_message(values));
        assert_non_null(json);
        struct bytes text = library_print(json, JSON_SORT_KEYS | JSON_INDENT(round % 3));
        assert_true(rows_identical(encoder->schema, values, read_good(text)));
        json_decref(json);
    }
}

static void damage_is_refused_exactly_when_jansson_refuses_it(void **state)
{
    static const char good[] =
        "{\"v\":1,\"other\":[-10.5e+1,0,true,false,null,{\"é\\t\":\"\\u00e9 and a longer text\"},[]]}";
    use_column("optional<float64>");
    for (size_t offset = 0; offset < strlen(good); offset++) {
        assert_int_equal(read_message((struct bytes){ good, offset }).kind, ROW_BAD);
        for (int byte = 1; byte < 256; byte++) {
            char damaged[sizeof good];
            memcpy(damaged, good, sizeof good);
            damaged[offset] = (char)byte;
            json_t *json = library_parse(bytes_of(damaged));
            if ((read_message(bytes_of(damaged)).kind == ROW_DATA) != (json != NULL))
                fail_msg("jansson disagrees about %s", damaged);
            json_decref(json);
        }
    }
}

static void damaged_random_rows_are_refused_or_still_json(void **state)
{
    static const char replacements[] = "\"\\,:[]{}0-.en \x01\xff";
    struct random_rows random = { .seed = 3, .json_only = true, .no_nul = true };
    random.excluded_kinds = KIND_BIT(TYPE_USTRING); /* which may hold lone surrogates, unlike jansson's strings */
    for (int round = 0; round < 150; round++) {
        use_schema(random_schema(&random));
        struct bytes good = write_message(random_row(&random, encoder->schema, &arena));
        for (size_t offset = 0; offset < good.size && good.size < 1000; offset++) {
            assert_int_equal(read_message((struct bytes){ good.data, offset }).kind, ROW_BAD);
            char *damaged = arena_copy(&arena, good);
            damaged[offset] = replacements[random_below(&random, sizeof replacements - 1)];
            json_t *json = library_parse(bytes_of(damaged));
            if (read_message(bytes_of(damaged)).kind == ROW_DATA && !json)
                fail_msg("accepted %s", damaged);
            json_decref(json);
        }
    }
}

/* Feeds `stream` in pieces of `step` bytes, and gives each row's value, or ! if it is bad. */
static const char *read_stream(const char *stream, size_t step)
{
    const char *rows = "";
    size_t size = strlen(stream), used = 0, arrived = 0;
    while (used < size) {
        struct bytes input = exact_copy((struct bytes){ stream + used, arrived - used }, &arena);
        struct row row;
        if (!input.size || decode_row(decoder, input, arrived == size ? INPUT_ENDS : INPUT_CONTINUES, &arena, &row,
                                      &err) != DECODE_ROW) {
            assert_true(arrived < size && input.size <= decoder->options.max_tuple_size + strlen("\r"));
            arrived = arrived + step < size ? arrived + step : size;
            continue;
        }
        used += row.raw.size;
        if (row.kind != ROW_SKIPPED)
            rows = arena_format(&arena, "%s%c", rows, row.kind == ROW_BAD ? '!' : (char)('0' + row.values->integer));
    }
    return rows;
}

static void a_stream_is_read_line_by_line_however_it_is_cut(void **state)
{
    use_column("int8");
    for (size_t step = 1; step < 70; step++)
        assert_string_equal(read_stream("\xef\xbb\xbf{\"v\":1}\r\n\n \r\n{\"v\":\n2}\n{\"v\":3}\n{\"v\":4}", step),
                            "1!!34");
    assert_string_equal(read_stream("{\"v\":1}\n{\"v\":", 1), "1!");
}

static void a_line_past_the_limit_is_one_bad_row_and_is_not_held(void **state)
{
    use_column("int8");
    decoder->options.max_tuple_size = 8;
    for (size_t step = 1; step < 70; step++)
        assert_string_equal(
            read_stream("{\"v\": 1}\r\n{\"v\":  2}\n             {\"v\":3}\n{\"v\":4}\n{\"v\":5,     ", step), "1!!4!");
    assert_bad("{\"v\":  2}", "", "max_tuple_size");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_written_in_one_form),
        cmocka_unit_test(a_value_that_does_not_fit_is_refused_with_its_column),
        cmocka_unit_test(fields_come_in_any_order_but_once),
        cmocka_unit_test(unwanted_columns_are_only_checked_to_be_json),
        cmocka_unit_test(nesting_stops_at_64_levels),
        cmocka_unit_test(what_has_no_json_form_is_not_written),
        cmocka_unit_test(strings_of_every_length_agree_with_jansson),
        cmocka_unit_test(golden_rows_are_written_as_they_were_read),
        cmocka_unit_test(random_rows_read_back),
        cmocka_unit_test(random_rows_survive_being_sorted_and_spaced_by_jansson),
        cmocka_unit_test(damage_is_refused_exactly_when_jansson_refuses_it),
        cmocka_unit_test(damaged_random_rows_are_refused_or_still_json),
        cmocka_unit_test(a_stream_is_read_line_by_line_however_it_is_cut),
        cmocka_unit_test(a_line_past_the_limit_is_one_bad_row_and_is_not_held),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
