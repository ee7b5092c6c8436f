#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "codec/json/value_text.h"
#include "gateway/transform/transform.h"

static const char *const outputs[] = { "a", "b", "c" };

struct fixture {
    struct schema *input;
    struct transform *transform;
    struct value row;
    struct routing routings[COUNT_OF(outputs)];
    struct buffer text;
    struct arena arena;
    struct error err;
};

static int set_up(void **state)
{
    *state = NEW(struct fixture);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    transform_free(fixture->transform);
    schema_release(fixture->input);
    buffer_free(&fixture->text);
    arena_free(&fixture->arena);
    free(fixture);
    return 0;
}

/* JSON is written here with single quotes, which need no escapes. */
static const char *requoted(struct fixture *fixture, const char *text, char from, char to)
{
    char *copy = arena_copy(&fixture->arena, bytes_of(text));
    for (char *quote = copy; (quote = strchr(quote, from));)
        *quote = to;
    return copy;
}

static bool plan(struct fixture *fixture, const char *input, const char *rules_text)
{
    transform_free(fixture->transform);
    schema_release(fixture->input);
    fixture->input = schema_parse(bytes_of(input), &fixture->err);
    json_t *rules = json_loads(requoted(fixture, rules_text, '\'', '"'), 0, NULL);
    assert_true(fixture->input && rules);
    if (!json_object_get(rules, "version"))
        json_object_set_new(rules, "version", json_integer(1));
    fixture->transform = transform_new(rules, fixture->input, outputs, COUNT_OF(outputs), NULL, &fixture->err);
    json_decref(rules);
    return fixture->transform;
}

static void assert_planned(struct fixture *fixture, const char *input, const char *rules)
{
    if (!plan(fixture, input, rules))
        fail_msg("%s", fixture->err.text);
}

static void assert_refused(struct fixture *fixture, const char *input, const char *rules, const char *message)
{
    assert_false(plan(fixture, input, rules));
    if (!strstr(fixture->err.text, message))
        fail_msg("%s", fixture->err.text);
}

/* What each output gets, as "a ROW" or "a COLUMN: REASON", or else why the row failed. */
static const char *route(struct fixture *fixture, const char *row)
{
    struct error *err = &fixture->err;
    row = requoted(fixture, row, '\'', '"');
    assert_true(value_from_text(fixture->input->tuple, bytes_of(row), &fixture->arena, &fixture->row, err));
    if (!transform_route(fixture->transform, fixture->row.items, &(struct row_context){ 0, 1 }, &fixture->arena,
                         fixture->routings, err))
        return err->text;
    fixture->text.size = 0;
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        const struct routing *routing = &fixture->routings[i];
        const struct type *tuple = transform_schema(fixture->transform, i)->tuple;
        if (routing->values || routing->fault)
            buffer_printf(&fixture->text, "%s%s ", fixture->text.size ? " " : "", outputs[i]);
        if (routing->fault)
            buffer_printf(&fixture->text, "%s: %s", routing->fault->column, routing->fault->reason);
        if (routing->values)
            assert_true(value_to_json(tuple, &(struct value){ .items = routing->values, .size = tuple->count },
                                      &fixture->text, err));
    }
    return requoted(fixture, buffer_text(&fixture->text), '"', '\'');
}

static void passes_on_what_it_does_not_change(void **state)
{
    struct fixture *fixture = *state;
    assert_planned(fixture, "tuple<int32 x, int32 y>",
                   "{'columns': 'tuple<int32 x, int32 y>', "
                   "'outputs': [{'name': 'a'}, "
                   "{'name': 'b', 'select': ['X', 'y']}, "
                   "{'name': 'c'}]}");
    assert_true(transform_is_identity(fixture->transform));

    assert_planned(fixture, "tuple<int32 x, int32 y>", "{'outputs': [{'name': 'b', 'constraint': 'x > 0'}]}");
    assert_false(transform_is_identity(fixture->transform));
    assert_string_equal(route(fixture, "{'x':1,'y':2}"), "b {'x':1,'y':2}");
    assert_ptr_equal(fixture->routings[1].values, fixture->row.items);
    assert_ptr_equal(transform_schema(fixture->transform, 1), fixture->input);
}

