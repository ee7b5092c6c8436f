/* UTF-8, UTF-16, base64 and hex. */
#include <iconv.h>

#include "codec/scalar/base64.h"
#include "codec/scalar/hex.h"
#include "codec/scalar/utf8.h"
#include "test/unit/checks.h"
#include "test/unit/random_rows.h"

static void utf8_agrees_with_iconv(void **state)
{
    static const char awkward[] =
        "aaaa\x7f\x80\x80\x8f\x90\x9f\xa0\xbf\xbf\xc1\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5\xf8\xff";
    struct random_rows random = { 1 };
    iconv_t converter = iconv_open("UTF-16BE", "UTF-8");
    for (int round = 0; round < 200000; round++) {
        char text[16], expected[32], found[32], *in = text, *out = expected;
        size_t plain = random_below(&random, 12), size = plain + 4, left = size, room = sizeof expected;
        for (size_t i = 0; i < size; i++)
            text[i] = awkward[i < plain ? 0 : random_below(&random, sizeof awkward - 1)];
        iconv(converter, &in, &left, &out, &room);

        struct bytes valid = bytes_between(text, in), units = bytes_between(expected, out);
        assert_int_equal(utf8_valid_size((struct bytes){ text, size }), valid.size);
        assert_int_equal(2 * wtf8_utf16_units(valid), units.size);
        assert_true(bytes_equal(bytes_between(found, wtf8_to_utf16be(valid, found)), units));
        assert_true(bytes_equal(bytes_between(found, wtf8_from_utf16be(expected, units.size / 2, found)), valid));
    }
    iconv_close(converter);
}

static void every_code_point_reads_back(void **state)
{
    for (uint32_t code = 0; code <= 0x10ffff; code++) {
        char text[UTF8_MAX];
        uint32_t found;
        struct bytes written = bytes_between(text, utf8_write(code, text));
        assert_true(wtf8_read(text, text + written.size, &found) == written.size && found == code);
        assert_int_equal(utf8_is_valid(written), code < 0xd800 || code > 0xdfff);
        assert_int_equal(utf8_valid_size((struct bytes){ text, written.size - 1 }), 0);
    }
}

static void lone_surrogates_survive_in_wtf8(void **state)
{
    static const char units[] = "\xdc\x01\xd8\x01\xd8\x3d\xde\x01\xd8\x01";
    char text[16], back[32];
    struct bytes converted = bytes_between(text, wtf8_from_utf16be(units, 5, text));
    assert_text(converted, "\xed\xb0\x81\xed\xa0\x81😁\xed\xa0\x81");
    assert_text(bytes_between(back, wtf8_to_utf16be(converted, back)), units);
}

static void characters_are_counted_not_bytes(void **state)
{
    assert_int_equal(utf8_count(bytes_of("aé€😁")), 4);
}

static void an_excerpt_is_short_and_printable(void **state)
{
    assert_text(bytes_of(excerpt_of(bytes_of("é\n\xff")).text), "\"é\\x0a\\xff\"");
    char unprintable[100] = { 0 };
    struct excerpt excerpt = excerpt_of((struct bytes){ unprintable, sizeof unprintable });
    assert_contains(excerpt.text, "\\x00\"...");
}

static void base64_follows_the_rfc(void **state)
{
    static const char *const encoded[] = { "", "Zg==", "Zm8=", "Zm9v", "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy" };
    static const char *const bad[] = { "Z", "Zg=", "Z===", "====", "Zh==", "Zm9=", "Zg==Zg==", "Zm9v\n", "Zm-v" };
    char out[16];
    struct error err;
    for (size_t size = 0; size < COUNT_OF(encoded); size++) {
        struct bytes plain = { "foobar", size }, unpadded = { encoded[size], strcspn(encoded[size], "=") };
        assert_text(bytes_between(out, base64_print(plain, out)), encoded[size]);
        assert_true(bytes_equal(bytes_between(out, base64_parse(bytes_of(encoded[size]), out, &err)), plain));
        assert_true(bytes_equal(bytes_between(out, base64_parse(unpadded, out, &err)), plain));
    }
    assert_text(bytes_between(out, base64_print(bytes_of("\xfb\xff\xbf"), out)), "+/+/");
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_null(base64_parse(bytes_of(bad[i]), out, &err));
}

static void hex_is_pairs_of_digits_in_either_case(void **state)
{
    char out[16];
    struct error err;
    assert_text(bytes_between(out, hex_print(bytes_of("\x09\xaf"), HEX_UPPER, out)), "09AF");
    assert_text(bytes_between(out, hex_parse(bytes_of("09aF"), out, &err)), "\x09\xaf");
    assert_null(hex_parse(bytes_of("09a"), out, &err));
    assert_null(hex_parse(bytes_of("0g"), out, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(utf8_agrees_with_iconv),
        cmocka_unit_test(every_code_point_reads_back),
        cmocka_unit_test(lone_surrogates_survive_in_wtf8),
        cmocka_unit_test(characters_are_counted_not_bytes),
        cmocka_unit_test(an_excerpt_is_short_and_printable),
        cmocka_unit_test(base64_follows_the_rfc),
        cmocka_unit_test(hex_is_pairs_of_digits_in_either_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
