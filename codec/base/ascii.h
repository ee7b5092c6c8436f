/* Classes of ASCII characters, the same in every locale. */
#pragma once

#include <stdbool.h>

/* For strspn. The second is what is safe in the name of a file, a topic or a host. */
#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "._-"

static inline bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline bool is_letter(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

static inline bool is_identifier_character(char byte)
{
    return is_letter(byte) || is_digit(byte) || byte == '_';
}

static inline char lower_case(char byte)
{
    return byte >= 'A' && byte <= 'Z' ? (char)(byte - 'A' + 'a') : byte;
}