static void tries_every_output_in_order(void **state)
{
    struct fixture *fixture = *state;
    assert_planned(fixture, "tuple<optional<int32> x>",
                   "{'outputs': [{'name': 'a', 'constraint': 'x > 0'}, "
                   "{'name': 'b', 'constraint': '10 / x > 2'}, "
                   "{'name': 'c', 'otherwise': true}]}");
    assert_string_equal(route(fixture, "{'x':1}"), "a {'x':1} b {'x':1}");
    assert_string_equal(route(fixture, "{'x':9}"), "a {'x':9}");
    assert_string_equal(route(fixture, "{'x':-1}"), "c {'x':-1}");
    assert_string_equal(route(fixture, "{'x':null}"), "c {'x':null}");
    assert_string_equal(route(fixture, "{'x':0}"),
                        "constraint of output b: division by zero, at character 4 of: 10 / x > 2");
}

static void a_removed_output_still_decides_for_otherwise(void **state)
{
    struct fixture *fixture = *state;
    assert_planned(fixture, "tuple<int32 x>",
                   "{'outputs': [{'name': 'gone', 'constraint': 'x > 0'}, {'name': 'a', 'otherwise': true, "
                   "'constraint': 'x > -5'}]}");
    assert_string_equal(route(fixture, "{'x':1}"), "");
    assert_string_equal(route(fixture, "{'x':0}"), "a {'x':0}");
    assert_string_equal(route(fixture, "{'x':-5}"), "");
}

static void derives_from_the_row_as_it_arrived(void **state)
{
    struct fixture *fixture = *state;
    assert_planned(
        fixture, "tuple<int32 x, int32 y>",
        "{'variables': [['sum', 'x + y'], ['twice', 'sum * 2']], "
        "'outputs': [{'name': 'a', 'derive': [['X', 'y'], ['y', 'x'], ['z', 'twice + x'], ['w', 'z + 1']]}, "
        "{'name': 'b', 'derive': [['rest', 'Mod(x, y)'], ['x', 'SetNull()']], 'select': ['rest', 'x', 'sum']}]}");
    assert_string_equal(route(fixture, "{'x':1,'y':2}"), "a {'x':2,'y':1,'z':7,'w':8} b {'rest':1,'x':null,'sum':3}");
    assert_string_equal(transform_schema(fixture->transform, 1)->text, "tuple<int64 rest,optional<int32> x,int64 sum>");
    assert_string_equal(route(fixture, "{'x':1,'y':0}"),
                        "a {'x':0,'y':1,'z':3,'w':4} b rest: division by zero, at character 1 of: Mod(x, y)");
}

static void a_failed_variable_fails_the_row(void **state)
{
    struct fixture *fixture = *state;
    assert_planned(fixture, "tuple<int32 x>",
                   "{'variables': [['v', '1 / x']], "
                   "'outputs': [{'name': 'a'}, "
                   "{'name': 'b'}, "
                   "{'name': 'c'}]}");
    assert_false(transform_is_identity(fixture->transform));
    assert_string_equal(route(fixture, "{'x':0}"), "variable v: division by zero, at character 3 of: 1 / x");
}

