#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <time.h>

#include <cmocka.h>

#include "codec/json/value_text.h"
#include "gateway/transform/compile.h"
#include "gateway/transform/parser.h"
#include "test/unit/random_rows.h"

/* The row that every expression sees. */
static const struct {
    const char *declaration, *text;
} columns[] = {
    { "int32 qty", "7" },
    { "int32 zero", "0" },
    { "uint8 small", "200" },
    { "int64 odd", "9007199254740993" },
    { "int64 highest", "9223372036854775807" },
    { "int64 lowest", "-9223372036854775808" },
    { "uint64 huge", "18446744073709551615" },
    { "float64 price", "0.1" },
    { "float64 even", "9007199254740992" },
    { "float64 vast", "1e308" },
    { "float64 nan", "NaN" },
    { "float32 single", "0.1" },
    { "decimal(10,2) amount", "12.50" },
    { "decimal64 tenth", "0.1" },
    { "decimal64 endless", "Infinity" },
    { "boolean buy", "true" },
    { "rstring symbol", "IBM" },
    { "rstring digits", " 12.5 " },
    { "rstring latin", "a\xa3\xe9z" },
    { "ustring word", "Grüße😀" },
    { "enum{low,high} level", "high" },
    { "date day", "2024-03-01" },
    { "time noon", "12:00:00" },
    { "datetime local", "2023-11-05T01:30:00" },
    { "timestamp ts", "2024-03-01T13:05:09.25Z" },
    { "list<int32> items", "[1,2]" },
    { "tuple<int32 id, tuple<rstring city> home> customer", "{\"id\":5,\"home\":{\"city\":\"Oslo\"}}" },
    { "optional<tuple<int32 id>> nobody", NULL },
    { "optional<int32> none", NULL },
    { "optional<int32> some", "3" },
    { "optional<rstring> blank", NULL },
    { "optional<boolean> unknown", NULL },
    { "int32 twin", "1" },
    { "int32 Twin", "2" },
    { "int32 \"order no\"", "44" },
};

/* An outcome is "TYPE VALUE", or a part of the message after "refused: " (when compiled) or "fails: " (for the row). */
struct example {
    const char *source, *outcome;
};

#define YES "boolean true"
#define NO "boolean false"
#define UNKNOWN "optional<boolean> null"

static struct schema *row_schema(struct value *values, struct arena *arena)
{
    struct error err;
    const char *text = "";
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        text = arena_format(arena, "%s%s%s", text, i ? ", " : "", columns[i].declaration);
    struct schema *schema = schema_parse(bytes_of(arena_format(arena, "tuple<%s>", text)), &err);
    assert_non_null(schema);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        values[i] = VALUE_NULL;
        if (columns[i].text)
            assert_true(
                value_from_text(schema->tuple->fields[i].type, bytes_of(columns[i].text), arena, &values[i], &err));
    }
    return schema;
}

static const char *run(const struct expression *expression, struct evaluation *row)
{
    struct value value;
    if (!expression_evaluate(expression, row, &value))
        return arena_format(row->arena, "fails: %s", row->err->text);
    assert_int_equal(row->text.size, 0);
    if (value_is_null(&value)) {
        assert_true(expression->type.optional);
        buffer_append_text(&row->text, "null");
    } else {
        assert_true(value_to_text(&expression->type, &value, &row->text, row->err));
    }
    return arena_format(row->arena, "%s %s", type_text(&expression->type, row->arena), buffer_text(&row->text));
}

static const char *outcome_of(const char *source, struct arena *arena)
{
    struct error err;
    struct value values[COUNT_OF(columns)];
    bool used[COUNT_OF(columns)];
    struct schema *schema = row_schema(values, arena);
    struct scope scope = scope_of_columns(schema->tuple, arena);
    struct compiler compiler = { &scope, &scope, used, .arena = arena, .err = &err };
    struct row_context context = { .clock = 1709337599000123, .row_number = 42 };
    struct evaluation row = { values, NULL, &context, arena, &err };

    const struct expression *expression = compile_expression(&compiler, source);
    const char *outcome = expression ? run(expression, &row) : arena_format(arena, "refused: %s", err.text);
    buffer_free(&row.text);
    schema_release(schema);
    return outcome;
}

static bool agrees(const char *outcome, const char *expected)
{
    if (strncmp(expected, "refused: ", 9) != 0 && strncmp(expected, "fails: ", 7) != 0)
        return strcmp(outcome, expected) == 0;
    size_t stage = strcspn(expected, " ") + 1;
    return strncmp(outcome, expected, stage) == 0 && strstr(outcome, expected + stage);
}

