#include "gateway/engine/feed.h"

#include <sys/param.h>

#include "gateway/core/loop.h"

/* A larger wave is read twice instead: once to find its end, and once to deliver it. */
static const size_t max_held_memory = 12 * MIB;

struct held_batch {
    struct held_batch *next;
    struct batch batch;
};

void feed_init(struct feed *feed, struct source *source, struct router *router, struct aborts *aborts)
{
    *feed = (struct feed){ source, router, aborts };
}

static void make_spare(struct feed *feed, struct held_batch *held)
{
    if (batch_memory(&held->batch) > 2 * MIB)
        batch_free(&held->batch);
    batch_reset(&held->batch);
    held->next = feed->spare;
    feed->spare = held;
}

static void drop_head(struct feed *feed)
{
    struct held_batch *head = feed->head;
    feed->head = head->next;
    feed->taken = 0;
    feed->memory -= batch_memory(&head->batch);
    make_spare(feed, head);
}

static void drop_taken(struct feed *feed)
{
    if (feed->head && feed->taken == feed->head->batch.count)
        drop_head(feed);
}

void feed_shrink(struct feed *feed)
{
    drop_taken(feed);
    for (struct held_batch *held = feed->spare, *next; held; held = next) {
        next = held->next;
        batch_free(&held->batch);
        free(held);
    }
    feed->spare = NULL;
}

void feed_free(struct feed *feed)
{
    while (feed->head)
        drop_head(feed);
    feed_shrink(feed);
    feed_init(feed, feed->source, feed->router, feed->aborts);
}

static enum wave_mark mark_of(const struct feed *feed)
{
    return source_wave_mark(feed->source);
}

static int64_t deadline_from_now(const struct feed *feed)
{
    int64_t max_delay = feed->source->job->max_delay;
    bool applies = max_delay != FOREVER && feed->mode != FEED_REPLAYING && !feed->source->starts_afresh;
    return applies ? loop_now() + max_delay : FOREVER;
}

void feed_start(struct feed *feed, enum feed_mode mode, const struct checkpoint *from, const struct checkpoint *until)
{
    while (feed->head)
        drop_head(feed);
    struct held_batch *spare = feed->spare;
    feed_init(feed, feed->source, feed->router, feed->aborts);
    feed->spare = spare;
    feed->mode = mode;
    feed->rows_read = feed->rows_taken = from->rows;
    feed->wave_rows = mark_of(feed) == MARK_NO ? 0 : from->wave_rows;
    feed->wave_deadline = feed->wave_rows ? deadline_from_now(feed) : FOREVER;
    feed->wave_opened_at = feed->wave_rows ? loop_now() : 0;
    feed->found_wave_end = !feed->wave_rows;
    if (!feed->source->type->seek(feed->source, from->position, until ? until->position : NULL, &feed->err))
        feed->result = FEED_FAILED;
}

/* The rows held so far lie in complete waves. */
static void reach_boundary(struct feed *feed)
{
    feed->ready = feed->held;
    feed->wave_rows = 0;
    feed->wave_opened_at = 0;
    feed->wave_deadline = FOREVER;
    feed->found_wave_end = true;
    /* Scouting may have counted rows past the waves that are replayed, and they will be counted again. */
    if (feed->aborts->enabled && feed->mode != FEED_REPLAYING)
        aborts_end_wave(feed->aborts);
}

void feed_end_wave(struct feed *feed)
{
    feed->closes_wave |= feed->wave_rows > 0;
    reach_boundary(feed);
}

static bool ends_wave(const struct feed *feed, enum wave_mark mark, const struct row *row)
{
    if (row->kind == ROW_WINDOW)
        return mark == MARK_WINDOW_PUNCTUATIONS;
    if (row->kind == ROW_FINAL)
        return feed->wave_rows > 0;
    uint64_t count = (uint64_t)feed->source->job->record_count; /* it may have been lowered during a hold */
    return mark == MARK_RECORD_COUNT && row_counts(row) && count && feed->wave_rows >= count;
}

/* Holds the batch only up to the row that tripped an abort, and a punctuation that came in one record with it. */
static void stop_after(struct feed *feed, struct batch *batch, size_t index, enum wave_mark mark)
{
    struct row *row = &batch->rows[index];
    if (index + 1 < batch->count && memcmp(&row[1].origin, &row->origin, sizeof row->origin) == 0) {
        row++;
        feed->held++;
    }
    if (mark == MARK_NO || ends_wave(feed, mark, row))
        feed->wave_rows = 0;
    batch->count = (size_t)(row + 1 - batch->rows);
    feed->result = FEED_TRIPPED;
}

