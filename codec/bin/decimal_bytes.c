#include "codec/bin/decimal_bytes.h"

#include "codec/bin/layout.h"

typedef unsigned __int128 uint128;

enum {
    DECLET_BITS = 10,
    DECLET_CODES = 1 << DECLET_BITS,
    DECLETS_IN_WORD = 6,
    COMBINATION_INFINITY = 0x1e,
    COMBINATION_NAN = 0x1f,
};

/* From the top bit down: the sign, a combination field of 5 bits, the exponent's low bits, and the declets. */
struct packing {
    unsigned bytes, exponent_bits, declets;
    int32_t bias;
};

static const struct packing packings[] = {
    [TYPE_DECIMAL32] = { 4, 6, 2, 101 },
    [TYPE_DECIMAL64] = { 8, 8, 5, 398 },
    [TYPE_DECIMAL128] = { 16, 12, 11, 6176 },
};

static uint16_t number_of_declet[DECLET_CODES];
static uint16_t declet_of_number[1000];

static unsigned three_digits(unsigned hundreds, unsigned tens, unsigned ones)
{
    return 100 * hundreds + 10 * tens + ones;
}

/* The standard names a declet's bits pqr stu v wxy. Each pair here is shifted to be the top of a small digit. */
static unsigned unpack_declet(unsigned declet)
{
    unsigned pq = declet >> 7 & 6;
    unsigned r = declet >> 7 & 1;
    unsigned st = declet >> 4 & 6;
    unsigned u = declet >> 4 & 1;
    unsigned wx = declet & 6;
    unsigned y = declet & 1;
    if (!(declet & 8))
        return three_digits(pq + r, st + u, wx + y);
    if (wx == 0)
        return three_digits(pq + r, st + u, 8 + y);
    if (wx == 2)
        return three_digits(pq + r, 8 + u, st + y);
    if (wx == 4)
        return three_digits(8 + r, st + u, pq + y);
    if (st == 0)
        return three_digits(8 + r, 8 + u, pq + y);
    if (st == 2)
        return three_digits(8 + r, pq + u, 8 + y);
    return three_digits((st == 4 ? pq : 8) + r, 8 + u, 8 + y);
}

/* Downwards, because where several declets spell one number the lowest is the canonical one. */
__attribute__((constructor)) static void tabulate_declets(void)
{
    for (unsigned declet = DECLET_CODES; declet--;) {
        number_of_declet[declet] = (uint16_t)unpack_declet(declet);
        declet_of_number[number_of_declet[declet]] = (uint16_t)declet;
    }
}

static const char *read_packed(const struct packing *packing, const char *at, struct decimal *out)
{
    uint128 bits = 0;
    for (unsigned i = packing->bytes; i--;)
        bits = bits << 8 | (uint8_t)at[i];
    unsigned head = (unsigned)(bits >> DECLET_BITS * packing->declets);
    unsigned low_exponent = head & ((1U << packing->exponent_bits) - 1);
    unsigned combination = head >> packing->exponent_bits & 0x1f;

    *out = (struct decimal){ .negative = head >> (packing->exponent_bits + 5) };
    if (combination == COMBINATION_INFINITY) {
        out->form = DECIMAL_INFINITE;
        return at + packing->bytes;
    }
    if (combination == COMBINATION_NAN) {
        out->form = low_exponent >> (packing->exponent_bits - 1) ? DECIMAL_SIGNALLING_NAN : DECIMAL_NAN;
    } else {
        bool large_digit = combination >> 3 == 3;
        unsigned high_exponent = combination >> (large_digit ? 1 : 3) & 3;
        out->coefficient = large_digit ? 8 + (combination & 1) : combination & 7;
        out->exponent = (int32_t)(high_exponent << packing->exponent_bits | low_exponent) - packing->bias;
    }
    for (unsigned i = packing->declets; i--;)
        out->coefficient = out->coefficient * 1000 + number_of_declet[(bits >> DECLET_BITS * i) % DECLET_CODES];
    return at + packing->bytes;
}

