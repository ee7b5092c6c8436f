/* Expressions, compiled and then evaluated on rows of awkward values. */
#include "codec/value_compare.h"
#include "gateway/transform/compile.h"
#include "test/fuzz/fuzz.h"
#include "test/unit/random_rows.h"

enum { ROW_COUNT = 4 };

static const char columns[] =
    "tuple<boolean b, int8 c, int64 i, uint64 u, float32 g, float64 f, decimal(10,2) m, decimal128 x, rstring s,"
    " ustring w, enum{low,high} e, date d, time t, datetime l, timestamp z, blob y, list<int32> k,"
    " optional<int32> n, optional<rstring> o, optional<tuple<int32 id>> p>";

/* A result is a value of the declared type: spl_bin, which holds every type, takes it and gives it back. */
static void check_result(const struct type *type, const struct value *result)
{
    struct error err;
    expect(type->optional || !value_is_null(result));
    struct schema *schema = schema_from_fields(&(struct field){ "result", type }, 1, &err);
    struct format_options options = { .max_tuple_size = 4 * EXPRESSION_MAX_TEXT };
    struct encoder *encoder = encoder_new(&format_spl_bin, schema, &options, &err);
    struct decoder *decoder = decoder_new(&format_spl_bin, schema, &options, &err);
    struct buffer record = { 0 };
    struct row row;
    if (!encode_row(encoder, result, &record, &err))
        fuzz_fail("the result is no %s: %s", schema->text, err.text);
    expect(decode_row(decoder, fuzz_keep(&record), INPUT_IS_MESSAGE, &fuzz_arena, &row, &err) == DECODE_ROW);
    expect(row.kind == ROW_DATA && value_equal(type, result, row.values));
    decoder_release(decoder);
    encoder_free(encoder);
    schema_release(schema);
}

static void evaluate_on(const struct expression *expression, const struct value *values)
{
    struct error err;
    struct row_context context = { .clock = 1709337599000123, .row_number = 42 };
    struct evaluation row = { values, NULL, &context, &fuzz_arena, &err };
    struct value result;
    if (expression_evaluate(expression, &row, &result))
        check_result(&expression->type, &result);
    buffer_free(&row.text);
}

static void run(const struct fuzz_target *target, struct bytes input)
{
    static struct schema *schema;
    struct error err;
    if (!schema)
        schema = schema_parse(bytes_of(columns), &err);
    struct scope scope = scope_of_columns(schema->tuple, &fuzz_arena);
    struct compiler compiler = { &scope, &scope, arena_alloc(&fuzz_arena, schema->tuple->count), .arena = &fuzz_arena,
                                 .err = &err };
    const struct expression *expression = compile_expression(&compiler, arena_copy(&fuzz_arena, input));
    struct random_rows random = { value_hash(type_plain(TYPE_BLOB), (struct value[]){ value_of_bytes(input) }, 0) };
    for (int i = 0; expression && i < ROW_COUNT; i++)
        evaluate_on(expression, random_row(&random, schema, &fuzz_arena));
}

static const char *const seeds[] = {
    "If b And Not IsNull(n) Or i <> u Then -c * 2 + Mod(i, 7) Else Abs(n) / 3",
    "Max(f, g) <= Min(m, x) - 1.5e3",
    "s[2, 3] : UpCase(w) : NullToEmpty(o) : e : p.id : 'a' : z : x",
    "Field(s, ',', 2, c) : PadString(w, '.', c) : Change(s, 'a', w) : Convert('ab', 'c', s)",
    "DecimalToDecimal(x * m / 7, 2, 'ceil') + StringToDecimal(s)",
    "Index(s, w, i) + Dcount(s, o) + Len(Left(w, u)) + @INROWNUM",
    "DaysSinceFromDate(d, '2024-03-01') + SecondsSinceFromTimestamp(z, l)",
    "StringToDate('2024-03-01', '%yyyy-%mm-%dd') < CurrentDate() Or IsValid('int32', Trim(s, ' ', 'A'))",
    "TimestampToString(StringToTimestamp('01 13:05:09.25 2024/03', '%dd %hh:%nn:%ss.2 %yyyy/%mm'), '%mmm %ddd')",
    "DateToString(z) : TimestampToString(l)",
    NULL,
};

const struct fuzz_target fuzz_expression = { "expression", "expression", run, seeds };
