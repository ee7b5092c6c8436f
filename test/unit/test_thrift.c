#include "codec/thrift/thrift.h"
#include "test/unit/checks.h"
#include "test/unit/random_rows.h"

#define LITERAL(text) ((struct bytes){ text, sizeof(text) - 1 })
#define HEAD "\x80\1\0\2\0\0\0\2Go\0\0\0\7"

/* {9: map {1: 0.0}, 0: {1: i32 -2, 2: ["ab", ""], 3: true}} */
static const struct bytes reply = LITERAL(HEAD "\15\0\11\3\4\0\0\0\1\1\0\0\0\0\0\0\0\0"
                                               "\14\0\0\10\0\1\xff\xff\xff\xfe\17\0\2\13\0\0\0\2\0\0\0\2ab\0\0\0\0"
                                               "\2\0\3\1\0\0");

/* Returns how many values it found. */
static size_t pick_everything(struct thrift_value value)
{
    size_t count = value.type != THRIFT_ABSENT;
    assert_true(thrift_string(value).size <= value.bytes.size);
    thrift_integer(value);
    for (int id = 0; value.type == THRIFT_STRUCT && id < 10; id++)
        count += pick_everything(thrift_field(value, id));
    for (struct thrift_items items = thrift_items_of(value); items.count;)
        count += pick_everything(thrift_take_item(&items));
    return count;
}

static enum decode_result read_copy(struct bytes input)
{
    struct arena arena = { 0 };
    struct thrift_message message;
    struct error err;
    enum decode_result result = thrift_read_message(exact_copy(input, &arena), &message, &err);
    if (result == DECODE_ROW)
        assert_in_range(pick_everything(message.body), 1, input.size);
    arena_free(&arena);
    return result;
}

static void a_call_has_the_protocols_bytes(void **state)
{
    struct buffer out = { 0 };
    thrift_begin_call(&out, "Go", 7);
    thrift_begin_struct(&out, 1);
    thrift_put_integer(&out, 2, THRIFT_I16, -2);
    thrift_put_string(&out, 3, bytes_of("a"));
    thrift_put_string_map(&out, 4, (const char *const[]){ "k", "" }, 1);
    thrift_end_struct(&out);
    thrift_end_struct(&out);
    assert_true(
        bytes_equal(buffer_bytes(&out), LITERAL("\x80\1\0\1\0\0\0\2Go\0\0\0\7\14\0\1\6\0\2\xff\xfe\13\0\3\0\0\0\1a"
                                                "\15\0\4\13\13\0\0\0\1\0\0\0\1k\0\0\0\0\0\0")));
    buffer_free(&out);
}

static void values_are_picked_past_unknown_fields(void **state)
{
    struct thrift_message message;
    struct error err;
    assert_int_equal(thrift_read_message(reply, &message, &err), DECODE_ROW);
    assert_true(message.kind == THRIFT_REPLY && message.sequence == 7 && bytes_equal(message.name, bytes_of("Go")));
    struct thrift_value response = thrift_field(message.body, 0);
    assert_int_equal(thrift_integer(thrift_field(response, 1)), -2);
    assert_int_equal(thrift_integer(thrift_field(response, 3)), 1);
    struct thrift_items items = thrift_items_of(thrift_field(response, 2));
    assert_int_equal(items.count, 2);
    assert_true(bytes_equal(thrift_string(thrift_take_item(&items)), bytes_of("ab")));
    assert_int_equal(thrift_take_item(&items).type, THRIFT_STRING);
    assert_int_equal(thrift_take_item(&items).type, THRIFT_ABSENT);
    assert_int_equal(thrift_field(response, 4).type, THRIFT_ABSENT);
    assert_int_equal(thrift_string(thrift_field(response, 1)).size, 0);
}

static void a_message_that_is_cut_anywhere_is_short(void **state)
{
    for (size_t size = 0; size < reply.size; size++)
        assert_int_equal(read_copy((struct bytes){ reply.data, size }), DECODE_SHORT);
}

static void lengths_types_and_depth_are_checked(void **state)
{
    assert_int_equal(read_copy(bytes_of("HTTP/1.1 400")), DECODE_CORRUPT);
    assert_int_equal(read_copy(LITERAL(HEAD "\13\0\1\xff\xff\xff\xff")), DECODE_CORRUPT);
    assert_int_equal(read_copy(LITERAL(HEAD "\17\0\1\0\x7f\xff\xff\xff")), DECODE_CORRUPT);
    assert_int_equal(read_copy(LITERAL(HEAD "\17\0\1\14\x7f\xff\xff\xff\0")), DECODE_SHORT);
    struct buffer deep = { 0 };
    thrift_begin_call(&deep, "Go", 1);
    for (int depth = 0; depth < 100000; depth++)
        thrift_begin_struct(&deep, 1);
    assert_int_equal(read_copy(buffer_bytes(&deep)), DECODE_CORRUPT);
    buffer_free(&deep);
}

static void damage_never_leads_outside_the_message(void **state)
{
    struct random_rows random = { .seed = 1 };
    size_t outcomes[DECODE_CORRUPT + 1] = { 0 };
    char damaged[100];
    for (int round = 0; round < 50000; round++) {
        memcpy(damaged, reply.data, reply.size);
        for (uint64_t left = 1 + random_below(&random, 3); left--;)
            damaged[random_below(&random, reply.size)] = (char)random_below(&random, round % 2 ? 16 : 256);
        outcomes[read_copy((struct bytes){ damaged, reply.size })]++;
    }
    assert_true(outcomes[DECODE_ROW] && outcomes[DECODE_SHORT] && outcomes[DECODE_CORRUPT]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_has_the_protocols_bytes),
        cmocka_unit_test(values_are_picked_past_unknown_fields),
        cmocka_unit_test(a_message_that_is_cut_anywhere_is_short),
        cmocka_unit_test(lengths_types_and_depth_are_checked),
        cmocka_unit_test(damage_never_leads_outside_the_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
