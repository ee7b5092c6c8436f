/* How the bytes of a record that could not be decoded are to be read: the members of its reject that say so. */
#pragma once

#include "codec/format.h"

/* Appends the members, each with a comma before it. */
void reading_print(const struct decoder *decoder, struct buffer *out);
