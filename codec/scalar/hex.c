#include "codec/scalar/hex.h"

#include "codec/scalar/utf8.h"

char *hex_print(struct bytes bytes, const char *alphabet, char *out)
{
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t byte = (uint8_t)bytes.data[i];
        *out++ = alphabet[byte >> 4];
        *out++ = alphabet[byte & 15];
    }
    return out;
}

char *hex_parse(struct bytes text, char *out, struct error *err)
{
    for (; text.size; text = bytes_after(text, 2)) {
        int high = hex_value(text.data[0]), low = text.size > 1 ? hex_value(text.data[1]) : -1;
        if (high < 0 || low < 0) {
            error_set(err, "expected pairs of hexadecimal digits, found %s", excerpt_of(text).text);
            return NULL;
        }
        *out++ = (char)(high << 4 | low);
    }
    return out;
}
