/* Whole `bin` records go to the journal as they are, without being decoded. */
#include <inttypes.h>

#include "codec/bin/scan.h"
#include "gateway/streams/digester.h"

enum { CHEAP_TO_MEASURE = 16 * KIB };

struct bin_digester {
    struct digester base;
    struct journal *journal;
    struct decoder *decoder;
    struct unpacker *unpacker; /* NULL without compression */

    struct buffer pending; /* starts at a record */
    size_t measured;       /* this much of it is known to be less than a record */
    size_t needed;         /* and that record to be at least this long */

    /* What the journal has of this connection. */
    uint64_t bytes;
    uint64_t tuples;
};

static struct bin_digester *bin_of(struct digester *digester)
{
    return CONTAINER_OF(digester, struct bin_digester, base);
}

static struct buffer *inbox(struct digester *digester)
{
    struct bin_digester *self = bin_of(digester);
    return self->unpacker ? unpacker_inbox(self->unpacker) : &self->pending;
}

static void end_input(struct digester *digester, bool in_good_order)
{
    struct bin_digester *self = bin_of(digester);
    if (self->unpacker)
        unpacker_end_input(self->unpacker);
}

static bool set_corruption_aside(struct bin_digester *self, struct bytes rest, struct error *err)
{
    error_wrap(err,
               "corrupt data (do schema, format, punctuations, has_delay_field and compression match the operator?) at "
               "byte %" PRIu64 " of the connection, tuple %" PRIu64 "%s%s",
               self->bytes, self->tuples + 1, err->column[0] ? ", column " : "", err->column);
    journal_append_bad(self->journal, corrupt_sample(rest), err);
    self->pending.size = 0;
    return false;
}

static void append_records(struct bin_digester *self, const char *start, const struct bin_extent *extent)
{
    journal_append(self->journal, (struct bytes){ start, extent->size }, extent->records, extent->tuples);
    self->bytes += extent->size;
    self->tuples += extent->tuples;
    self->base.records += extent->records;
    self->base.after_final = extent->ends_with_final;
}

static bool append_whole_records(struct bin_digester *self, struct error *err)
{
    struct bytes rest = buffer_bytes(&self->pending);
    struct bin_extent extent;
    do {
        bool is_sound = bin_scan(self->decoder, rest, JOURNAL_APPEND_SIZE, &extent, err);
        if (extent.records)
            append_records(self, rest.data, &extent);
        rest = bytes_after(rest, extent.size);
        if (!is_sound)
            return set_corruption_aside(self, rest, err);
    } while (extent.size >= JOURNAL_APPEND_SIZE);

    buffer_drop_front(&self->pending, self->pending.size - rest.size);
    self->measured = rest.size;
    self->needed = extent.needed;
    return true;
}

static bool may_hold_a_record(const struct bin_digester *self)
{
    return self->pending.size > self->measured && self->pending.size >= self->needed;
}

/* Measuring only after growth by a fixed share keeps the work linear in a record's size. */
static bool is_worth_measuring(const struct bin_digester *self)
{
    return self->measured <= CHEAP_TO_MEASURE || self->pending.size >= self->measured + self->measured / 4;
}

static enum digest_result expand(struct bin_digester *self, struct error *err)
{
    for (size_t enough = self->pending.size + DIGEST_SIZE; self->pending.size < enough;) {
        enum stream_result result = unpacker_read(self->unpacker, &self->pending, err);
        if (result != STREAM_MORE)
            return result == STREAM_FAILED ? DIGEST_FAILED : DIGEST_HUNGRY;
    }
    return DIGEST_MORE;
}

static enum digest_result digest(struct digester *digester, bool insists, struct error *err)
{
    struct bin_digester *self = bin_of(digester);
    struct error fault;
    enum digest_result result = self->unpacker ? expand(self, &fault) : DIGEST_HUNGRY;
    bool must_measure = result == DIGEST_FAILED || (insists && result == DIGEST_HUNGRY);
    if (may_hold_a_record(self) && (must_measure || is_worth_measuring(self)) && !append_whole_records(self, err))
        return DIGEST_FAILED;
    digester->is_in_mid_record = self->pending.size > 0;
    digester->put_off = may_hold_a_record(self) ? self->pending.size : 0;
    if (result == DIGEST_FAILED)
        *err = fault;
    return result;
}

static void free_digester(struct digester *digester)
{
    struct bin_digester *self = bin_of(digester);
    if (self->pending.size) {
        struct error err;
        error_set(&err, "the connection ended in mid-tuple, %zu bytes into tuple %" PRIu64, self->pending.size,
                  self->tuples + 1);
        journal_append_bad(self->journal, buffer_bytes(&self->pending), &err);
    }
    decoder_release(self->decoder);
    unpacker_free(self->unpacker);
    buffer_free(&self->pending);
    free(self);
}

struct digester *bin_digester_new(struct decoder *decoder, const struct link_layout *layout, struct journal *journal,
                                  struct error *err)
{
    struct unpacker *unpacker = NULL;
    if (layout->packing.compression && !(unpacker = unpacker_new(&layout->packing, err)))
        return NULL;
    journal_set_schema(journal, decoder->schema, &decoder->options);
    struct bin_digester *self = NEW(struct bin_digester);
    *self = (struct bin_digester){
        { inbox, end_input, digest, free_digester }, journal, decoder_retain(decoder), unpacker
    };
    return &self->base;
}
