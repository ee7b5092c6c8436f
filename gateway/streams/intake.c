#include "gateway/streams/intake.h"

#include "gateway/core/loop.h"
#include "gateway/streams/digester.h"

enum { BYTES_PER_MILLISECOND_OF_PATIENCE = 64 * KIB, MAX_DIGESTS_OF_A_DRAIN = 512 };

struct intake {
    struct connection *connection;
    struct digester *digester;
    bool has_backlog;     /* bytes that were received have more to give, so no others are */
    enum transfer ending; /* TRANSFER_MOVED until the connection ends */
    struct error cause;
};

struct intake *intake_new(struct connection *connection, const struct link_layout *layout, size_t max_tuple_size,
                          struct journal *journal, struct error *err)
{
    struct format_options options = layout->options;
    options.max_tuple_size = max_tuple_size;
    struct decoder *decoder = decoder_new(layout->format, layout->schema, &options, err);
    if (!decoder)
        return NULL;
    struct digester *digester =
        (layout->kind == LINK_FORMAT_BIN ? bin_digester_new : text_digester_new)(decoder, layout, journal, err);
    decoder_release(decoder);
    if (!digester)
        return NULL;
    struct intake *intake = NEW(struct intake);
    *intake = (struct intake){ connection, digester };
    return intake;
}

void intake_free(struct intake *intake)
{
    if (intake)
        intake->digester->free(intake->digester);
    free(intake);
}

static enum intake_status digest(struct intake *intake, bool insists, struct error *err)
{
    struct digester *digester = intake->digester;
    bool has_ended = intake->ending != TRANSFER_MOVED;
    enum digest_result result = digester->digest(digester, insists || has_ended, err);
    intake->has_backlog = result == DIGEST_MORE;
    if (result == DIGEST_FAILED && has_ended) {
        error_wrap(err, "%s", intake->cause.text);
        return INTAKE_CUT;
    }
    if (result == DIGEST_FAILED)
        return INTAKE_CORRUPT;
    if (intake->has_backlog || !has_ended)
        return INTAKE_OPEN;
    *err = intake->cause;
    if (intake->ending != TRANSFER_CLOSED || digester->is_in_mid_record)
        return INTAKE_CUT;
    return digester->after_final ? INTAKE_FINAL : INTAKE_CLOSED;
}

enum intake_status intake_catch_up(struct intake *intake, struct error *err)
{
    return digest(intake, !intake->has_backlog, err);
}

int64_t intake_patience(const struct intake *intake)
{
    size_t put_off = intake->digester->put_off;
    return intake->has_backlog ? 0 : put_off ? 1 + (int64_t)(put_off / BYTES_PER_MILLISECOND_OF_PATIENCE) : FOREVER;
}

enum intake_status intake_receive(struct intake *intake, struct error *err)
{
    struct digester *digester = intake->digester;
    if (intake->has_backlog)
        return digest(intake, false, err);
    enum transfer transfer =
        connection_receive(intake->connection, digester->inbox(digester), DIGEST_SIZE, &intake->cause);
    if (transfer == TRANSFER_CLOSED || transfer == TRANSFER_FAILED) {
        intake->ending = transfer;
        digester->end_input(digester, transfer == TRANSFER_CLOSED);
    }
    return digest(intake, false, err);
}

enum intake_status intake_drain(struct intake *intake, struct error *err)
{
    /* A busy peer must not keep this going. One read more than the bytes need shows whether it has closed. */
    size_t reads = (connection_unread(intake->connection) + DIGEST_SIZE - 1) / DIGEST_SIZE + 1;
    enum intake_status status = INTAKE_OPEN;
    for (int left = MAX_DIGESTS_OF_A_DRAIN; left && (reads || intake->has_backlog) && status == INTAKE_OPEN; left--) {
        reads -= !intake->has_backlog;
        status = intake_receive(intake, err);
    }
    return status == INTAKE_OPEN ? intake_catch_up(intake, err) : status;
}

uint64_t intake_record_count(const struct intake *intake)
{
    return intake->digester->records;
}