static void check_examples(const struct example *examples, size_t count)
{
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        struct arena arena = { 0 };
        const char *outcome = outcome_of(examples[i].source, &arena);
        if (!agrees(outcome, examples[i].outcome)) {
            print_error("%.200s\n  expected %s\n  found    %.500s\n", examples[i].source, examples[i].outcome, outcome);
            wrong++;
        }
        arena_free(&arena);
    }
    assert_int_equal(wrong, 0);
}

#define CHECK(examples) check_examples(examples, COUNT_OF(examples))

static void reads_literals_and_names(void **state)
{
    static const struct example examples[] = {
        { "12", "int64 12" },
        { "-9223372036854775808", "int64 -9223372036854775808" },
        { "9223372036854775808", "uint64 9223372036854775808" },
        { "18446744073709551616", "decimal 18446744073709551616" },
        { "-9223372036854775809", "decimal -9223372036854775809" },
        { "1.50", "decimal 1.50" },
        { ".5", "decimal 0.5" },
        { "25e-1", "decimal 2.5" },
        { "123456789012345678901234567890123456789", "refused: more than the 38 digits" },
        { "\"it's\"", "rstring it's" },
        { "'a\\n\"'", "rstring a\\n\"" },
        { "QTY", "int32 7" },
        { "lnk_in.qty", "int32 7" },
        { "customer.home.city", "rstring Oslo" },
        { "in.Customer.ID", "int32 5" },
        { "nobody.id", "optional<int32> null" },
        { "Twin", "int32 2" },
        { "TWIN", "refused: TWIN could be twin or Twin" },
        { "`order no` + 1", "int64 45" },
        { "customer.qty", "refused: there is no customer.qty, because customer is tuple<" },
        { "symbol.qty", "refused: because symbol is rstring" },
        { "a.b.qty", "refused: there is no column or variable a.b.qty" },
        { "prise", "refused: there is no column or variable prise (did you mean price?)" },
        { "altitude", "refused: there is no column or variable altitude (there are qty, zero," },
        { "@INROWNUM", "int64 42" },
        { "@true", YES },
        { "@FALSE", NO },
        { "true", YES },
        { "@NULL", "optional<rstring> null" },
    };
    CHECK(examples);
}

static void refuses_bad_syntax_with_a_mark(void **state)
{
    static const struct example examples[] = {
        { "qty > > 1", "refused: expected a value, found >, at character 7 of:\n    qty > > 1\n          ^" },
        { "'é' :\n)", "refused: at character 7 of:\n    'é' : )\n          ^" },
        { "symbol : symbol : symbol : symbol : symbol : symbol : nope : symbol : symbol : symbol : symbol : symbol",
          "refused: at character 55 of:\n"
          "    ...l : symbol : symbol : symbol : symbol : nope : symbol : symbol : symbol : symbol...\n"
          "                                               ^" },
        { "", "refused: expected a value, found the end" },
        { "qty 1", "refused: expected an operator or the end, found 1" },
        { "(qty", "refused: expected ), found the end" },
        { "'abc", "refused: this ' is never closed" },
        { "qty == 1", "refused: a single =" },
        { "buy && buy", "refused: logic is written And, Or and Not" },
        { "qty ? 1", "refused: unexpected ?" },
        { "1 < qty < 9", "refused: comparisons do not chain" },
        { "buy And buy Or buy", "refused: mixing And with Or needs parentheses, at character 13" },
        { "buy Or buy And buy", "refused: mixing And with Or" },
        { "If buy Then 1", "refused: expected Else, found the end" },
        { "Left(symbol 1)", "refused: expected a comma or ), found 1" },
        { "Left(symbol,)", "refused: expected a value, found )" },
        { "Left(symbol)", "refused: Left takes 2 arguments, found 1" },
        { "Field(1, 2, 3, 4, 5)", "refused: Field takes 3 to 4 arguments, found 5" },
        { "symbol[]", "refused: takes 2 to 3 arguments" },
        { "Nope(1)", "refused: there is no function Nope" },
        { "Trimm(1)", "refused: there is no function Trimm (did you mean Trim?)" },
        { "@NOPE", "refused: there is no system variable @NOPE" },
        { "qty / zero", "fails: division by zero, at character 5 of: qty / zero" },
    };
    CHECK(examples);
}

static void ranks_operators(void **state)
{
    static const struct example examples[] = {
        { "1 + qty * 2", "int64 15" },
        { "(1 + qty) * 2", "int64 16" },
        { "10 - qty - 2", "int64 1" },
        { "84 / qty / 2", "decimal 6" },
        { "qty - -1", "int64 8" },
        { "- -qty", "int64 7" },
        { "- - 1", "int64 1" },
        { "+qty", "int64 7" },
        { "'n' : qty + 1 : 'x'", "rstring n8x" },
        { "symbol : 'X' = 'IBMX'", YES },
        { "'<' : symbol[2, 1] : '>'", "rstring <B>" },
        { "Not qty = 8", YES },
        { "Not buy And @FALSE", NO },
        { "buy = Not(zero)", YES },
        { "(buy Or buy) and @FALSE", NO },
        { "1 + If buy Then 1 Else 2 + 3", "int64 2" },
        { "if qty < 5 then 'few' else if qty < 9 then 'some' else 'many'", "rstring some" },
    };
    CHECK(examples);
}

