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

static bool add_named(struct segments *segments, const char *name, struct error *err)
{
    char id_text[17];
    char sequence_text[21];
    char version_text[10];
    int used = 0;
    if (sscanf(name, "%16[0-9a-f]-%20[0-9].v%9[0-9]%n", id_text, sequence_text, version_text, &used) != 3 || name[used])
        return true;
    if (strtol(version_text, NULL, 10) != FORMAT_VERSION)
        return error_set(err, "%s/%s was written by a later wavegate", segments->folder, name);
    uint64_t id = strtoull(id_text, NULL, 16);
    if (segments->count && id != segments->id)
        return error_set(err, "%s holds the files of two journals: move those of one away", segments->folder);
    segments->id = id;
    segments->end.sequence = strtoull(sequence_text, NULL, 10);
    segments_add(segments);
    return true;
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool list_folder(struct segments *segments, struct error *err)
{
    struct dirent **entries;
    int count = scandir(segments->folder, &entries, NULL, by_name);
    if (count < 0)
        return error_errno(err, "cannot list %s", segments->folder);
    bool ok = true;
    for (int i = 0; i < count; i++) {
        ok = ok && add_named(segments, entries[i]->d_name, err);
        free(entries[i]);
    }
    free((void *)entries);
    return ok;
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
            segments->end = (struct journal_place){ frame.sequence + frame.records, frame.rows_before + frame.rows };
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
        /* A process that was killed may have left writes that never reached the disk. */
        ok = scan_frames(segments, segment, &cursor, tail, err) && sync_path(path, err);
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

bool segments_load(struct segments *segments, struct journal_tail *tail, struct error *err)
{
    if (!make_folders(segments->folder, 0700, err) || !list_folder(segments, err))
        return false;
    if (!segments->count)
        return getentropy(&segments->id, sizeof segments->id) == 0 || error_errno(err, "cannot choose a journal id");
    for (size_t i = 0; i < segments->count; i++)
        if (!scan_segment(segments, &segments->items[i], i + 1 == segments->count ? tail : NULL, err))
            return false;
    return count_rows_before_empty_file(segments, err) && sync_path(segments->folder, err);
}

void segments_free(struct segments *segments)
{
    free(segments->folder);
    free(segments->items);
    *segments = (struct segments){ 0 };
}
