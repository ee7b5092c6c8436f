/* The binary form of PostgreSQL's numeric: a count of digits in base 10,000, the weight of the first, a sign and the
 * scale, then the digits, each in 16 bits. */
#pragma once

#include "codec/scalar/decimal.h"

MUST_CHECK bool postgres_numeric_write(const struct decimal *decimal, struct buffer *out, struct error *err);

/* Keeps the scale as far as 38 digits allow. Fails on more significant digits than that. */
MUST_CHECK bool postgres_numeric_read(struct bytes field, struct decimal *out, struct error *err);