static void compares(void **state)
{
    static const struct example examples[] = {
        { "qty = 7", YES },
        { "qty <> 7", NO },
        { "qty != 8", YES },
        { "qty # 8", YES },
        { "qty < 7", NO },
        { "qty <= 7", YES },
        { "qty > 7", NO },
        { "qty >= 7", YES },
        { "6 < qty", YES },
        { "8 <= qty", NO },
        { "qty = '7'", YES },
        { "qty < 7.5", YES },
        { "small < 300", YES },
        { "small > -1", YES },
        { "odd = 9007199254740992", NO },
        { "odd > even", YES },
        { "even < odd", YES },
        { "even = 9007199254740993", NO },
        { "even = 9007199254740993.0", NO },
        { "huge > -1", YES },
        { "huge > lowest", YES },
        { "huge = 18446744073709551615", YES },
        { "huge < even * 2048", YES },
        { "amount = 12.5", YES },
        { "amount > 12.499999999999999999999999", YES },
        { "price = 0.1", YES },
        { "price <= 0.1", YES },
        { "single = 0.1", YES },
        { "single > price", YES },
        { "tenth < price", YES },
        { "price > 0.10000000000000000555", YES },
        { "price < 0.10000000000000000556", YES },
        { "endless > vast", YES },
        { "nan = nan", NO },
        { "nan <> 1", YES },
        { "nan < 1 Or nan >= 1 Or qty < nan Or amount >= nan", NO },
        { "buy = 1", YES },
        { "buy > @FALSE", YES },
        { "symbol = 'IBM'", YES },
        { "symbol = 'ibm'", NO },
        { "symbol = 'IBM '", NO },
        { "symbol < 'IBMX'", YES },
        { "symbol > ''", YES },
        { "word > 'Grz'", YES },
        { "level = 'high'", YES },
        { "level > 'low'", YES },
        { "level <> symbol", YES },
        { "level = 'middle'", "refused: middle" },
        { "day = '2024-03-01'", YES },
        { "day < ts", YES },
        { "ts > '2024-03-01 13:05:09'", YES },
        { "ts = '2024-03-01T14:05:09.25+01:00'", YES },
        { "noon < '12:00:01'", YES },
        { "items = items", YES },
        { "items <> '[1,2]'", NO },
        { "items < items", "refused: values of list<int32> have no order" },
        { "day > 'soon'", "refused: expected a date" },
        { "price = 'abc'", "refused: \"abc\" is not a decimal number, at character 9" },
        { "symbol > 5", "refused: rstring and int64 do not go together (StringToDecimal" },
        { "day = qty", "refused: date and int32 do not go together" },
        { "Min(qty, 3)", "int32 3" },
        { "Max(qty, 7.5)", "decimal 7.5" },
        { "Max(lowest, huge)", "decimal 18446744073709551615" },
        { "Min(price, 1)", "float64 0.1" },
        { "Max(odd, price)", "fails: would be rounded" },
        { "Min(1, nan)", "float64 NaN" },
        { "Max(nan, 1)", "float64 NaN" },
        { "Max(symbol, 'A')", "rstring IBM" },
        { "Min(day, ts)", "timestamp 2024-03-01T00:00:00.000000000Z" },
    };
    CHECK(examples);
}

static void spreads_null(void **state)
{
    static const struct example examples[] = {
        { "none = 1", UNKNOWN },
        { "none <> none", UNKNOWN },
        { "qty = SetNull()", UNKNOWN },
        { "some = 3", "optional<boolean> true" },
        { "none + 1", "optional<int64> null" },
        { "blank : 'x'", "optional<rstring> null" },
        { "Len(blank)", "optional<int64> null" },
        { "Left(symbol, SetNull())", "optional<rstring> null" },
        { "Max(none, 1)", "optional<int32> null" },
        { "Not unknown", UNKNOWN },
        { "buy Or unknown", "optional<boolean> true" },
        { "unknown Or buy", "optional<boolean> true" },
        { "unknown Or Not buy", UNKNOWN },
        { "unknown And buy", UNKNOWN },
        { "unknown And Not buy", "optional<boolean> false" },
        { "true Or null", "optional<boolean> true" },
        { "If unknown Then 1 Else 2", "int64 2" },
        { "If buy Then SetNull() Else price", "optional<float64> null" },
        { "If buy Then day Else SetNull()", "optional<date> 2024-03-01" },
        { "IsNull(none)", YES },
        { "IsNull(qty)", NO },
        { "IsNotNull(some)", YES },
        { "IsNotNull(nobody)", NO },
        { "NullToEmpty(blank)", "rstring " },
        { "NullToEmpty(some)", "rstring 3" },
        { "NullToZero(none)", "int32 0" },
        { "NullToZero(some)", "int32 3" },
        { "NullToZero(blank)", "rstring 0" },
        { "NullToZero(SetNull())", "int64 0" },
        { "NullToZero(day)", "refused: do not go together" },
        { "NullToValue(none, -1)", "int32 -1" },
        { "NullToValue(none, 0.5)", "decimal 0.5" },
        { "NullToValue(none, some)", "optional<int32> 3" },
        { "NullToValue(blank, symbol)", "rstring IBM" },
        { "NullToValue(some, qty / zero)", "decimal 3" },
    };
    CHECK(examples);
}

