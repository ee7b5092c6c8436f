#include "codec/handshake.h"
#include "test/unit/checks.h"
#include "test/unit/random_rows.h"

#define OFFER_OF(schema) "<wireformat format='streams_bin'><schema>" schema "</schema></wireformat>"

static struct wire_format read_whole_offer(struct bytes input)
{
    struct wire_format offer;
    struct error err;
    size_t used = 0;
    for (size_t size = 0; size < input.size; size++)
        assert_int_equal(handshake_read_offer((struct bytes){ input.data, size }, &offer, &used, &err), DECODE_SHORT);
    if (handshake_read_offer(input, &offer, &used, &err) != DECODE_ROW)
        fail_msg("%s", err.text);
    assert_int_equal(used, input.size);
    return offer;
}

static struct bytes framed(const char *document)
{
    size_t size = strlen(document);
    return (struct bytes){ arena_format(&test_arena, "mkoranda%c%c%c%c%s", 0, (int)(size >> 16),
                                        (int)(size >> 8 & 0xff), (int)(size & 0xff), document),
                           12 + size };
}

static void assert_offer_refused(struct bytes input, const char *reason)
{
    struct wire_format offer;
    struct error err;
    size_t used = 0;
    assert_int_equal(handshake_read_offer(input, &offer, &used, &err), DECODE_CORRUPT);
    assert_contains(err.text, reason);
    assert_null(offer.schema);
}

static void captured_offers_are_understood_and_matched(void **state)
{
    static const struct {
        const char *offer, *written_as, *golden_case;
        struct wire_format settings;
    } cases[] = {
        { "sink-basic", "sink-basic", "01-basic", { "bin", .punctuations = true } },
        { "source-basic", "sink-basic", "01-basic", { "bin", .punctuations = true } },
        { "sink-all-types", "sink-all-types", "25-all-types", { "bin", .punctuations = true } },
        { "sink-csv-options", "sink-csv-options", "01-basic", { "csv", "gzip", "ISO-8859-1", .delay_field = true } },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct wire_format expected = cases[i].settings;
        expected.schema = schema_from(golden_file("%s/schema.spl", cases[i].golden_case).data);
        struct wire_format found = read_whole_offer(golden_file("handshake/offer-%s.bin", cases[i].offer));
        assert_memory_equal(&found, &expected, offsetof(struct wire_format, delay_field) + 1);
        assert_string_equal(found.schema->text, expected.schema->text);
        schema_release(found.schema);

        struct buffer out = { 0 };
        expected.punctuations = true; /* which only an offer of bin declares */
        handshake_write_offer(&expected, &out);
        assert_same_bytes(buffer_bytes(&out), golden_file("handshake/offer-%s.bin", cases[i].written_as));
        buffer_free(&out);
    }
}

static void captured_replies_are_understood_and_matched(void **state)
{
    static const char *const names[] = { "accept", "refuse-schema", "refuse-format" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct bytes reply = golden_file("handshake/reply-%s.bin", names[i]);
        const char *refusal = i ? reply.data + 13 : NULL;
        struct error err;
        size_t used = 0;
        assert_int_equal(handshake_read_reply(reply, &used, &err), refusal ? DECODE_CORRUPT : DECODE_ROW);
        if (refusal)
            assert_contains(err.text, refusal);

        struct buffer out = { 0 };
        handshake_write_reply(refusal, &out);
        assert_same_bytes(buffer_bytes(&out), reply);
        buffer_free(&out);
    }
}

static void a_reply_leaves_the_data_behind_it(void **state)
{
    struct bytes input = from_hex("6d6b6f72616e6461 00 00000000 0102");
    struct error err;
    size_t used = 0;
    for (size_t size = 0; size < 13; size++)
        assert_int_equal(handshake_read_reply((struct bytes){ input.data, size }, &used, &err), DECODE_SHORT);
    assert_int_equal(handshake_read_reply(input, &used, &err), DECODE_ROW);
    assert_int_equal(used, 13);
    assert_int_equal(handshake_read_reply(from_hex("6d6b6f72616e6461 02 00000000"), &used, &err), DECODE_CORRUPT);
    assert_contains(err.text, "gave no reason");
}

