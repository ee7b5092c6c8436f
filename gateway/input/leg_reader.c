#include "gateway/input/leg_reader.h"

#include <inttypes.h>
#include <sys/param.h>
#include <xxhash.h>

static void jump_to_start(struct leg_reader *reader)
{
    const struct last_record *record = &reader->leg->from.record;
    row_reader_jump_to(reader->rows, record->offset, record->line_ends + 1);
    fetcher_start(reader->fetcher, reader->leg->match->path, &reader->packing, record->offset, 0);
    reader->has_jumped = true;
}

void leg_reader_start(struct leg_reader *reader, const struct leg *leg, struct fetcher *fetcher,
                      const struct job_config *job)
{
    struct error unreachable;
    *reader = (struct leg_reader){ leg, fetcher, input_packing(job->source.options, leg->match->path),
                                   input_new_decoder(job), .has_jumped = !leg->from.record.offset };
    reader->rows = allocated(row_reader_new(reader->decoder, &(struct packing){ 0 }, &unreachable));
    if (leg->only_checks || reader->has_jumped || reader->decoder->awaits_header)
        fetcher_start(fetcher, leg->match->path, &reader->packing, 0, leg->only_checks ? leg->from.record.offset : 0);
    else
        jump_to_start(reader);
}

void leg_reader_clear(struct leg_reader *reader)
{
    row_reader_free(reader->rows);
    decoder_release(reader->decoder);
    *reader = (struct leg_reader){ 0 };
}

static enum stream_result check_bytes(struct leg_reader *reader, struct error *err)
{
    const struct leg *leg = reader->leg;
    const struct chunk *chunk;
    enum stream_result result = STREAM_MORE;
    while (reader->checked < leg->until && (result = fetcher_take(reader->fetcher, &chunk, err)) == STREAM_MORE) {
        struct bytes part = buffer_bytes(&chunk->bytes);
        part.size = (size_t)MIN(part.size, leg->until - reader->checked);
        reader->checksum = checksum_continue(reader->checksum, part);
        reader->checked += part.size;
    }
    if (result == STREAM_HUNGRY || result == STREAM_FAILED)
        return result;
    if (reader->checked == leg->until && reader->checksum == leg->from.checksum) {
        leg->match->trusted = leg->until;
        return STREAM_END;
    }
    error_set(err,
              "the part that was already read, its first %" PRIu64 " bytes, has changed; restore it, or " RESET_ADVICE,
              leg->until);
    return STREAM_FAILED;
}

static enum stream_result take_chunk(struct leg_reader *reader, struct error *err)
{
    const struct chunk *chunk;
    enum stream_result result = fetcher_take(reader->fetcher, &chunk, err);
    if (result == STREAM_END) {
        row_reader_end_input(reader->rows);
        return STREAM_MORE;
    }
    if (result == STREAM_MORE) {
        buffer_append(row_reader_inbox(reader->rows), chunk->bytes.data, chunk->bytes.size);
        reader->may_have_flaws |= chunk->may_have_flaws;
        reader->share = chunk->share;
    }
    return result;
}

static enum stream_result pass_header(struct leg_reader *reader, struct arena *arena, struct error *err)
{
    enum stream_result result = STREAM_MORE;
    struct row header;
    while (result == STREAM_MORE && reader->decoder->awaits_header)
        if ((result = row_reader_next(reader->rows, arena, &header, err)) == STREAM_HUNGRY)
            result = take_chunk(reader, err);
    if (result == STREAM_MORE)
        jump_to_start(reader);
    return result;
}

static uint64_t end_of(const struct row *row)
{
    return row->origin.offset + row->raw.size;
}

/* Whether the row has more than its line end after `offset`, which lies inside it. */
static bool goes_on_after(const struct leg_reader *reader, const struct row *row, uint64_t offset)
{
    struct bytes rest = bytes_after(row->raw, (size_t)(offset - row->origin.offset));
    const char *marker = reader->decoder->options.eol_marker;
    while (reader->decoder->format->is_text && rest.size && rest.data[0] &&
           strchr(*marker ? marker : "\r\n", rest.data[0]))
        rest = bytes_after(rest, 1);
    return rest.size > 0;
}

