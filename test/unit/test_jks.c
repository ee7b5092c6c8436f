#include <openssl/sha.h>

#include "gateway/tls/jks.h"
#include "test/unit/checks.h"

/* A trusted certificate, then a key with a chain of one. The parser does not look inside any of them. */
static const char entries[] = "\xfe\xed\xfe\xed\0\0\0\2\0\0\0\2"
                              "\0\0\0\2\0\1a12345678\0\5X.509\0\0\0\4root"
                              "\0\0\0\1\0\1b12345678\0\0\0\3key\0\0\0\1\0\5X.509\0\0\0\3own";
static const char salted_password[] = "\0p\0\xe9Mighty Aphrodite";

enum {
    ENTRIES_SIZE = sizeof entries - 1,
    SALT_SIZE = sizeof salted_password - 1,
    SIZE = ENTRIES_SIZE + SHA_DIGEST_LENGTH
};

static char *make_store(void)
{
    unsigned char digested[SALT_SIZE + ENTRIES_SIZE];
    memcpy(digested, salted_password, SALT_SIZE);
    memcpy(digested + SALT_SIZE, entries, ENTRIES_SIZE);
    char *file = xcalloc(1, SIZE);
    memcpy(file, entries, ENTRIES_SIZE);
    SHA1(digested, sizeof digested, (unsigned char *)file + ENTRIES_SIZE);
    return file;
}

static void entries_are_found_and_the_password_is_checked(void **state)
{
    char *file = make_store();
    struct jks store;
    struct error err;
    assert_true(jks_parse((struct bytes){ file, SIZE }, &store, &err));
    assert_int_equal(store.certificate_count, 2);
    assert_true(bytes_equal(store.certificates[0], bytes_of("root")));
    assert_true(bytes_equal(store.certificates[1], bytes_of("own")));
    assert_true(bytes_equal(store.wrapped_key, bytes_of("key")));
    assert_true(jks_has_password((struct bytes){ file, SIZE }, "p\xc3\xa9"));
    assert_false(jks_has_password((struct bytes){ file, SIZE }, "pe"));
    jks_free(&store);
    free(file);
}

static void a_store_cut_anywhere_is_refused(void **state)
{
    for (size_t size = 1; size < SIZE; size++) {
        char *file = xrealloc(make_store(), size, 1);
        struct jks store;
        struct error err;
        assert_false(jks_parse((struct bytes){ file, size }, &store, &err));
        assert_false(jks_has_password((struct bytes){ file, size }, "p\xc3\xa9"));
        jks_free(&store);
        free(file);
    }
}

static void damage_never_leads_outside_the_file(void **state)
{
    for (size_t change = 0; change < SIZE * 8; change++) {
        char *file = make_store();
        file[change / 8] ^= (char)(1 << change % 8);
        struct jks store;
        struct buffer key = { 0 };
        struct error err;
        if (jks_parse((struct bytes){ file, SIZE }, &store, &err)) {
            for (size_t i = 0; i < store.certificate_count; i++)
                assert_true(store.certificates[i].data + store.certificates[i].size <= file + SIZE);
            assert_false(jks_unwrap_key(store.wrapped_key, "p\xc3\xa9", &key, &err));
        }
        assert_false(jks_has_password((struct bytes){ file, SIZE }, "p\xc3\xa9"));
        buffer_free(&key);
        jks_free(&store);
        free(file);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_are_found_and_the_password_is_checked),
        cmocka_unit_test(a_store_cut_anywhere_is_refused),
        cmocka_unit_test(damage_never_leads_outside_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