static void evaluates_only_what_decides(void **state)
{
    static const struct example examples[] = {
        { "If zero = 0 Then 0 Else qty / zero", "decimal 0" },
        { "If buy Then 1 Else 1 / 0", "decimal 1" },
        { "If Not buy Then 1 Else 1 / 0", "fails: division by zero" },
        { "zero <> 0 And qty / zero > 1", NO },
        { "zero = 0 Or qty / zero > 1", YES },
        { "If qty Then 'y' Else 'n'", "rstring y" },
        { "(qty > 1) + (qty > 2) + (qty > 9)", "int64 2" },
        { "If buy Then buy Else 5", "int64 1" },
        { "If symbol Then 1 Else 0", "refused: If needs a truth value, found rstring" },
        { "If buy Then qty Else symbol", "refused: int32 and rstring do not go together" },
    };
    CHECK(examples);
}

static void computes_exactly(void **state)
{
    static const struct example examples[] = {
        { "odd + 2", "int64 9007199254740995" },
        { "small * small - qty", "int64 39993" },
        { "highest + 1", "fails: overflow: the result does not fit int64" },
        { "lowest - 1", "fails: overflow" },
        { "highest * 2", "fails: overflow" },
        { "highest * 2.0", "decimal 18446744073709551614.0" },
        { "-lowest", "fails: overflow" },
        { "huge + 0", "uint64 18446744073709551615" },
        { "huge + 1", "fails: does not fit uint64" },
        { "huge * huge", "fails: overflow" },
        { "huge - 1", "decimal 18446744073709551614" },
        { "huge + lowest", "decimal 9223372036854775807" },
        { "-huge", "decimal -18446744073709551615" },
        { "tenth + 0.2 = 0.3", YES },
        { "amount * qty", "decimal 87.50" },
        { "amount - 12.5", "decimal 0.00" },
        { "1e38 - 1", "decimal 99999999999999999999999999999999999999" },
        { "1e38 + 1", "fails: more than the 38 digits" },
        { "1e100 + 0", "decimal 1E+100" },
        { "1e999999999 * 1e1", "fails: exponent beyond" },
        { "endless + 1", "fails: infinite or NaN" },
        { "qty / 2", "decimal 3.5" },
        { "100 / 0.1", "decimal 1000" },
        { "2 / 3", "decimal 0.666666666666666667" },
        { "-200 / 3", "decimal -66.666666666666666667" },
        { "1 / 3000", "decimal 0.000333333333333333333" },
        { "1 / 1073741824", "decimal 9.31322574615478515625E-10" },
        { "2e30 / 3", "decimal 666666666666666666666666666666.66666667" },
        { "amount / 0.00", "fails: division by zero" },
        { "price * 10 + qty", "float64 8.0" },
        { "single + 0", "float64 0.10000000149011612" },
        { "price * amount", "float64 1.25" },
        { "price / zero", "fails: division by zero" },
        { "vast * 10", "fails: does not fit float64" },
        { "price + 1e400", "fails: does not fit float64" },
        { "Mod(qty, 4)", "int64 3" },
        { "Mod(-qty, 4)", "int64 -3" },
        { "Mod(lowest, -1)", "int64 0" },
        { "Mod(huge, 10)", "uint64 5" },
        { "Mod(amount, 5)", "decimal 2.50" },
        { "Mod(even, 10)", "float64 2.0" },
        { "Mod(qty, zero)", "fails: division by zero" },
        { "Abs(-qty)", "int64 7" },
        { "Abs(huge)", "uint64 18446744073709551615" },
        { "Abs(-amount)", "decimal(10,2) 12.50" },
        { "Abs(-price)", "float64 0.1" },
        { "-single", "float32 -0.1" },
        { "Abs(lowest)", "fails: overflow" },
        { "symbol + 1", "refused: + needs a number, found rstring (StringToDecimal" },
        { "StringToDecimal(digits) * 2", "decimal 25.0" },
        { "StringToDecimal(symbol)", "fails: \"IBM\" is not a decimal number" },
        { "StringToDecimal('')", "fails: not a decimal number" },
        { "StringToDecimal('NaN')", "fails: not a finite number" },
        { "DecimalToDecimal(2.501, 1, 'ceil')", "decimal(38,1) 2.6" },
        { "DecimalToDecimal(-2.59, 1, 'ceil')", "decimal(38,1) -2.5" },
        { "DecimalToDecimal(2.59, 1, 'floor')", "decimal(38,1) 2.5" },
        { "DecimalToDecimal(-2.501, 1, 'floor')", "decimal(38,1) -2.6" },
        { "DecimalToDecimal(-2.59, 1, 'trunc_zero')", "decimal(38,1) -2.5" },
        { "DecimalToDecimal(amount, 0, 'round_inf')", "decimal(38,0) 13" },
        { "DecimalToDecimal(-amount, 0, 'ROUND_INF')", "decimal(38,0) -13" },
        { "DecimalToDecimal(-0.004, 2, 'round_inf')", "decimal(38,2) 0.00" },
        { "DecimalToDecimal(1e-99, 2, 'ceil')", "decimal(38,2) 0.01" },
        { "DecimalToDecimal(price, 3, 'ceil')", "decimal(38,3) 0.100" },
        { "DecimalToDecimal(amount / 3, 2, 'floor') + 1", "decimal 5.16" },
        { "DecimalToDecimal(huge, 20, 'ceil')", "fails: overflow" },
        { "DecimalToDecimal(amount, qty, 'ceil')", "refused: the scale must be a constant from 0 to 38" },
        { "DecimalToDecimal(amount, -1, 'ceil')", "refused: the scale must be" },
        { "DecimalToDecimal(amount, 1, 'up')", "refused: expected 'ceil', 'floor', 'trunc_zero' or 'round_inf'" },
    };
    CHECK(examples);
}

