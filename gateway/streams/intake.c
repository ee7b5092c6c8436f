#include "gateway/streams/intake.h"

#include <inttypes.h>

#include "codec/bin/scan.h"
#include "gateway/core/loop.h"

enum {
    CHUNK_SIZE = 4 * JOURNAL_APPEND_SIZE,
    CHEAP_TO_MEASURE = 16 * KIB,
    BYTES_PER_MILLISECOND_OF_PATIENCE = 64 * KIB,
    MAX_CORRUPT_BYTES_KEPT = 64 * KIB,
};

struct intake {
    struct connection *connection;
    struct journal *journal;
    struct decoder *decoder;

    struct buffer pending; /* starts at a record */
    size_t measured;       /* this much of it is known to be less than a record */
    size_t needed;         /* and that record to be at least this long */
    bool after_final;

    /* What the journal has of this connection. */
    uint64_t bytes;
    uint64_t records;
    uint64_t tuples;
};

struct intake *intake_new(struct connection *connection, const struct link_layout *layout, size_t max_tuple_size,
                          struct journal *journal, struct error *err)
{
    struct format_options options = layout->options;
    options.max_tuple_size = max_tuple_size;
    struct decoder *decoder = decoder_new(layout->format, layout->schema, &options, err);
    if (!decoder)
        return NULL;
    journal_set_schema(journal, layout->schema, &options);
    struct intake *intake = NEW(struct intake);
    *intake = (struct intake){ connection, journal, decoder };
    return intake;
}

void intake_free(struct intake *intake)
{
    if (!intake)
        return;
    if (intake->pending.size) {
        struct error err;
        error_set(&err, "the connection ended in mid-tuple, %zu bytes into tuple %" PRIu64, intake->pending.size,
                  intake->tuples + 1);
        journal_append_bad(intake->journal, buffer_bytes(&intake->pending), &err);
    }
    decoder_release(intake->decoder);
    buffer_free(&intake->pending);
    free(intake);
}

static enum intake_status set_corruption_aside(struct intake *intake, struct bytes rest, struct error *err)
{
    error_wrap(err,
               "corrupt data (do schema, punctuations and has_delay_field match the operator?) at byte %" PRIu64
               " of the connection, tuple %" PRIu64 "%s%s",
               intake->bytes, intake->tuples + 1, err->column[0] ? ", column " : "", err->column);
    if (rest.size > MAX_CORRUPT_BYTES_KEPT)
        rest.size = MAX_CORRUPT_BYTES_KEPT;
    journal_append_bad(intake->journal, rest, err);
    intake->pending.size = 0;
    return INTAKE_CORRUPT;
}

static void append_records(struct intake *intake, const char *start, const struct bin_extent *extent)
{
    journal_append(intake->journal, (struct bytes){ start, extent->size }, extent->records, extent->tuples);
    intake->bytes += extent->size;
    intake->records += extent->records;
    intake->tuples += extent->tuples;
    intake->after_final = extent->ends_with_final;
}

enum intake_status intake_catch_up(struct intake *intake, struct error *err)
{
    struct bytes rest = buffer_bytes(&intake->pending);
    struct bin_extent extent;
    do {
        bool is_sound = bin_scan(intake->decoder, rest, JOURNAL_APPEND_SIZE, &extent, err);
        if (extent.records)
            append_records(intake, rest.data, &extent);
        rest = bytes_after(rest, extent.size);
        if (!is_sound)
            return set_corruption_aside(intake, rest, err);
    } while (extent.size >= JOURNAL_APPEND_SIZE);

    buffer_drop_front(&intake->pending, intake->pending.size - rest.size);
    intake->measured = rest.size;
    intake->needed = extent.needed;
    return INTAKE_OPEN;
}

static bool may_hold_a_record(const struct intake *intake)
{
    return intake->pending.size > intake->measured && intake->pending.size >= intake->needed;
}

/* Measuring only after growth by a fixed share keeps the work linear in a record's size. */
static bool is_worth_measuring(const struct intake *intake)
{
    return may_hold_a_record(intake) &&
           (intake->measured <= CHEAP_TO_MEASURE || intake->pending.size >= intake->measured + intake->measured / 4);
}

int64_t intake_patience(const struct intake *intake)
{
    return may_hold_a_record(intake) ? 1 + (int64_t)(intake->measured / BYTES_PER_MILLISECOND_OF_PATIENCE) : FOREVER;
}

enum intake_status intake_receive(struct intake *intake, struct error *err)
{
    enum transfer transfer = connection_receive(intake->connection, &intake->pending, CHUNK_SIZE, err);
    if (transfer == TRANSFER_MOVED || transfer == TRANSFER_BLOCKED)
        return is_worth_measuring(intake) ? intake_catch_up(intake, err) : INTAKE_OPEN;

    struct error cause = *err;
    if (intake_catch_up(intake, err) == INTAKE_CORRUPT)
        return INTAKE_CORRUPT;
    *err = cause;
    return transfer == TRANSFER_CLOSED && intake->after_final && !intake->pending.size ? INTAKE_FINAL : INTAKE_CUT;
}

enum intake_status intake_drain(struct intake *intake, struct error *err)
{
    /* A busy peer must not keep this going. One read more than the bytes need shows whether it has closed. */
    size_t reads = (connection_unread(intake->connection) + CHUNK_SIZE - 1) / CHUNK_SIZE + 1;
    enum intake_status status = INTAKE_OPEN;
    for (; reads && status == INTAKE_OPEN; reads--)
        status = intake_receive(intake, err);
    return status == INTAKE_OPEN ? intake_catch_up(intake, err) : status;
}

uint64_t intake_record_count(const struct intake *intake)
{
    return intake->records;
}
