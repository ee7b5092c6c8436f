/* Decimals in `bin`: IEEE 754 densely packed and little-endian for SPL's three, and our own form for decimal(p,s). */
#pragma once

#include "codec/scalar/decimal.h"

/* Each returns the end of the bytes, or NULL if the number is not one that `type` holds. */
MUST_CHECK const char *bin_read_decimal(const struct type *type, const char *at, struct decimal *out,
                                        struct error *err);
MUST_CHECK char *bin_write_decimal(const struct type *type, const struct decimal *decimal, char *at, struct error *err);

/* `kind` is decimal32, decimal64 or decimal128. */
void bin_write_zero_decimal(enum type_kind kind, char *at);