static void cuts_text_by_characters(void **state)
{
    static const struct example examples[] = {
        { "Len(word)", "int64 6" },
        { "Len(latin)", "int64 4" },
        { "Len(qty * 100)", "int64 3" },
        { "Len(items)", "refused: Len needs text, found list<int32>" },
        { "buy : '/' : price : '/' : amount : '/' : level : '/' : day", "rstring 1/0.1/12.50/high/2024-03-01" },
        { "UpCase(symbol) : DownCase(symbol)", "rstring IBMibm" },
        { "word[3, 2]", "rstring üß" },
        { "word[0, 2]", "rstring Gr" },
        { "word[5, highest]", "rstring e😀" },
        { "word[9, 1] : word[1, -1] : word[lowest, lowest]", "rstring " },
        { "word[2]", "rstring e😀" },
        { "Left(word, 3)", "rstring Grü" },
        { "Left(symbol, 9) : Left(symbol, -1)", "rstring IBM" },
        { "Left(word, Len(word) / 2)", "rstring Grü" },
        { "Left(word, qty / 2)", "fails: 3.5 does not fit int64" },
        { "Right(word, 3)", "rstring ße😀" },
        { "Right(symbol, highest) : Right(symbol, lowest)", "rstring IBM" },
        { "UpCase(word)", "rstring GRÜßE😀" },
        { "DownCase('ÀΣİ')", "rstring àσi" },
        { "UpCase(latin)", "rstring A\xa3\xe9Z" },
        { "Trim('  a \t b  c ')", "rstring a b c" },
        { "Trim('   ')", "rstring " },
        { "Trim('..a..b.', '.')", "rstring a.b" },
        { "Trim('00100', '0', 'L')", "rstring 100" },
        { "Trim('00100', '0', 'T')", "rstring 001" },
        { "Trim('éaéébé', 'é', 'B')", "rstring aééb" },
        { "Trim('.a..b.', '.', 'A')", "rstring ab" },
        { "Trim(' .a  b ', '.', 'D')", "rstring .a b" },
        { "Trim(symbol, '.', symbol)", "refused: Trim needs a text in quotes here" },
        { "TrimF(' a  b ')", "rstring a  b " },
        { "TrimB(' a  b ')", "rstring  a  b" },
        { "TrimLeadingTrailing(' a  b\t')", "rstring a  b" },
        { "StripWhiteSpace(' a \r\n b\t')", "rstring ab" },
        { "PadString(symbol, 'é', 2)", "rstring IBMéé" },
        { "PadString(symbol, '', highest) : PadString(symbol, '.', -1)", "rstring IBMIBM" },
        { "Alpha('Grüße')", YES },
        { "Alpha('a b') Or Alpha('a1') Or Alpha('') Or Alpha(latin)", NO },
    };
    CHECK(examples);
}

