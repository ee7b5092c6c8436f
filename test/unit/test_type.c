#include "codec/name_index.h"
#include "test/unit/checks.h"
#include "test/unit/random_rows.h"

static void types_print_in_their_canonical_spelling(void **state)
{
    static const char *const cases[][2] = {
        { " tuple < rstring a ,\n\tlist < int32 > [ 4 ] b , enum { x , y } c > ",
          "tuple<rstring a,list<int32>[4] b,enum{x,y} c>" },
        { "optional<map<rstring[8], optional<set<uint8>[2]>>[3]>",
          "optional<map<rstring[8],optional<set<uint8>[2]>>[3]>" },
        { "tuple<int8 $a, int8 list, int8 _, int8 A, int8 a>", "tuple<int8 $a,int8 list,int8 _,int8 A,int8 a>" },
        { "tuple<int8 \"order \"\"id\"\"\", int8 \"plain\", enum{\"1st\"} \"é\">",
          "tuple<int8 \"order \"\"id\"\"\",int8 plain,enum{\"1st\"} \"é\">" },
        { "xml < \"a\\\"b>.xsd\" > ( 3 )", "xml<\"a\\\"b>.xsd\">(3)" },
        { "decimal ( 38 , 38 )", "decimal(38,38)" },
        { "decimal(5)", "decimal(5,0)" },
        { "decimal", "decimal" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(type_text(type_from(cases[i][0]), &test_arena), cases[i][1]);
        assert_true(type_equal(type_from(cases[i][0]), type_from(cases[i][1])));
        assert_false(type_equal(type_from(cases[i][0]), type_from(cases[(i + 1) % COUNT_OF(cases)][0])));
    }
}

static void a_bad_schema_says_where_and_why(void **state)
{
    static const char *const cases[][2] = {
        { "tuple<int64 a, strng b>", "at character 16 of the type: expected a type" },
        { "tuple<int64 a, strng b>", "found 'strng'" },
        { "tuple<int64 a int8 b>", "at character 15 of the type: expected ',' or '>', found 'int8'" },
        { "tuple<int64 a", "expected ',' or '>', found the end" },
        { "tuple<int64>", "expected a name, found '>'" },
        { "tuple<int64 1a>", "expected a name, found '1a'" },
        { "tuple<int64 é>", "found the byte 0xc3" },
        { "tuple<>", "expected a type" },
        { "", "found the end" },
        { "tuple<int8 a> x", "expected the end of the type, found 'x'" },
        { "tuple<int8 a, int8 b, int8 a>", "has the name 'a' twice" },
        { "tuple<enum{x,x} a>", "has the name 'x' twice" },
        { "tuple<rstring[0] a>", "expected a bound from 1 to 2147483647, found '0'" },
        { "tuple<rstring[18446744073709551617] a>", "expected a bound" },
        { "tuple<ustring[4] a>", "ustring takes no bound" },
        { "tuple<optional<optional<int8>> a>", "cannot hold another optional" },
        { "tuple<map<int8> a>", "expected ',', found '>'" },
        { "tuple<decimal(39,0) a>", "a precision from 1 to 38" },
        { "tuple<decimal(5,6) a>", "a scale from 0 to 5" },
        { "tuple<int8 \"a>", "no closing quote" },
        { "tuple<int8 \"\">", "is empty" },
        { "tuple<xml<\"a\\", "no closing quote" },
        { "list<int8>", "expected a tuple type" },
        { "optional<tuple<int8 a>>", "expected a tuple type" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_null(schema_parse(bytes_of(cases[i][0]), &err));
        assert_contains(err.text, cases[i][1]);
    }
}

static const struct type *nested_lists(size_t depth, struct error *err)
{
    struct buffer text = { 0 };
    for (size_t i = 0; i < depth; i++)
        buffer_append_text(&text, "optional<list<");
    buffer_append_text(&text, "int8");
    for (size_t i = 0; i < depth; i++)
        buffer_append_text(&text, ">>");
    const struct type *type = type_parse(buffer_bytes(&text), &test_arena, err);
    buffer_free(&text);
    return type;
}

static void nesting_has_a_limit(void **state)
{
    struct error err;
    assert_non_null(nested_lists(TYPE_MAX_DEPTH, &err));
    assert_null(nested_lists(TYPE_MAX_DEPTH + 1, &err));
    assert_null(nested_lists(1000000, &err));
    assert_contains(err.text, "deeper than 64");
}

static void a_very_wide_tuple_is_parsed_and_matched(void **state)
{
    enum { WIDTH = 100000 };
    struct buffer text = { 0 };
    for (int i = 0; i < WIDTH; i++)
        buffer_printf(&text, "%sint8 c%d", i ? "," : "tuple<", i);
    buffer_append_byte(&text, '>');
    const struct type *tuple = schema_from(buffer_text(&text))->tuple;
    const int *sources = match_fields(tuple, tuple, &test_arena);
    for (int i = 0; i < WIDTH; i++)
        assert_int_equal(sources[i], i);
    buffer_free(&text);
}

static void a_schema_is_built_from_fields_with_any_names(void **state)
{
    struct field fields[] = { { "a>, int8 \"b", type_plain(TYPE_DATE) }, { "c", type_from("list<int8>") } };
    struct error err;
    struct schema *schema = schema_from_fields(fields, 2, &err);
    assert_int_equal(schema->tuple->count, 2);
    assert_int_equal(type_find_field(schema->tuple, fields[0].name), 0);
    assert_int_equal(type_find_field(schema->tuple, "C"), -1);
    schema_release(schema);

    assert_null(schema_from_fields(fields, 0, &err));
    fields[0].name = "c";
    assert_null(schema_from_fields(fields, 2, &err));
    assert_string_equal(err.text, "two columns are named 'c'");
    fields[1].name = "";
    assert_null(schema_from_fields(fields, 2, &err));
    assert_string_equal(err.text, "column 2 has no name");
}

static void types_that_streams_lacks_are_named(void **state)
{
    struct error err;
    assert_false(type_check_spl(type_from("tuple<tuple<map<date,int8> b> a>"), &err));
    assert_string_equal(err.column, "a.b");
    assert_contains(err.text, "no type date");
    assert_false(type_check_spl(type_from("list<decimal(5,2)>"), &err));
    assert_false(type_check_spl(type_from("tuple<int8 \"a b\">"), &err));
    assert_false(type_check_spl(type_from("enum{\"a b\"}"), &err));
}

static void random_schemas_read_back_and_no_part_of_one_does(void **state)
{
    struct random_rows random = { .seed = 1 };
    for (int i = 0; i < 200; i++) {
        random.spl_only = i % 2;
        struct schema *schema = random_schema(&random);
        struct error err;
        assert_true(type_equal(schema->tuple, type_from(schema->text)));
        assert_true(!random.spl_only || type_check_spl(schema->tuple, &err));
        for (size_t size = 0; schema->text[size]; size++)
            assert_null(schema_parse((struct bytes){ schema->text, size }, &err));
        schema_release(schema);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_print_in_their_canonical_spelling),
        cmocka_unit_test(a_bad_schema_says_where_and_why),
        cmocka_unit_test(nesting_has_a_limit),
        cmocka_unit_test(a_very_wide_tuple_is_parsed_and_matched),
        cmocka_unit_test(a_schema_is_built_from_fields_with_any_names),
        cmocka_unit_test(types_that_streams_lacks_are_named),
        cmocka_unit_test(random_schemas_read_back_and_no_part_of_one_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