/* Takes `count` groups of three digits off the end of `*number`. */
static uint64_t pack_declets(uint64_t *number, unsigned count)
{
    uint64_t bits = 0;
    for (unsigned i = 0; i < count; i++, *number /= 1000)
        bits |= (uint64_t)declet_of_number[*number % 1000] << DECLET_BITS * i;
    return bits;
}

/* All that comes between the sign and the declets. */
static unsigned pack_head(const struct packing *packing, const struct decimal *decimal, unsigned first_digit)
{
    unsigned width = packing->exponent_bits;
    if (decimal->form == DECIMAL_INFINITE)
        return (unsigned)COMBINATION_INFINITY << width;
    if (decimal->form != DECIMAL_FINITE)
        return (unsigned)(COMBINATION_NAN << 1 | (decimal->form == DECIMAL_SIGNALLING_NAN)) << (width - 1);
    unsigned exponent = (unsigned)(decimal->exponent + packing->bias);
    unsigned high = exponent >> width;
    unsigned combination = first_digit < 8 ? high << 3 | first_digit : 0x18 | high << 1 | (first_digit & 1);
    return combination << width | (exponent & ((1U << width) - 1));
}

static char *write_packed(const struct packing *packing, const struct decimal *decimal, char *at)
{
    uint64_t rest = (uint64_t)decimal->coefficient;
    unsigned done = 0;
    uint128 bits = 0;
    if (packing->declets > DECLETS_IN_WORD) {
        uint128 word = decimal_power_of_ten(3 * DECLETS_IN_WORD);
        uint64_t low = (uint64_t)(decimal->coefficient % word);
        rest = (uint64_t)(decimal->coefficient / word);
        done = DECLETS_IN_WORD;
        bits = pack_declets(&low, done);
    }
    bits |= (uint128)pack_declets(&rest, packing->declets - done) << DECLET_BITS * done;
    bits |= (uint128)pack_head(packing, decimal, (unsigned)rest) << DECLET_BITS * packing->declets;
    bits |= (uint128)decimal->negative << (8 * packing->bytes - 1);
    for (unsigned i = 0; i < packing->bytes; i++, bits >>= 8)
        *at++ = (char)bits;
    return at;
}

static const char *read_unpacked(const struct type *type, const char *at, struct decimal *out, struct error *err)
{
    unsigned head = (uint8_t)at[0];
    *out = (struct decimal){
        .negative = head & 1,
        .form = (enum decimal_form)(head >> 1),
        .exponent = (int32_t)bin_load(at + 1, 4),
        .coefficient = (uint128)bin_load(at + 5, 8) << 64 | bin_load(at + 13, 8),
    };
    if (out->form > DECIMAL_SIGNALLING_NAN || out->coefficient >= decimal_power_of_ten(DECIMAL_MAX_DIGITS)) {
        error_set(err, "the bytes are not those of a decimal");
        return NULL;
    }
    return out->form != DECIMAL_FINITE || decimal_fit(out, type, err) ? at + 21 : NULL;
}

static char *write_unpacked(const struct decimal *decimal, char *at)
{
    *at++ = (char)(decimal->form << 1 | decimal->negative);
    at = bin_store(at, (uint32_t)decimal->exponent, 4);
    at = bin_store(at, (uint64_t)(decimal->coefficient >> 64), 8);
    return bin_store(at, (uint64_t)decimal->coefficient, 8);
}

const char *bin_read_decimal(const struct type *type, const char *at, struct decimal *out, struct error *err)
{
    return type->kind == TYPE_DECIMAL ? read_unpacked(type, at, out, err) : read_packed(&packings[type->kind], at, out);
}

char *bin_write_decimal(const struct type *type, const struct decimal *decimal, char *at, struct error *err)
{
    if (type->kind == TYPE_DECIMAL)
        return write_unpacked(decimal, at);
    struct decimal fitted = *decimal;
    return decimal_fit(&fitted, type, err) ? write_packed(&packings[type->kind], &fitted, at) : NULL;
}

void bin_write_zero_decimal(enum type_kind kind, char *at)
{
    write_packed(&packings[kind], &(struct decimal){ 0 }, at);
}