static void survey(struct feed *feed, struct batch *batch)
{
    enum wave_mark mark = mark_of(feed);
    bool checks_aborts = feed->aborts->enabled && feed->mode != FEED_REPLAYING;
    struct row_context context = { .clock = checks_aborts ? wall_clock() : 0 };
    for (size_t i = 0; i < batch->count; i++) {
        struct row *row = &batch->rows[i];
        feed->held++;
        feed->rows_read += row_counts(row);
        feed->wave_rows += row_counts(row) && mark != MARK_NO;
        row->ends_wave = ends_wave(feed, mark, row);

        context.row_number = feed->rows_read;
        if (checks_aborts && row_counts(row) && (feed->tripped = router_count(feed->router, batch, row, &context))) {
            feed->tripped_at = context.clock;
            stop_after(feed, batch, i, mark);
            return;
        }
        if (row->ends_wave || !feed->wave_rows)
            reach_boundary(feed);
    }
    if (feed->wave_rows && !feed->wave_opened_at) {
        feed->wave_opened_at = loop_now();
        feed->wave_deadline = deadline_from_now(feed);
    }
    if (feed->mode == FEED_REPLAYING)
        feed->ready = feed->held;
}

static void hold(struct feed *feed, struct held_batch *held)
{
    survey(feed, &held->batch);
    feed->memory += batch_memory(&held->batch);
    held->next = NULL;
    *(feed->head ? &feed->tail->next : &feed->head) = held;
    feed->tail = held;
}

static enum read_result read_batch(struct feed *feed)
{
    struct held_batch *held = feed->spare ? feed->spare : NEW(struct held_batch);
    feed->spare = held->next;
    enum read_result result = feed->source->type->read(feed->source, &held->batch, &feed->err);
    if (result == READ_ROWS && !router_plan(feed->router, held->batch.schema, &feed->err))
        result = READ_FAILED;
    if (result == READ_ROWS)
        hold(feed, held);
    else
        make_spare(feed, held);
    return result;
}

enum feed_result feed_read(struct feed *feed)
{
    if (feed->result >= FEED_END)
        return feed->result;
    drop_taken(feed);
    if (feed->memory > max_held_memory && feed->head != feed->tail)
        return feed->result = FEED_OVERSIZE;

    enum read_result result = read_batch(feed);
    if (result == READ_FAILED)
        return feed->result = FEED_FAILED;
    if (result == READ_END) {
        feed->result = FEED_END;
        if (feed->mode != FEED_REPLAYING)
            feed_end_wave(feed);
        return FEED_MORE;
    }
    if (feed->result != FEED_TRIPPED && !feed->ready && loop_now() >= feed->wave_deadline) {
        feed_end_wave(feed);
        return FEED_MORE;
    }
    return result == READ_ROWS ? FEED_MORE : result == READ_WAIT ? FEED_WAIT : FEED_FULL;
}

bool feed_take(struct feed *feed, struct slice *slice)
{
    if (!feed->ready && !feed->closes_wave)
        return false;
    drop_taken(feed);
    *slice = (struct slice){ .rows_before = feed->rows_taken };
    if (feed->ready && feed->head) {
        const struct batch *batch = slice->batch = &feed->head->batch;
        slice->first = feed->taken;
        slice->count = MIN(feed->ready, batch->count - feed->taken);
        feed->source->type->advance(feed->source, batch, slice->first, slice->count);
        for (size_t i = slice->first; i < slice->first + slice->count; i++)
            feed->rows_taken += row_counts(&batch->rows[i]);
        feed->taken += slice->count;
        feed->held -= slice->count;
        feed->ready -= slice->count;
        feed->at_final = batch->rows[feed->taken - 1].kind == ROW_FINAL;
    }
    slice->closes_wave = feed->closes_wave && !feed->ready;
    feed->closes_wave &= !slice->closes_wave;
    return true;
}

void feed_pass_over(struct feed *feed)
{
    struct slice unused;
    feed->ready = feed->held;
    while (feed_take(feed, &unused))
        continue;
    feed->mode = FEED_SCOUTING;
    feed->found_wave_end = false;
    if (feed->result == FEED_OVERSIZE)
        feed->result = FEED_MORE;
}
