/* The demo's tuples in Streams' format `bin`. They are written without codec/, so that they can check it. */
#pragma once

#include "codec/base/buffer.h"
#include "codec/base/error.h"

#define TRADES_SCHEMA                                                                                      \
    "tuple<int64 id, timestamp ts, rstring symbol, float64 price, int32 qty, boolean buy, rstring venue, " \
    "rstring account, float64 score, rstring note>"

enum { TRADES_PER_WINDOW = 2500 };

/* A walk through `total` rows that are the same in every walk. Set `total`, and leave the rest zero. */
struct trades {
    int64_t total;
    int64_t done;
};

/* Appends the next row, and a window punctuation if it ends a window. The last row does. */
void trades_append(struct trades *trades, struct buffer *out);

/* Takes the whole rows off the front of `arrived`, and fails at the first that is not the next in the walk. */
MUST_CHECK bool trades_compare(struct trades *trades, struct bytes *arrived, struct error *err);