static void searches_text(void **state)
{
    static const struct example examples[] = {
        { "Field('a,b,,d', ',', 2)", "rstring b" },
        { "Field('a,b,,d', ',', 3)", "rstring " },
        { "Field('a,b,,d', ',', 4)", "rstring d" },
        { "Field('a,b,,d', ',', highest)", "rstring " },
        { "Field('a,b,,d', ',', 0)", "rstring a" },
        { "Field('a,b,,d', ',', 1, 2)", "rstring a,b" },
        { "Field('a,b,,d', ',', 2, highest)", "rstring b,,d" },
        { "Field('a→b::c', '::', 1)", "rstring a→b" },
        { "Field(symbol, '', 1)", "rstring IBM" },
        { "Dcount('a,b,,', ',')", "int64 4" },
        { "Dcount(symbol, ',')", "int64 1" },
        { "Dcount('', ',')", "int64 0" },
        { "Index(word, 'e', 1)", "int64 5" },
        { "Index('TTTT', 'TT', 3)", "int64 3" },
        { "Index('TTTT', 'TT', 4)", "int64 0" },
        { "Index(symbol, 'I', 0)", "int64 0" },
        { "Index(symbol, '', 1)", "int64 1" },
        { "Count('TTTT', 'TT')", "int64 3" },
        { "Count('aabaabaaab', 'aabaa')", "int64 2" },
        { "Count(symbol, 'IBMX')", "int64 0" },
        { "Count(word, '')", "int64 6" },
        { "Change('aaa-aa', 'aa', 'b')", "rstring ba-b" },
        { "Change(symbol, 'B', '')", "rstring IM" },
        { "Change(symbol, '', 'x')", "rstring IBM" },
        { "Convert('üß', 'us', word)", "rstring Gruse😀" },
        { "Convert('IB', 'é', symbol)", "rstring éM" },
        { "Convert('II', 'xy', symbol)", "rstring xBM" },
        { "Convert(symbol, 'BIG', 'MIB')", "rstring GBI" },
        { "Convert('', '', symbol)", "rstring IBM" },
        { "Contains(symbol, 'BM') And Contains(symbol, '')", YES },
        { "Contains(symbol, 'bm')", NO },
        { "StartsWith(word, 'Grü') And StartsWith('', '')", YES },
        { "StartsWith(symbol, 'BM') Or StartsWith(symbol, 'IBMX')", NO },
        { "EndsWith(word, '😀')", YES },
        { "EndsWith(symbol, 'IB')", NO },
    };
    CHECK(examples);
}

static void tells_what_would_convert(void **state)
{
    static const struct example examples[] = {
        { "Num(digits) And Num('-1e3')", YES },
        { "Num(symbol) Or Num('') Or Num('1,5') Or Num('inf')", NO },
        { "IsValid('int8', ' 127 ')", YES },
        { "IsValid('Int8', '128') Or IsValid('uint32', '-1') Or IsValid('int32', digits)", NO },
        { "IsValid('dfloat', '1e300') And IsValid('string', symbol)", YES },
        { "IsValid('sfloat', '1e300')", NO },
        { "IsValid('decimal[4,1]', digits) And IsValid('decimal', digits)", YES },
        { "IsValid('decimal[2,1]', digits) Or IsValid('decimal(4,0)', digits)", NO },
        { "IsValid('date', '2024-02-29') And IsValid('time', '23:59:59')", YES },
        { "IsValid('date', '2023-02-29') Or IsValid('time', '24:00:00')", NO },
        { "IsValid('timestamp', '2024-03-01 13:05:09')", YES },
        { "IsValid('date', '01/03/2024', '%dd/%mm/%yyyy')", YES },
        { "IsValid('date', blank)", UNKNOWN },
        { "IsValid('number', symbol)", "refused: expected a type such as" },
        { "IsValid('int8', symbol, '%dd')", "refused: only a date, time or timestamp has a format" },
    };
    CHECK(examples);
}

