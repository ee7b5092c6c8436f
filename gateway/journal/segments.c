#include "gateway/journal/segments.h"

#include <dirent.h>
#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#include "gateway/core/files.h"

enum { FORMAT_VERSION = 1 };

char *segments_folder(const char *job_state_dir)
{
    return xformat("%s/journal", job_state_dir);
}

char *segment_path(const struct segments *segments, uint64_t first_sequence)
{
    return xformat("%s/%016" PRIx64 "-%020" PRIu64 ".v%d", segments->folder, segments->id, first_sequence,
                   FORMAT_VERSION);
}

void segments_add(struct segments *segments)
{
    segments->items = xrealloc(segments->items, segments->count + 1, sizeof *segments->items);
    segments->items[segments->count++] = (struct segment){ .start = segments->end };
}

const struct segment *segments_find(const struct segments *segments, uint64_t sequence)
{
    for (size_t i = segments->count; i-- > 0;)
        if (segments->items[i].start.sequence <= sequence)
            return &segments->items[i];
    return NULL;
}

static bool visit_name(const char *folder, const char *text, segment_name_fn *visit, void *context, struct error *err)
{
    char id[17];
    char sequence[21];
    char version[10];
    int used = 0;
    if (sscanf(text, "%16[0-9a-f]-%20[0-9].v%9[0-9]%n", id, sequence, version, &used) != 3 ||
        (text[used] && strcmp(text + used, DAMAGED_SUFFIX) != 0))
        return true;
    if (strtol(version, NULL, 10) != FORMAT_VERSION)
        return error_set(err, "%s/%s was written by a later wavegate", folder, text);
    struct segment_name name = { strtoull(id, NULL, 16), strtoull(sequence, NULL, 10), text[used] != '\0' };
    return visit(context, text, name, err);
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

bool segments_list(const char *folder, segment_name_fn *visit, void *context, struct error *err)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, by_name);
    if (count < 0)
        return error_errno(err, "cannot list %s", folder);
    bool ok = true;
    for (int i = 0; i < count; i++) {
        ok = ok && visit_name(folder, entries[i]->d_name, visit, context, err);
        free(entries[i]);
    }
    free((void *)entries);
    return ok;
}

static bool add_named(void *context, const char *text, struct segment_name name, struct error *err)
{
    struct segments *segments = context;
    if (name.is_set_aside)
        return true;
    if (segments->count && name.journal_id != segments->id)
        return error_set(err, "%s holds the files of two journals: move those of one away", segments->folder);
    segments->id = name.journal_id;
    segments->end.sequence = name.first_sequence;
    segments_add(segments);
    return true;
}

static void note_last_record(struct journal_tail *tail, const struct frame *frame)
{
    struct stored_place stored = { 0 };
    tail->ended = frame->kind == FRAME_END;
    if (tail->ended && frame->payload.size == sizeof stored)
        memcpy(&stored, frame->payload.data, sizeof stored);
    tail->run_start = (struct journal_place){ le64toh(stored.sequence), le64toh(stored.rows) };
}

/* Sets the file's size and start, and moves the journal's end past its first frame or, with a `tail`, past all. */
static bool scan_frames(struct segments *segments, struct segment *segment, struct frame_cursor *cursor,
                        struct journal_tail *tail, struct error *err)
{
    struct arena arena = { 0 };
    struct bytes stretch;
    struct frame frame;
    bool ok;
    off_t sound_size = 0;
    while ((ok = frame_cursor_read(cursor, &arena, &stretch, &frame, err)) && stretch.size) {
        if (!sound_size)
            segment->start.rows = frame.rows_before;
        if (!tail)
            break;
        do {
            segments->end = frame_end(&frame);
            if (frame.records)
                note_last_record(tail, &frame);
            sound_size = cursor->offset += (off_t)frame_size(&frame);
            stretch = bytes_after(stretch, frame_size(&frame));
        } while (frame_parse(stretch, segments->id, &frame));
    }
    arena_free(&arena);
    if (tail)
        tail->torn_size = cursor->size - sound_size;
    segment->size = tail ? sound_size : cursor->size;
    return ok;
}