static void refuse(struct row *row, struct arena *arena, bool is_inexact, const char *reason)
{
    struct fault *fault = arena_alloc(arena, sizeof *fault);
    *fault = (struct fault){ .reason = reason, .raw_is_inexact = is_inexact };
    row->kind = ROW_BAD;
    row->fault = fault;
}

/* The row began before the leg does. It gets a lane of its own, since its first part may be among the rejects. */
static void settle_continued_row(const struct leg_reader *reader, struct row *row, struct arena *arena)
{
    const struct place *from = &reader->leg->from;
    if (!row_counts(row) || !from->record.fate || from->record.offset != row->origin.offset)
        return;
    row->origin.lane ^= from->offset;
    if (!goes_on_after(reader, row, from->offset))
        row->kind = ROW_SKIPPED;
    else if (from->record.fate == RECORD_DELIVERED)
        refuse(row, arena, false,
               "the file ended inside this row when it was first read, and the part before was delivered as a row");
}

/* Rejects are recalled by origin, and the file may since have been replaced by one with another row at that offset. */
static uint64_t lane_of(const struct leg *leg, const struct row *row)
{
    bool has_uncertain_end = row->kind == ROW_BAD && row->fault->raw_is_inexact;
    return leg->match->id ^ (has_uncertain_end ? 0 : XXH3_64bits(row->raw.data, row->raw.size));
}

static void settle_row(const struct leg_reader *reader, struct row *row, struct arena *arena)
{
    const struct leg *leg = reader->leg;
    row->origin.lane = lane_of(leg, row);
    if (UNLIKELY(row->kind == ROW_FINAL)) /* more may follow, in this file or the next */
        row->kind = ROW_SKIPPED;
    if (UNLIKELY(row->origin.offset < leg->from.offset))
        settle_continued_row(reader, row, arena);
    if (UNLIKELY(end_of(row) > leg->until) && row_counts(row) && goes_on_after(reader, row, leg->until))
        refuse(row, arena, false, "the file ended inside this row when it was first read");
    if (UNLIKELY(reader->may_have_flaws) && row_counts(row) &&
        memmem(row->raw.data, row->raw.size, FLAW_MARK, strlen(FLAW_MARK)))
        refuse(row, arena, true, "found bytes that are no character in the file's encoding; see the option encoding");
}

/* Keeps the rows that lie in the leg. */
static void settle_rows(const struct leg_reader *reader, struct batch *batch)
{
    size_t first = 0;
    while (first < batch->count && end_of(&batch->rows[first]) <= reader->leg->from.offset)
        first++;
    while (batch->count > first && batch->rows[batch->count - 1].origin.offset >= reader->leg->until)
        batch->count--;
    batch->count -= first;
    if (first)
        memmove(batch->rows, batch->rows + first, batch->count * sizeof *batch->rows);
    for (size_t i = 0; i < batch->count; i++)
        settle_row(reader, &batch->rows[i], &batch->arena);
}

static enum stream_result fill_once(struct leg_reader *reader, struct batch *batch, struct error *err)
{
    enum stream_result result;
    arena_reset(&batch->arena);
    while ((result = row_reader_fill(reader->rows, batch, err)) == STREAM_HUNGRY &&
           (result = take_chunk(reader, err)) == STREAM_MORE)
        continue;
    settle_rows(reader, batch);
    if (row_reader_offset(reader->rows) >= reader->leg->until)
        return STREAM_END;
    if (result != STREAM_END || reader->leg->until == UINT64_MAX)
        return result;
    error_set(err, "it became shorter while it was read");
    return STREAM_FAILED;
}

enum stream_result leg_reader_fill(struct leg_reader *reader, struct batch *batch, struct error *err)
{
    if (reader->leg->only_checks)
        return check_bytes(reader, err);
    enum stream_result result = reader->has_jumped ? STREAM_MORE : pass_header(reader, &batch->arena, err);
    while (result == STREAM_MORE && !batch->count)
        result = fill_once(reader, batch, err);
    return result;
}