static void selects_from_nested_tuples(void **state)
{
    struct fixture *fixture = *state;
    const char *input = "tuple<int32 id, optional<tuple<int32 id, rstring city>> to, int32 more>";
    assert_planned(fixture, input,
                   "{'select': ['to.city', 'id', 'to.id'], "
                   "'outputs': [{'name': 'a', 'constraint': 'to.id > in.id'}, "
                   "{'name': 'b', 'select': ['to.city']}]}");
    assert_string_equal(route(fixture, "{'id':1,'to':{'id':2,'city':'x'},'more':3}"),
                        "a {'city':'x','id':1,'to_id':2} b {'city':'x'}");
    assert_string_equal(route(fixture, "{'id':1,'to':null,'more':3}"), "b {'city':null}");
    assert_string_equal(transform_available(fixture->transform).names[0], "more");
    assert_refused(fixture, input, "{'select': ['id'], 'outputs': [{'name': 'a', 'constraint': 'to.id > 0'}]}",
                   "output a: constraint: to.id is left out by the job's select");
}

static void wants_only_the_columns_in_use(void **state)
{
    struct fixture *fixture = *state;
    assert_planned(fixture, "tuple<int32 kept, int32 tested, int32 unselected, int32 unused, tuple<int32 n> nested>",
                   "{'select': ['kept', 'tested', 'unused', 'nested'], "
                   "'outputs': [{'name': 'a', 'constraint': 'tested > nested.n', 'select': ['kept']}]}");
    const bool expected[] = { true, true, false, false, true };
    assert_memory_equal(transform_wanted(fixture->transform), expected, sizeof expected);
}

static void reconciles_only_the_columns_in_use(void **state)
{
    struct fixture *fixture = *state;
    assert_planned(fixture, "tuple<int32 extra, optional<int64> N, int64 unused>",
                   "{'columns': 'tuple<int8 unused, int8 n, int32 absent>', 'select': ['n', 'absent'], "
                   "'outputs': [{'name': 'a'}]}");
    const bool expected[] = { false, true, false };
    assert_memory_equal(transform_wanted(fixture->transform), expected, sizeof expected);
    assert_string_equal(transform_schema(fixture->transform, 0)->text, "tuple<int8 n>");
    assert_string_equal(route(fixture, "{'extra':1,'N':2,'unused':999}"), "a {'n':2}");
    assert_string_equal(route(fixture, "{'extra':1,'N':999,'unused':0}"), "999 does not fit int8: it is out of range");
    assert_string_equal(fixture->err.column, "n");
    assert_string_equal(route(fixture, "{'extra':1,'N':null,'unused':0}"), "expected int8, found null");
}

static void refuses_rules_that_cannot_apply(void **state)
{
    static const char *const cases[][2] = {
        { "{'version': 2}", "the stored rules have version 2" },
        { "{'columns': 'tuple<int32 x>', 'unmatched_attribute': 'fail'}",
          "attribute t is not among the source's columns" },
        { "{'columns': 'tuple<int32 x, int32 z>', 'unmatched_column': 'fail'}", "column z does not arrive" },
        { "{'columns': 'tuple<int32 z>'}", "none of them arrives" },
        { "{'columns': 'tuple<int32 t>'}", "column t: tuple<int32 n> cannot be converted to int32" },
        { "{'select': ['x', 't.z'], 'unmatched_column': 'fail'}", "select: column t.z is in the select of the job" },
        { "{'select': ['z']}", "none of the listed columns exists" },
        { "{'variables': [['early', 'late'], ['late', '1']]}", "variables.early: there is no column or variable late" },
        { "{'outputs': [{'name': 'a', 'constraint': 'x : x'}]}", "a constraint needs a truth value, found rstring" },
        { "{'outputs': [{'name': 'a', 'derive': [['t.n', '1']]}]}", "only a whole column can be derived" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(*state, "tuple<int32 x, tuple<int32 n> t>", cases[i][0], cases[i][1]);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(passes_on_what_it_does_not_change),
        TEST(tries_every_output_in_order),
        TEST(a_removed_output_still_decides_for_otherwise),
        TEST(derives_from_the_row_as_it_arrived),
        TEST(a_failed_variable_fails_the_row),
        TEST(selects_from_nested_tuples),
        TEST(wants_only_the_columns_in_use),
        TEST(reconciles_only_the_columns_in_use),
        TEST(refuses_rules_that_cannot_apply),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
