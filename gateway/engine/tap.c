#include "gateway/engine/tap.h"

#include "gateway/engine/engine.h"

/* The allowance keeps a tap's cost near a thousandth of a core. */
enum { ROWS_A_SECOND = 1000, BYTES_A_SECOND = 1 << 20 };

struct tap {
    LIST_ENTRY(tap) siblings;
    const struct tap_watcher *watcher;
    void *context;
    struct encoder *encoder;
    struct buffer text;
    int64_t second;
    size_t rows, bytes; /* in that second */
    uint64_t skipped;   /* since the last row shown */
};

struct tap *tap_attach(struct job *job, const struct tap_watcher *watcher, void *context)
{
    struct tap *tap = NEW(struct tap);
    *tap = (struct tap){ .watcher = watcher, .context = context };
    LIST_INSERT_HEAD(&job->taps, tap, siblings);
    return tap;
}

void tap_detach(struct tap *tap)
{
    LIST_REMOVE(tap, siblings);
    encoder_free(tap->encoder);
    buffer_free(&tap->text);
    free(tap);
}

static bool show(struct tap *tap, struct router *router, const struct row *row)
{
    if (row->kind != ROW_DATA || tap->rows >= ROWS_A_SECOND || tap->bytes + row->raw.size > BYTES_A_SECOND ||
        !tap->watcher->has_room(tap->context))
        return false;
    struct error ignored;
    struct schema *schema = router->batch->schema;
    if (!tap->encoder || tap->encoder->schema != schema) {
        encoder_free(tap->encoder);
        tap->encoder = encoder_new(&format_json, schema, &(struct format_options){ .message = true }, &ignored);
    }
    const struct value *values = router_whole_row(router, row);
    tap->text.size = 0;
    bool encoded = tap->encoder && values && encode_row(tap->encoder, values, &tap->text, &ignored);
    tap->rows++;
    tap->bytes += tap->text.size;
    if (encoded)
        tap->watcher->show(tap->context, buffer_bytes(&tap->text), tap->skipped);
    return encoded;
}

void taps_offer(struct tap_list *taps, struct router *router, size_t first, size_t count)
{
    const struct row *rows = router->batch->rows + first;
    for (struct tap *tap = LIST_FIRST(taps); tap; tap = LIST_NEXT(tap, siblings)) {
        if (tap->second != loop_now() / SECOND) {
            tap->second = loop_now() / SECOND;
            tap->rows = tap->bytes = 0;
        }
        for (const struct row *row = rows; row < rows + count; row++)
            tap->skipped = show(tap, router, row) ? 0 : tap->skipped + row_counts(row);
    }
}

void taps_end(struct tap_list *taps)
{
    for (struct tap *tap = LIST_FIRST(taps), *next; tap; tap = next) {
        next = LIST_NEXT(tap, siblings);
        tap->watcher->ended(tap->context);
    }
}
