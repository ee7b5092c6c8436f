#include "gateway/streams/name_server.h"
#include "test/unit/checks.h"

static void an_entry_is_json_or_an_address(void **state)
{
    struct arena arena = { 0 };
    struct name_entry entry;
    struct error err;
    assert_true(name_entry_parse(bytes_of(" [::1]:7001\r\n"), &arena, &entry, &err));
    assert_string_equal(entry.address.host, "::1");
    assert_int_equal(entry.address.port, 7001);
    assert_null(entry.application_name);

    const char *json = "{\"canonicalName\": \"pe-3.example\",\"port\": 40001,\"applicationName\": \"trading::Main\"}";
    assert_true(name_entry_parse(bytes_of(json), &arena, &entry, &err));
    assert_string_equal(entry.address.host, "pe-3.example");
    assert_int_equal(entry.address.port, 40001);
    assert_string_equal(entry.application_name, "trading::Main");
    arena_free(&arena);
}

static void only_an_empty_reply_is_worth_asking_again(void **state)
{
    const char *const replies[] = {
        " \n",
        "host",
        "host:0",
        "warning\nhost:1",
        "{",
        "{\"port\": 1}",
        "{\"canonicalName\": \"h\", \"port\": 4294967297}",
    };
    struct arena arena = { 0 };
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        struct name_entry entry;
        struct error err;
        assert_false(name_entry_parse(bytes_of(replies[i]), &arena, &entry, &err));
        assert_int_equal(err.transient, i == 0);
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entry_is_json_or_an_address),
        cmocka_unit_test(only_an_empty_reply_is_worth_asking_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