static void assert_offer_reads_back(struct schema *schema)
{
    struct buffer out = { 0 };
    handshake_write_offer(&(struct wire_format){ "bin", .encoding = "<&\">", .schema = schema }, &out);
    struct wire_format found = read_whole_offer(buffer_bytes(&out));
    assert_string_equal(found.schema->text, schema->text);
    assert_string_equal(found.encoding, "<&\">");
    schema_release(found.schema);
    buffer_free(&out);
}

static void any_schema_reads_back_from_its_offer(void **state)
{
    assert_offer_reads_back(schema_from("tuple<xml<\"a&b.xsd\">(1) x>"));
    const char *deepest = "optional<int8>";
    for (int depth = 1; depth < TYPE_MAX_DEPTH; depth++)
        deepest = arena_format(&test_arena, "optional<map<int8,%s>>", deepest);
    assert_offer_reads_back(schema_from(arena_format(&test_arena, "tuple<%s a>", deepest)));

    struct random_rows random = { .seed = 5, .spl_only = true };
    for (int i = 0; i < 300; i++) {
        struct schema *schema = random_schema(&random);
        assert_offer_reads_back(schema);
        schema_release(schema);
    }
}

static void a_bad_offer_says_what_is_wrong(void **state)
{
    static const char *const cases[][2] = {
        { "", "line 1 of its XML" },
        { "<wireformat>", "line 1 of its XML" },
        { "<!DOCTYPE w [<!ENTITY t 'int8'>]>" OFFER_OF("<attr name='a' type='&t;'/>"), "DOCTYPE is not allowed" },
        { "<wireformat format='streams_bin'/>", "with a <schema>" },
        { "<wireformat><schema/></wireformat>", "expected a format" },
        { "<wireformat format='streams_bin' compression='0123456789abcdef'><schema/></wireformat>", "its compression" },
        { OFFER_OF(""), "has no attributes" },
        { OFFER_OF("<attr type='int8'/>"), "with a name" },
        { OFFER_OF("<attr name='a'/>"), "<attr> has no type" },
        { OFFER_OF("<attr name='a' type='int8 b,int8'/>"), "expected the end of the type" },
        { OFFER_OF("<attr name='a' type='int8'/><attr name='a' type='int8'/>"), "two columns are named 'a'" },
        { OFFER_OF("<attr name='a'><list bound='0' elementType='int8'/></attr>"), "expected a bound" },
        { OFFER_OF("<attr name='a'><map keyType='int8'/></attr>"), "<map> has no valueType" },
        { OFFER_OF("<attr name='a'><optional><optional type='int8'/></optional></attr>"), "another optional" },
        { OFFER_OF("<attr name='a'><bag/></attr>"), "found <bag>" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_offer_refused(framed(cases[i][0]), cases[i][1]);
}

static void limits_are_enforced_without_waiting(void **state)
{
    assert_offer_refused(from_hex("00"), "confirmWireFormat");
    assert_offer_refused(from_hex("6d6b6f72616e6461 00200001"), "the limit is 2097152");
    struct buffer deep = { 0 };
    for (int i = 0; i < 10000; i++)
        buffer_append_text(&deep, "<list><list/>");
    assert_offer_refused(framed(buffer_text(&deep)), "nested too deeply");
    buffer_free(&deep);
}

static void a_map_that_crashes_a_streams_client_is_not_offered(void **state)
{
    struct error err;
    assert_false(handshake_can_offer(schema_from("tuple<list<tuple<map<rstring,list<int8>> m>> l>"), &err));
    assert_string_equal(err.column, "l.m");
    assert_contains(err.text, "role: server");
    assert_false(handshake_can_offer(schema_from("tuple<date d>"), &err));
    assert_true(
        handshake_can_offer(schema_from("tuple<optional<map<int8,int8>> a,map<list<int8>,set<int8>> b>"), &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(captured_offers_are_understood_and_matched),
        cmocka_unit_test(captured_replies_are_understood_and_matched),
        cmocka_unit_test(a_reply_leaves_the_data_behind_it),
        cmocka_unit_test(any_schema_reads_back_from_its_offer),
        cmocka_unit_test(a_bad_offer_says_what_is_wrong),
        cmocka_unit_test(limits_are_enforced_without_waiting),
        cmocka_unit_test(a_map_that_crashes_a_streams_client_is_not_offered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
