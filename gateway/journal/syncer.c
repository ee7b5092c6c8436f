#include "gateway/journal/syncer.h"

#include <unistd.h>

#include "gateway/core/blocking.h"
#include "gateway/core/files.h"

struct open_file {
    int fd;
    off_t durable_size, size;
};

/* What one sync covers. */
struct backlog {
    struct open_file *files; /* oldest first */
    size_t count;
    struct journal_mark mark;
};

struct syncer {
    syncer_done_fn *done; /* NULL once it is freed */
    void *context;
    struct backlog backlog;
    bool is_needed, is_running, is_failing;
    uint64_t durable_end;

    /* The other thread's, while it runs. */
    struct {
        char *folder;
        struct backlog backlog;
        bool rewrites, ok;
        uint64_t named_file; /* the newest whose name is durable */
        struct error err;
    } task;
};

static bool sync_files(const struct backlog *backlog, bool rewrites, struct error *err)
{
    for (const struct open_file *file = backlog->files; file < backlog->files + backlog->count; file++)
        if ((rewrites && !write_again(file->fd, file->durable_size, file->size)) || fdatasync(file->fd) != 0)
            return error_errno(err, "cannot sync the journal");
    return true;
}

static void run(void *context)
{
    struct syncer *syncer = context;
    const struct backlog *backlog = &syncer->task.backlog;
    const char *folder = syncer->task.folder;
    syncer->task.ok = sync_files(backlog, syncer->task.rewrites, &syncer->task.err) &&
                      (syncer->task.named_file == backlog->mark.file || sync_path(folder, &syncer->task.err));
    if (!syncer->task.ok)
        return;
    syncer->task.named_file = backlog->mark.file;
    mark_write(folder, &backlog->mark);
    for (size_t i = 0; i + 1 < backlog->count; i++)
        close(backlog->files[i].fd);
}

static void drop_what_is_synced(struct backlog *backlog, const struct backlog *synced)
{
    size_t closed = synced->count - 1;
    backlog->count -= closed;
    memmove(backlog->files, backlog->files + closed, backlog->count * sizeof *backlog->files);
    backlog->files[0].durable_size = synced->files[closed].size;
}

static void free_if_idle(struct syncer *syncer)
{
    if (syncer->is_running)
        return;
    for (size_t i = 0; i < syncer->backlog.count; i++)
        close(syncer->backlog.files[i].fd);
    free(syncer->backlog.files);
    free(syncer->task.backlog.files);
    free(syncer->task.folder);
    free(syncer);
}

static void on_run(void *context)
{
    struct syncer *syncer = context;
    syncer->is_running = false;
    syncer->is_failing = !syncer->task.ok;
    if (syncer->task.ok) {
        drop_what_is_synced(&syncer->backlog, &syncer->task.backlog);
        syncer->durable_end = syncer->task.backlog.mark.end.sequence;
    }
    if (!syncer->done) {
        syncer_free(syncer);
        return;
    }
    syncer->is_needed |= syncer->is_failing;
    syncer->done(syncer->context, syncer->task.ok ? NULL : &syncer->task.err);
}

void syncer_start(struct syncer *syncer)
{
    if (syncer->is_running || !syncer->is_needed)
        return;
    const struct backlog *backlog = &syncer->backlog;
    struct open_file *copy = xrealloc(syncer->task.backlog.files, backlog->count, sizeof *copy);
    memcpy(copy, backlog->files, backlog->count * sizeof *copy);
    syncer->task.backlog = (struct backlog){ copy, backlog->count, backlog->mark };
    syncer->task.rewrites = syncer->is_failing;
    syncer->is_needed = false;
    syncer->is_running = true;
    blocking_call(run, on_run, syncer);
}

void syncer_add_file(struct syncer *syncer, int fd, const struct segment *segment)
{
    struct backlog *backlog = &syncer->backlog;
    backlog->files = xrealloc(backlog->files, backlog->count + 1, sizeof *backlog->files);
    backlog->files[backlog->count++] = (struct open_file){ fd, segment->size, segment->size };
    backlog->mark.file = segment->start.sequence;
    backlog->mark.size = segment->size;
}

void syncer_note_growth(struct syncer *syncer, off_t size, struct journal_place end)
{
    struct backlog *backlog = &syncer->backlog;
    backlog->files[backlog->count - 1].size = backlog->mark.size = size;
    backlog->mark.end = end;
    syncer->is_needed = true;
}

bool syncer_is_needed(const struct syncer *syncer)
{
    return syncer->is_needed;
}

bool syncer_is_failing(const struct syncer *syncer)
{
    return syncer->is_failing;
}

uint64_t syncer_durable_end(const struct syncer *syncer)
{
    return syncer->durable_end;
}

struct syncer *syncer_new(const struct segments *segments, syncer_done_fn *done, void *context)
{
    struct syncer *syncer = NEW(struct syncer);
    *syncer = (struct syncer){
        .done = done,
        .context = context,
        .backlog.mark = { segments->id, segments->end },
        .durable_end = segments->end.sequence,
        .task = { .folder = xstrdup(segments->folder), .named_file = UINT64_MAX },
    };
    return syncer;
}

void syncer_free(struct syncer *syncer)
{
    syncer->done = NULL;
    syncer_start(syncer);
    free_if_idle(syncer);
}
