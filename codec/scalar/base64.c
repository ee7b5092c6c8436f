#include "codec/scalar/base64.h"

#include "codec/scalar/utf8.h"

enum { NOT_A_DIGIT = 0xff };

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
static uint8_t digit_values[256];

__attribute__((constructor)) static void prepare(void)
{
    memset(digit_values, NOT_A_DIGIT, sizeof digit_values);
    for (uint8_t value = 0; alphabet[value]; value++)
        digit_values[(uint8_t)alphabet[value]] = value;
}

static inline char *print_group(const char *three, char *out)
{
    uint32_t group = (uint32_t)(uint8_t)three[0] << 16 | (uint32_t)(uint8_t)three[1] << 8 | (uint8_t)three[2];
    out[0] = alphabet[group >> 18];
    out[1] = alphabet[group >> 12 & 63];
    out[2] = alphabet[group >> 6 & 63];
    out[3] = alphabet[group & 63];
    return out + 4;
}

char *base64_print(struct bytes bytes, char *out)
{
    for (; bytes.size >= 3; bytes = bytes_after(bytes, 3))
        out = print_group(bytes.data, out);
    if (bytes.size) {
        char last[3] = { 0 };
        out = print_group(memcpy(last, bytes.data, bytes.size), out);
        memset(out - (3 - bytes.size), '=', 3 - bytes.size);
    }
    return out;
}

static inline bool parse_group(const char *four, char *out)
{
    uint32_t first = digit_values[(uint8_t)four[0]], second = digit_values[(uint8_t)four[1]];
    uint32_t third = digit_values[(uint8_t)four[2]], fourth = digit_values[(uint8_t)four[3]];
    out[0] = (char)(first << 2 | second >> 4);
    out[1] = (char)(second << 4 | third >> 2);
    out[2] = (char)(third << 6 | fourth);
    return (first | second | third | fourth) != NOT_A_DIGIT;
}

/* Two or three digits, whose spare bits must be zero. */
static char *parse_last_group(struct bytes digits, char *out)
{
    char four[] = "AAAA", three[3];
    if (digits.size < 2 || !parse_group(memcpy(four, digits.data, digits.size), three) || three[digits.size - 1])
        return NULL;
    return mempcpy(out, three, digits.size - 1);
}

static char *parse_digits(struct bytes digits, char *out)
{
    for (; digits.size >= 4; digits = bytes_after(digits, 4), out += 3)
        if (!parse_group(digits.data, out))
            return NULL;
    return digits.size ? parse_last_group(digits, out) : out;
}

char *base64_parse(struct bytes text, char *out, struct error *err)
{
    struct bytes digits = text;
    if (text.size && text.size % 4 == 0 && text.data[text.size - 1] == '=')
        digits.size -= text.data[text.size - 2] == '=' ? 2 : 1;
    char *end = parse_digits(digits, out);
    if (!end)
        error_set(err, "expected base64, found %s", excerpt_of(text).text);
    return end;
}
