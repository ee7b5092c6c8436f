#include "gateway/input/files.h"

#include "gateway/core/blocking.h"
#include "gateway/core/files.h"

struct file_task {
    struct file_source *source; /* NULL if that no longer waits for it */
    char *folder;
    struct matches *matches;
    struct trail *trail;
    struct trail_part unsynced;
    bool ok;
    struct error err;
};

static struct file_source *files_of(struct source *source)
{
    return CONTAINER_OF(source, struct file_source, base);
}

static struct file_task *new_task(struct file_source *self)
{
    if (self->task)
        self->task->source = NULL;
    self->task = NEW(struct file_task);
    *self->task = (struct file_task){ self, xstrdup(self->base.job->state_dir) };
    return self->task;
}

static void free_task(struct file_task *task)
{
    if (task->source && task->source->task == task)
        task->source->task = NULL;
    matches_free(task->matches);
    trail_free(task->trail);
    free(task->unsynced.path);
    free(task->folder);
    free(task);
}

static void announce(struct file_source *self)
{
    char *identity = xformat("file:%s", self->matches->pattern);
    source_opened(&self->base, identity);
    free(identity);
}

static bool skips_all(struct file_source *self)
{
    return source_is_reset_to(&self->base, EDGE_LATEST);
}

static void sync_trail(void *context)
{
    struct file_task *task = context;
    task->ok = sync_again(task->unsynced.path, task->unsynced.from, task->unsynced.to, &task->err);
}

static void after_sync(struct file_source *self, const struct error *failure)
{
    source_synced(&self->base, failure);
    if (!failure && skips_all(self))
        announce(self);
}

static void on_trail_synced(void *context)
{
    struct file_task *task = context;
    if (task->source && task->ok)
        trail_note_synced(task->source->trail, &task->unsynced);
    if (task->source)
        after_sync(task->source, task->ok ? NULL : &task->err);
    free_task(task);
}

void files_sync(struct source *source)
{
    struct file_source *self = files_of(source);
    struct error err;
    struct trail_part unsynced = { 0 };
    bool ok = trail_flush(self->trail, &unsynced, &err);
    if (!unsynced.path) {
        after_sync(self, ok ? NULL : &err);
        return;
    }
    new_task(self)->unsynced = unsynced;
    blocking_call(sync_trail, on_trail_synced, self->task);
}

/* Only reading finds the latest position, as that holds a checksum and the place of the last record. */
static void skip_all(struct file_source *self)
{
    struct batch batch = { 0 };
    struct error err;
    enum read_result result;
    for (; (result = files_read(&self->base, &batch, &err)) == READ_ROWS; batch_reset(&batch))
        files_advance(&self->base, &batch, 0, batch.count);
    batch_free(&batch);
    if (result == READ_END)
        files_sync(&self->base);
}

static void on_fetched(void *context)
{
    struct file_source *self = context;
    if (skips_all(self))
        skip_all(self);
    else
        source_readable(&self->base);
}

static void list(void *context)
{
    struct file_task *task = context;
    task->ok = matches_list(task->matches, &task->err) && (task->trail = trail_load(task->folder, &task->err));
}

static void adopt_listing(struct file_source *self, struct file_task *task)
{
    self->matches = task->matches;
    self->trail = task->trail;
    task->matches = NULL;
    task->trail = NULL;
    self->fetcher = fetcher_new(task->folder, on_fetched, self);
    if (!skips_all(self))
        announce(self);
    else if (files_seek(&self->base, NULL, NULL, &task->err))
        skip_all(self);
}

static void on_listed(void *context)
{
    struct file_task *task = context;
    if (task->source && task->ok)
        adopt_listing(task->source, task);
    else if (task->source)
        source_failed(&task->source->base, &task->err);
    free_task(task);
}

void files_close(struct source *source)
{
    struct file_source *self = files_of(source);
    if (self->task)
        self->task->source = NULL;
    leg_reader_clear(&self->reader);
    route_free(&self->route);
    fetcher_free(self->fetcher);
    trail_free(self->trail);
    matches_free(self->matches);
    json_decref(self->sought);
    *self = (struct file_source){ self->base };
}

void files_open(struct source *source, const json_t *recorded)
{
    files_close(source);
    struct file_task *task = new_task(files_of(source));
    task->matches = matches_new(source->job);
    blocking_call(list, on_listed, task);
}

json_t *files_edge(struct source *source, enum source_edge edge)
{
    return edge == EDGE_LATEST ? files_position(source) : place_to_json(&(struct place){ 0 });
}

