#include "gateway/input/trail.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <unistd.h>
#include <xxhash.h>

#include "gateway/core/files.h"

struct trail_entry {
    uint64_t id;
    struct place place;
};

struct trail {
    const char *path;
    void *entries; /* a search tree, by id */
    struct arena arena;
    off_t size; /* of the whole lines in the file */
    struct buffer unwritten;
    off_t durable_size; /* 0 at first, as the process that wrote it may have been killed */
};

static int by_id(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static uint64_t id_of(struct bytes line)
{
    return XXH64(line.data, line.size, 0) >> 1 | 1;
}

const struct place *trail_find(const struct trail *trail, uint64_t id)
{
    struct trail_entry **found = (struct trail_entry **)tfind(&id, &trail->entries, by_id);
    return found ? &(*found)->place : NULL;
}

static void remember(struct trail *trail, uint64_t id, const struct place *place)
{
    struct trail_entry *entry = arena_alloc(&trail->arena, sizeof *entry);
    *entry = (struct trail_entry){ id, *place };
    entry->place.name = arena_copy(&trail->arena, bytes_of(place->name));
    if (!tsearch(entry, &trail->entries, by_id))
        abort(); /* out of memory */
}

/* A damaged line gets another id, and so is as good as missing. */
static void read_lines(struct trail *trail, struct bytes text)
{
    for (const char *end; (end = memchr(text.data, '\n', text.size));) {
        struct bytes line = { text.data, (size_t)(end - text.data) };
        json_t *json = json_loadb(line.data, line.size, 0, NULL);
        struct place place = place_from_json(json);
        remember(trail, id_of(line), &place);
        json_decref(json);
        trail->size += (off_t)line.size + 1;
        text = bytes_after(text, line.size + 1);
    }
}

struct trail *trail_load(const char *folder, struct error *err)
{
    struct trail *trail = NEW(struct trail);
    struct buffer text = { 0 };
    trail->path = arena_format(&trail->arena, "%s/files.v1", folder);
    bool ok = read_file(trail->path, &text, err) || errno == ENOENT;
    read_lines(trail, buffer_bytes(&text));
    buffer_free(&text);
    if (ok)
        return trail;
    trail_free(trail);
    return NULL;
}

static void leave_to_arena(void *entry)
{
}

void trail_free(struct trail *trail)
{
    if (!trail)
        return;
    tdestroy(trail->entries, leave_to_arena);
    arena_free(&trail->arena);
    buffer_free(&trail->unwritten);
    free(trail);
}

static bool write_lines(struct trail *trail, struct error *err)
{
    int fd = open(trail->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    bool ok = (fd >= 0 && write_at(fd, buffer_bytes(&trail->unwritten), trail->size)) ||
              error_errno(err, "cannot write %s", trail->path);
    if (fd >= 0)
        close(fd);
    if (ok) {
        trail->size += (off_t)trail->unwritten.size;
        trail->unwritten.size = 0;
    }
    return ok;
}

uint64_t trail_add(struct trail *trail, const struct place *place)
{
    struct buffer line = { 0 };
    json_t *json = place_to_json(place);
    json_append(json, &line);
    json_decref(json);
    uint64_t id = id_of(buffer_bytes(&line));
    if (!trail_find(trail, id)) {
        remember(trail, id, place);
        buffer_printf(&trail->unwritten, "%s\n", buffer_text(&line));
    }
    buffer_free(&line);
    return id;
}

bool trail_flush(struct trail *trail, struct trail_part *unsynced, struct error *err)
{
    if (trail->unwritten.size && !write_lines(trail, err))
        return false;
    if (trail->durable_size < trail->size)
        *unsynced = (struct trail_part){ xstrdup(trail->path), trail->durable_size, trail->size };
    return true;
}

void trail_note_synced(struct trail *trail, const struct trail_part *part)
{
    trail->durable_size = part->to;
}
