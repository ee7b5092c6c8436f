/* The scanning that a processor without SSE2 gets. Every other test runs the code for this one. */
#undef __SSE2__

#include "codec/scalar/block.h"
#include "test/unit/checks.h"

static void every_special_byte_is_found_at_every_place(void **state)
{
    for (size_t size = 0; size <= BLOCK_SIZE; size++) {
        for (size_t place = 0; place < size; place++) {
            for (int byte = 0; byte <= UINT8_MAX; byte++) {
                char text[BLOCK_SIZE];
                memset(text, 'a', sizeof text);
                text[place] = (char)byte;
                bool is_special = byte < ' ' || byte > 0x7f || byte == '"' || byte == '\\';
                assert_int_equal(block_plain_size(block_load(text, text + size)), is_special ? place : size);
            }
        }
    }
}

static void the_first_of_two_special_bytes_counts(void **state)
{
    for (size_t first = 0; first < BLOCK_SIZE; first++) {
        for (size_t second = first; second < BLOCK_SIZE; second++) {
            char text[BLOCK_SIZE];
            memset(text, 'a', sizeof text);
            text[first] = text[second] = '"';
            assert_int_equal(block_plain_size(block_load(text, text + BLOCK_SIZE)), first);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_special_byte_is_found_at_every_place),
        cmocka_unit_test(the_first_of_two_special_bytes_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