bool files_seek(struct source *source, const json_t *from, const json_t *until, struct error *err)
{
    struct file_source *self = files_of(source);
    leg_reader_clear(&self->reader);
    json_t *earlier = self->sought;
    self->sought = json_incref((json_t *)from);
    json_decref(earlier);
    self->cursor = place_from_json(from);
    self->next_leg = 0;
    self->has_failed = false;
    struct place end = place_from_json(until);
    bool ok = route_plan(&self->route, self->matches, self->trail, &self->cursor, until ? &end : NULL, err);
    self->size_behind = self->route.size_behind;
    return ok;
}

/* The end of a file is an empty row, so that the cursor passes it even if the file has no others. */
static void end_leg(struct file_source *self, struct batch *batch)
{
    const struct leg *leg = self->reader.leg;
    if (leg->until == UINT64_MAX) {
        struct origin end = { leg->match->id, row_reader_offset(self->reader.rows) };
        *batch_next_row(batch) = (struct row){ ROW_SKIPPED, .raw = { "" }, .origin = end };
        batch->count++;
    }
    self->size_behind += leg->only_checks ? 0 : leg->match->size;
    leg_reader_clear(&self->reader);
}

static enum stream_result read_leg(struct file_source *self, struct batch *batch)
{
    struct leg_reader *reader = &self->reader;
    if (!reader->leg)
        leg_reader_start(reader, &self->route.legs[self->next_leg++], self->fetcher, self->base.job);
    if (!skips_all(self))
        source_use_decoder(&self->base, batch, reader->decoder);
    enum stream_result result = leg_reader_fill(reader, batch, &self->failure);
    batch->note = reader->leg;
    self->has_failed = result == STREAM_FAILED && !skips_all(self);
    if (self->has_failed)
        error_wrap(&self->failure, "%s", reader->leg->match->path);
    else if (result == STREAM_END || result == STREAM_FAILED)
        end_leg(self, batch);
    return result;
}

enum read_result files_read(struct source *source, struct batch *batch, struct error *err)
{
    struct file_source *self = files_of(source);
    while (!batch->count) {
        if (self->has_failed) {
            *err = self->failure;
            return READ_FAILED;
        }
        if (!self->reader.leg && self->next_leg == self->route.count)
            return READ_END;
        if (read_leg(self, batch) == STREAM_HUNGRY && !batch->count)
            return READ_WAIT;
    }
    return READ_ROWS;
}

void files_advance(struct source *source, const struct batch *batch, size_t first, size_t count)
{
    struct file_source *self = files_of(source);
    const struct leg *leg = batch->note;
    struct place *cursor = &self->cursor;
    struct match *match = leg->match;
    if (cursor->file != match->id) {
        uint64_t after = cursor->file ? trail_add(self->trail, cursor) : 0;
        *cursor = leg->from;
        cursor->after = after;
    }
    cursor->stamp = match->stamp;
    self->passed = self->located = (struct counted_rows){ batch->rows + first, *cursor };
    place_pass(cursor, batch->rows + first, count);
    const struct row *last = &batch->rows[first + count - 1];
    cursor->is_at_end = last->kind == ROW_SKIPPED && !last->raw.size;
    if (cursor->offset > match->trusted)
        match->trusted = cursor->offset;
}

json_t *files_position(struct source *source)
{
    return place_to_json(&files_of(source)->cursor);
}

json_t *files_locate(struct source *source, const struct row *row)
{
    struct file_source *self = files_of(source);
    struct counted_rows *located = &self->located;
    if (row < located->next)
        *located = self->passed;
    place_pass(&located->place, located->next, (size_t)(row - located->next));
    located->next = row;
    const struct input_options *options = source->options;
    json_t *line = options->format->is_text ? json_integer((json_int_t)located->place.line_ends + 1) : NULL;
    return allocated(json_pack("{s:o, s:o*, s:I}", "file", json_of_text(located->place.name), "line", line, "offset",
                               (json_int_t)row->origin.offset));
}

void files_release(struct source *source, const json_t *position)
{
    struct file_source *self = files_of(source);
    struct place place = place_from_json(position);
    const struct match *match = matches_find(self->matches, place.file);
    if (match)
        fetcher_release(self->fetcher, match->path, place.record.offset);
}

double files_progress(struct source *source)
{
    struct file_source *self = files_of(source);
    if (!self->matches || !self->matches->size)
        return -1;
    double in_file = self->reader.leg ? self->reader.share * (double)self->reader.leg->match->size : 0;
    return ((double)self->size_behind + in_file) / (double)self->matches->size;
}
