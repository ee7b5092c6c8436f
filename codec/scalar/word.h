/* Eight bytes of text at a time in a 64-bit word, the first byte lowest. */
#pragma once

#include <endian.h>

#include "codec/base/ascii.h"
#include "codec/base/buffer.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

enum { WORD_SIZE = 8, EIGHT_DIGITS = 100000000 };

static inline uint64_t word_load(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

static inline void word_store(char *at, uint64_t word)
{
    word = htole64(word);
    memcpy(at, &word, sizeof word);
}

/* The bytes that are zero at the start and at the end of a word that is not all zero. */
static inline unsigned word_zeros_before(uint64_t word)
{
    return (unsigned)__builtin_ctzll(word) / 8;
}

static inline unsigned word_zeros_after(uint64_t word)
{
    return (unsigned)__builtin_clzll(word) / 8;
}

/* A number below EIGHT_DIGITS as one digit, 0 to 9, in each byte. Each step divides all lanes by one multiplication. */
static inline uint64_t word_of_digits(uint32_t number)
{
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
    uint64_t pairs = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = pairs * 103 >> 10 & 0x000f000f000f000f;
    return tens | (pairs - tens * 10) << 8;
}

/* The reverse of word_of_digits. */
static inline uint32_t word_to_number(uint64_t digits)
{
    uint64_t pairs = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
    uint64_t fours = (pairs * 100 + (pairs >> 16)) & 0x0000ffff0000ffff;
    return (uint32_t)(fours * 10000 + (fours >> 32));
}

/* Of text less EACH_BYTE('0'): zero if it was all digits, else its lowest bit is in the first byte that was not. */
static inline uint64_t word_non_digits(uint64_t digits)
{
    return (digits | (digits + EACH_BYTE(0x80 - 10))) & EACH_BYTE(0x80);
}