static void reads_and_writes_dates(void **state)
{
    static const struct example examples[] = {
        { "StringToDate('2024-02-29')", "date 2024-02-29" },
        { "StringToDate('1/3/2024', '%d/%m/%yyyy')", "date 2024-03-01" },
        { "StringToDate('01-MAR-24', '%dd-%mmm-%yy')", "date 1924-03-01" },
        { "StringToDate('490301', '%1950yy%mm%dd')", "date 2049-03-01" },
        { "StringToDate('500301', '%1950yy%mm%dd')", "date 1950-03-01" },
        { "StringToDate('2024366', '%yyyy%ddd')", "date 2024-12-31" },
        { "StringToDate('2023366', '%yyyy%ddd')", "fails: does not exist" },
        { "StringToDate('Mon 2024-03-01', '%eee %yyyy-%mm-%dd')", "fails: does not exist" },
        { "StringToDate('2023-02-29')", "fails: \"2023-02-29\" is a date that does not exist" },
        { "StringToDate('2023-13-01')", "fails: does not exist" },
        { "StringToDate('0000-01-01')", "fails: does not exist" },
        { "StringToDate('2024-3-1')", "fails: does not match the format \"%yyyy-%mm-%dd\"" },
        { "StringToDate('2024-03-01 10:00:00')", "fails: does not match" },
        { "StringToDate(symbol, '%mm-%dd')", "refused: the format needs a year" },
        { "StringToDate(symbol, '%yyyy-%nn-%dd')", "refused: a date has no %nn" },
        { "StringToDate(symbol, '%Y')", "refused: expected a tag" },
        { "StringToDate(symbol, '%')", "refused: expected a tag" },
        { "StringToTimestamp('1969-12-31 23:59:59')", "timestamp 1969-12-31T23:59:59.000000000Z" },
        { "StringToTimestamp('2024-03-01 13:05:09.25', '%yyyy-%mm-%dd %hh:%nn:%ss.6') = ts", YES },
        { "StringToTimestamp('2024-03-01 13:05:09.25')", "fails: does not match" },
        { "StringToTimestamp('20240301 12 AM', '%yyyy%mm%dd %HH %aa') = day", YES },
        { "StringToTimestamp('20240301 13 PM', '%yyyy%mm%dd %HH %aa')", "fails: does not exist" },
        { "StringToTimestamp('2024-03-01 23:59:60')", "fails: does not exist" },
        { "StringToTimestamp(symbol, '%yyyy-%mm-%dd %hh:%mm')", "refused: %nn is minutes" },
        { "StringToTimestamp(symbol, '%yyyy-%mm-%dd %HH:%nn')", "refused: with %aa" },
        { "DateToString(day)", "rstring 2024-03-01" },
        { "DateToString(ts, '%eeee %d %mmmm %yy, day %ddd, 5%%')", "rstring Friday 1 March 24, day 061, 5%" },
        { "DateToString(symbol)", "refused: DateToString needs a date, found rstring (StringToDate" },
        { "TimestampToString(ts)", "rstring 2024-03-01 13:05:09" },
        { "TimestampToString(ts, '%H:%nn:%ss.3 %aa %SSSSSS')", "rstring 1:05:09.250 pm 250000" },
        { "TimestampToString('1969-12-31 23:59:59', '%eee %mmm %hh')", "rstring Wed Dec 23" },
        { "DaysSinceFromDate(day, '2024-02-01')", "int64 29" },
        { "DaysSinceFromDate('1969-12-31 23:00:00', '1970-01-01')", "int64 -1" },
        { "SecondsSinceFromTimestamp(ts, '2024-03-01 13:05:00')", "float64 9.25" },
        { "SecondsSinceFromTimestamp(day, ts)", "float64 -47109.25" },
        { "CurrentDate()", "date 2024-03-01" },
        { "CurrentTimestamp", "timestamp 2024-03-01T23:59:59.000123000Z" },
    };
    CHECK(examples);
}

static void ignores_the_time_zone(void **state)
{
    static const struct example examples[] = {
        { "TimestampToString(local)", "rstring 2023-11-05 01:30:00" },
        { "StringToTimestamp('2023-11-05 01:30:00')", "timestamp 2023-11-05T01:30:00.000000000Z" },
        { "StringToTimestamp('2023-03-12 02:30:00')", "timestamp 2023-03-12T02:30:00.000000000Z" },
        { "SecondsSinceFromTimestamp('2023-11-05 02:30:00', local)", "float64 3600.0" },
        { "TimestampToString(CurrentTimestamp())", "rstring 2024-03-01 23:59:59" },
    };
    setenv("TZ", "CST6CDT,M3.2.0,M11.1.0", 1);
    tzset();
    CHECK(examples);
}

/* In quadratic time, the searches here would take hours. */
static void bounds_time_and_memory(void **state)
{
    static const struct example examples[] = {
        { "Count(PadString('', 'a', 4000000), PadString('', 'a', 2000000))", "int64 2000001" },
        { "Index(PadString('', 'a', 4000000), PadString('', 'a', 2000000) : 'b', 1)", "int64 0" },
        { "Len(Convert(PadString('', 'b', 200000) : 'a', '', PadString('', 'a', 2000000)))", "int64 0" },
        { "Len(PadString('', 'x', 16777216))", "int64 16777216" },
        { "PadString(symbol, 'x', 16777216)", "fails: no text over 16 MiB" },
        { "PadString(symbol, 'xyzw', highest)", "fails: no text over 16 MiB" },
        { "Change(PadString('', 'a', 1000000), 'a', PadString('', 'b', 1000000))", "fails: no text over 16 MiB" },
        { "PadString('', symbol, 3000000) : PadString('', symbol, 3000000)", "fails: no text over 16 MiB" },
        { "PadString('', symbol, 5000000) : '1' : '2'[1, 1] = ((PadString('', symbol, 5000000) : '1') : '2') : '3'",
          "fails: at most 64 MiB for a row" },
    };
    CHECK(examples);
}

