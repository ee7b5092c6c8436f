/* Turns the bytes of one connection into journal records. One kind copies `bin`, and the other decodes the rest. */
#pragma once

#include "gateway/journal/journal.h"
#include "gateway/streams/layout.h"

/* The most that one call journals, give or take a record: compressed data can expand without limit. */
enum { DIGEST_SIZE = 4 * JOURNAL_APPEND_SIZE };

enum digest_result {
    DIGEST_HUNGRY, /* nothing more comes of the bytes so far */
    DIGEST_MORE,   /* call again before adding any */
    DIGEST_FAILED, /* the next record cannot be found; what was left is a reject, and `err` says where */
};

/* The first member of each kind's own struct. */
struct digester {
    struct buffer *(*inbox)(struct digester *digester);

    /* No more bytes follow. `in_good_order` is false if the connection was reset. */
    void (*end_input)(struct digester *digester, bool in_good_order);

    /* A large record that comes in pieces is not looked at again for each, unless the caller insists. */
    enum digest_result (*digest)(struct digester *digester, bool insists, struct error *err);

    /* Bytes that make no whole record go to the rejects. */
    void (*free)(struct digester *digester);

    uint64_t records; /* tuples and punctuations journalled */
    bool after_final;
    bool is_in_mid_record;
    size_t put_off; /* the size of a record that may be whole by now, or 0 */
};

MUST_CHECK struct digester *bin_digester_new(struct decoder *decoder, const struct link_layout *layout,
                                             struct journal *journal, struct error *err);
MUST_CHECK struct digester *text_digester_new(struct decoder *decoder, const struct link_layout *layout,
                                              struct journal *journal, struct error *err);

enum { MAX_CORRUPT_BYTES_KEPT = 64 * KIB };

/* What a reject keeps of a stream that is lost. */
static inline struct bytes corrupt_sample(struct bytes rest)
{
    return bytes_first(rest, MAX_CORRUPT_BYTES_KEPT);
}
