/* Every format but `bin` is decoded on arrival, and its rows are journalled as `bin`. */
#include "codec/stream/row_reader.h"
#include "gateway/journal/spool.h"
#include "gateway/streams/digester.h"

enum { ARENA_LIMIT = 128 * KIB };

static const char cut_short[] = "the connection ended in mid-tuple";

struct text_digester {
    struct digester base;
    struct row_reader *reader;
    struct spool *spool;
    struct arena arena;
    enum link_format kind;
    char eol_marker[3];
    bool has_ended;
    bool ended_in_good_order;
    bool was_cut;
};

static struct text_digester *text_of(struct digester *digester)
{
    return CONTAINER_OF(digester, struct text_digester, base);
}

static struct buffer *inbox(struct digester *digester)
{
    return row_reader_inbox(text_of(digester)->reader);
}

static void end_input(struct digester *digester, bool in_good_order)
{
    struct text_digester *self = text_of(digester);
    self->has_ended = true;
    self->ended_in_good_order = in_good_order;
    row_reader_end_input(self->reader);
}

static bool ends_with(struct bytes text, const char *end)
{
    return text.size >= strlen(end) && bytes_equal(bytes_after(text, text.size - strlen(end)), bytes_of(end));
}

/* A TCPSink ends every line. Without that end, a shortened value in csv or line would pass for a whole one, while txt
 * and json close their brace. */
static bool is_cut_short(const struct text_digester *self, const struct row *row)
{
    if (self->kind == LINK_FORMAT_BLOCK)
        return !self->ended_in_good_order;
    if (self->kind == LINK_FORMAT_LINE)
        return !ends_with(row->raw, *self->eol_marker ? self->eol_marker : "\n");
    if (ends_with(row->raw, "\n") || ends_with(row->raw, "\r"))
        return false;
    return self->kind == LINK_FORMAT_CSV || row->kind == ROW_BAD;
}

static void set_aside(struct text_digester *self, struct bytes raw, const char *reason)
{
    const struct fault fault = { .reason = reason, .raw_is_inexact = true };
    spool_add(self->spool, &(struct row){ ROW_BAD, .fault = &fault, .raw = raw });
}

static void take_row(struct text_digester *self, const struct row *row)
{
    if (row->kind == ROW_SKIPPED)
        return;
    self->base.after_final = row->kind == ROW_FINAL;
    if (UNLIKELY(self->has_ended) && row_counts(row) && is_cut_short(self, row)) {
        self->was_cut = true;
        set_aside(self, row->raw, cut_short);
        return;
    }
    self->base.records += row->kind != ROW_BAD;
    spool_add(self->spool, row);
}

static enum digest_result take_rows(struct text_digester *self, struct error *err)
{
    /* Short records can stand for very wide rows, so the memory that they take counts too. */
    for (size_t work = 0; work < DIGEST_SIZE;) {
        struct row row;
        enum stream_result result = row_reader_next(self->reader, &self->arena, &row, err);
        if (result != STREAM_MORE)
            return result == STREAM_FAILED ? DIGEST_FAILED : DIGEST_HUNGRY;
        take_row(self, &row);
        work += row.raw.size;
        if (self->arena.size > ARENA_LIMIT) {
            work += self->arena.size / 8;
            arena_reset(&self->arena);
        }
    }
    return DIGEST_MORE;
}

static enum digest_result digest(struct digester *digester, bool insists, struct error *err)
{
    struct text_digester *self = text_of(digester);
    if (insists)
        row_reader_insist(self->reader);
    enum digest_result result = take_rows(self, err);
    struct bytes unread = row_reader_unread(self->reader);
    digester->is_in_mid_record = self->was_cut || (unread.size && result != DIGEST_FAILED);
    digester->put_off = row_reader_is_putting_off(self->reader) ? unread.size : 0;
    if (result == DIGEST_FAILED) {
        self->was_cut = true;
        if (unread.size)
            set_aside(self, corrupt_sample(unread), err->text);
    }
    spool_flush(self->spool);
    return result;
}

static void free_digester(struct digester *digester)
{
    struct text_digester *self = text_of(digester);
    if (self->spool && !self->was_cut && row_reader_unread(self->reader).size)
        set_aside(self, row_reader_unread(self->reader), cut_short);
    row_reader_free(self->reader);
    spool_free(self->spool);
    arena_free(&self->arena);
    free(self);
}

struct digester *text_digester_new(struct decoder *decoder, const struct link_layout *layout, struct journal *journal,
                                   struct error *err)
{
    struct text_digester *self = NEW(struct text_digester);
    *self = (struct text_digester){ { inbox, end_input, digest, free_digester }, .kind = layout->kind };
    memcpy(self->eol_marker, layout->options.eol_marker, sizeof self->eol_marker);
    if ((self->reader = row_reader_new(decoder, &layout->packing, err)) &&
        (self->spool = spool_new(journal, decoder->schema, decoder, err)))
        return &self->base;
    free_digester(&self->base);
    return NULL;
}