static const char *repeated(const char *before, const char *middle, const char *after, size_t count,
                            struct arena *arena)
{
    struct buffer text = { 0 };
    for (size_t i = 0; i <= 2 * count; i++)
        buffer_append_text(&text, i == count ? middle : (const char *[]){ before, after }[i > count]);
    const char *copy = arena_copy(arena, buffer_bytes(&text));
    buffer_free(&text);
    return copy;
}

static void limits_nesting_but_not_lists(void **state)
{
    struct arena arena = { 0 };
    const char *too_deep = "refused: nested deeper than 256";
    const struct example examples[] = {
        { repeated("(", "qty", ")", SYNTAX_MAX_DEPTH, &arena), "int32 7" },
        { repeated("(", "qty", ")", SYNTAX_MAX_DEPTH + 1, &arena), too_deep },
        { repeated("If zero Then 1 Else ", "2", "", SYNTAX_MAX_DEPTH, &arena), "int64 2" },
        { repeated("Abs(", "qty", ")", 100000, &arena), too_deep },
        { repeated("-", "qty", "", 100000, &arena), too_deep },
        { repeated("Not ", "buy", "", 100000, &arena), too_deep },
        { repeated("", "qty", " + 1", 100000, &arena), too_deep },
        { repeated("", "symbol", "[1, 1]", 100000, &arena), too_deep },
        { repeated("qty = 1 Or ", "qty = 7", "", 5000, &arena), YES },
        { repeated("'' : ", "symbol", "", 5000, &arena), "rstring IBM" },
    };
    CHECK(examples);
    arena_free(&arena);
}

static const char *random_expression(struct random_rows *random, int depth, struct arena *arena)
{
    static const char *const constants[] = { "0",  "-1",  "2",     "0.5",          "1e30",
                                             "''", "'7'", "'a,é'", "'2024-03-01'", "@NULL" };
    static const char *const forms[] = {
        "(_ + _)",
        "(_ - _)",
        "(_ * _)",
        "(_ / _)",
        "(-_)",
        "(_ : _)",
        "(_ = _)",
        "(_ < _)",
        "(_ And _)",
        "Not(_)",
        "(_)[_, _]",
        "(If _ Then _ Else _)",
        "NullToValue(_, _)",
        "NullToZero(_)",
        "NullToEmpty(_)",
        "IsNull(_)",
        "Mod(_, _)",
        "Abs(_)",
        "Max(_, _)",
        "Trim(_, _)",
        "UpCase(_)",
        "Field(_, _, _)",
        "Index(_, _, _)",
        "Convert(_, _, _)",
        "Change(_, _, _)",
        "StringToDecimal(_)",
        "DecimalToDecimal(_, 3, 'ceil')",
        "TimestampToString(_)",
        "DaysSinceFromDate(_, _)",
    };
    if (depth == 0 || random_below(random, 4) == 0) {
        const char *name = strrchr(columns[random_below(random, COUNT_OF(columns) - 1)].declaration, ' ');
        return random_below(random, 3) ? name : constants[random_below(random, COUNT_OF(constants))];
    }
    const char *text = "";
    for (const char *form = forms[random_below(random, COUNT_OF(forms))]; *form; form++)
        text = arena_format(arena, "%s%s", text,
                            *form == '_' ? random_expression(random, depth - 1, arena) : (const char[]){ *form, 0 });
    return text;
}

/* `run` checks each value against its type. */
static void any_mixture_of_types_is_refused_or_evaluated(void **state)
{
    struct random_rows random = { .seed = 1 };
    size_t refused = 0, rounds = 5000;
    for (size_t round = 0; round < rounds; round++) {
        struct arena arena = { 0 };
        refused += agrees(outcome_of(random_expression(&random, 2, &arena), &arena), "refused: at character");
        arena_free(&arena);
    }
    assert_in_range(refused, rounds / 10, rounds * 3 / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_literals_and_names),
        cmocka_unit_test(refuses_bad_syntax_with_a_mark),
        cmocka_unit_test(ranks_operators),
        cmocka_unit_test(compares),
        cmocka_unit_test(spreads_null),
        cmocka_unit_test(evaluates_only_what_decides),
        cmocka_unit_test(computes_exactly),
        cmocka_unit_test(cuts_text_by_characters),
        cmocka_unit_test(searches_text),
        cmocka_unit_test(tells_what_would_convert),
        cmocka_unit_test(reads_and_writes_dates),
        cmocka_unit_test(ignores_the_time_zone),
        cmocka_unit_test(bounds_time_and_memory),
        cmocka_unit_test(any_mixture_of_types_is_refused_or_evaluated),
        cmocka_unit_test(limits_nesting_but_not_lists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