static bool scan_segment(struct segments *segments, struct segment *segment, struct journal_tail *tail,
                         struct error *err)
{
    char *path = segment_path(segments, segment->start.sequence);
    struct frame_cursor cursor = { .journal_id = segments->id, .fd = open(path, O_RDONLY | O_CLOEXEC) };
    bool ok = cursor.fd >= 0 || error_errno(err, "cannot open %s", path);
    if (ok) {
        cursor.size = lseek(cursor.fd, 0, SEEK_END);
        ok = scan_frames(segments, segment, &cursor, tail, err);
        close(cursor.fd);
    }
    free(path);
    return ok;
}

/* A crash can leave the newest file without a frame to say how many rows came before it. */
static bool count_rows_before_empty_file(struct segments *segments, struct error *err)
{
    struct segment *newest = &segments->items[segments->count - 1];
    if (newest->size || segments->count == 1)
        return true;
    struct journal_tail unused = { 0 };
    if (!scan_segment(segments, newest - 1, &unused, err))
        return false;
    segments->end = newest->start = (struct journal_place){ newest->start.sequence, segments->end.rows };
    return true;
}

static bool scan_all(struct segments *segments, struct journal_tail *tail, struct error *err)
{
    for (size_t i = 0; i < segments->count; i++)
        if (!scan_segment(segments, &segments->items[i], i + 1 == segments->count ? tail : NULL, err))
            return false;
    return !segments->count || count_rows_before_empty_file(segments, err);
}

/* The last process may have been killed before it synced, or after a sync had failed. */
static bool sync_past_mark(const struct segments *segments, const struct journal_mark *mark, struct error *err)
{
    bool ok = true;
    for (const struct segment *each = segments->items; ok && each < segments->items + segments->count; each++) {
        off_t durable_size = each->start.sequence == mark->file ? mark->size : 0;
        if (each->start.sequence < mark->file || durable_size >= each->size)
            continue;
        char *path = segment_path(segments, each->start.sequence);
        ok = sync_again(path, durable_size, each->size, err);
        free(path);
    }
    return ok;
}

/* Records that were synced are never trimmed. Their file stays whole, and the journal goes on in a new one. */
static void go_on_at_mark(struct segments *segments, const struct journal_mark *mark, struct journal_tail *tail)
{
    if (segments->count) {
        segments->items[segments->count - 1].size += tail->torn_size;
        *tail = (struct journal_tail){ .torn_size = tail->torn_size,
                                       .lost_records = mark->end.sequence - segments->end.sequence };
    }
    segments->end = mark->end;
    segments_add(segments);
}

bool segments_load(struct segments *segments, struct journal_tail *tail, struct error *err)
{
    if (!make_folders(segments->folder, 0700, err) || !sync_folder_of(segments->folder, err) ||
        !segments_list(segments->folder, add_named, segments, err))
        return false;
    struct journal_mark mark;
    bool has_mark = mark_read(segments->folder, &mark) && (!segments->count || mark.journal_id == segments->id);
    if (!has_mark && !segments->count)
        return getentropy(&segments->id, sizeof segments->id) == 0 || error_errno(err, "cannot choose a journal id");
    if (!has_mark)
        mark = (struct journal_mark){ segments->id };
    segments->id = mark.journal_id;
    if (!scan_all(segments, tail, err) || !sync_past_mark(segments, &mark, err))
        return false;
    if (!segments->count || segments->end.sequence < mark.end.sequence)
        go_on_at_mark(segments, &mark, tail);
    const struct segment *newest = &segments->items[segments->count - 1];
    mark_write(segments->folder,
               &(struct journal_mark){ segments->id, segments->end, newest->start.sequence, newest->size });
    return true;
}

void segments_free(struct segments *segments)
{
    free(segments->folder);
    free(segments->items);
    *segments = (struct segments){ 0 };
}
