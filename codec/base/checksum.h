/* XXH3 for long inputs, with the widest vectors that the processor has. The values are the same on every one. */
#pragma once

#include <xxhash.h>
#ifdef __x86_64__
#include <xxh_x86dispatch.h>
#endif
