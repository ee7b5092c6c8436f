#include "gateway/input/fetcher.h"

#include "gateway/core/blocking.h"

/* The job goes back to where its outputs stand, which may be some files ago. */
enum { MAX_OPEN_FILES = 4 };

struct request {
    char *path; /* NULL is none */
    struct packing packing;
    char *encoding;
    uint64_t offset, needed_from;
};

/* Belongs to the other thread while the fetcher is busy. */
struct fetch {
    char *scratch_folder;
    struct open_file {
        char *path;
        struct plain_file *file;
    } files[MAX_OPEN_FILES]; /* oldest first */
    size_t file_count;

    struct request request, release;
    struct chunk chunk;
    bool ok;
    struct error err;
};

struct fetcher {
    fetcher_ready_fn *on_ready; /* NULL once it is freed */
    void *context;
    struct fetch fetch;
    bool is_busy;
    struct request next, release; /* for the next fetch */
    struct chunk taken;
};

static void request_clear(struct request *request)
{
    free(request->path);
    free(request->encoding);
    *request = (struct request){ 0 };
}

static void request_move(struct request *to, struct request *from)
{
    request_clear(to);
    *to = *from;
    *from = (struct request){ 0 };
}

static size_t find_file(const struct fetch *fetch, const char *path)
{
    size_t index = 0;
    while (index < fetch->file_count && strcmp(fetch->files[index].path, path) != 0)
        index++;
    return index;
}

static void close_file(struct fetch *fetch, size_t index)
{
    free(fetch->files[index].path);
    plain_file_close(fetch->files[index].file);
    memmove(&fetch->files[index], &fetch->files[index + 1], (--fetch->file_count - index) * sizeof *fetch->files);
}

static void close_cheapest(struct fetch *fetch)
{
    size_t cheapest = 0;
    for (size_t i = 1; i < fetch->file_count; i++)
        if (plain_file_unpacked_size(fetch->files[i].file) <= plain_file_unpacked_size(fetch->files[cheapest].file))
            cheapest = i;
    close_file(fetch, cheapest);
}

static struct plain_file *file_for(struct fetch *fetch, const struct request *request)
{
    size_t index = find_file(fetch, request->path);
    if (index < fetch->file_count)
        return fetch->files[index].file;
    if (fetch->file_count == MAX_OPEN_FILES)
        close_cheapest(fetch);
    struct plain_file *file = plain_file_open(request->path, &request->packing, fetch->scratch_folder, &fetch->err);
    if (file)
        fetch->files[fetch->file_count++] = (struct open_file){ xstrdup(request->path), file };
    return file;
}

static void release_files(struct fetch *fetch)
{
    size_t index = fetch->release.path ? find_file(fetch, fetch->release.path) : fetch->file_count;
    if (index == fetch->file_count)
        return;
    plain_file_forget(fetch->files[index].file, fetch->release.offset);
    while (index--)
        close_file(fetch, index);
}

static void run_fetch(void *context)
{
    struct fetch *fetch = &((struct fetcher *)context)->fetch;
    release_files(fetch);
    struct plain_file *file = file_for(fetch, &fetch->request);
    if (file)
        plain_file_forget(file, fetch->request.needed_from);
    fetch->ok = file && plain_file_read(file, fetch->request.offset, &fetch->chunk, &fetch->err);
}

static void on_fetched(void *context);

static void start_fetch(struct fetcher *fetcher)
{
    if (fetcher->next.path)
        request_move(&fetcher->fetch.request, &fetcher->next);
    request_move(&fetcher->fetch.release, &fetcher->release);
    fetcher->is_busy = true;
    blocking_call(run_fetch, on_fetched, fetcher);
}

static void on_fetched(void *context)
{
    struct fetcher *fetcher = context;
    fetcher->is_busy = false;
    if (!fetcher->on_ready)
        fetcher_free(fetcher);
    else if (fetcher->next.path)
        start_fetch(fetcher);
    else
        fetcher->on_ready(fetcher->context);
}

struct fetcher *fetcher_new(const char *scratch_folder, fetcher_ready_fn *on_ready, void *context)
{
    struct fetcher *fetcher = NEW(struct fetcher);
    *fetcher = (struct fetcher){ on_ready, context, { xstrdup(scratch_folder) } };
    return fetcher;
}

void fetcher_free(struct fetcher *fetcher)
{
    if (!fetcher)
        return;
    fetcher->on_ready = NULL;
    if (fetcher->is_busy)
        return;
    struct fetch *fetch = &fetcher->fetch;
    while (fetch->file_count)
        close_file(fetch, 0);
    struct request *requests[] = { &fetch->request, &fetch->release, &fetcher->next, &fetcher->release };
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        request_clear(requests[i]);
    buffer_free(&fetch->chunk.bytes);
    buffer_free(&fetcher->taken.bytes);
    free(fetch->scratch_folder);
    free(fetcher);
}

void fetcher_start(struct fetcher *fetcher, const char *path, const struct packing *packing, uint64_t offset,
                   uint64_t needed_from)
{
    request_clear(&fetcher->next);
    fetcher->next = (struct request){ xstrdup(path), *packing, NULL, offset, needed_from };
    if (packing->encoding)
        fetcher->next.packing.encoding = fetcher->next.encoding = xstrdup(packing->encoding);
    fetcher->taken.is_last = false;
    if (!fetcher->is_busy)
        start_fetch(fetcher);
}

enum stream_result fetcher_take(struct fetcher *fetcher, const struct chunk **chunk, struct error *err)
{
    struct fetch *fetch = &fetcher->fetch;
    if (fetcher->is_busy)
        return STREAM_HUNGRY;
    if (fetcher->taken.is_last)
        return STREAM_END;
    if (!fetch->ok) {
        *err = fetch->err;
        return STREAM_FAILED;
    }
    struct chunk spare = fetcher->taken;
    fetcher->taken = fetch->chunk;
    fetch->chunk = spare;
    fetch->request.offset += fetcher->taken.bytes.size;
    if (!fetcher->taken.is_last)
        start_fetch(fetcher);
    *chunk = &fetcher->taken;
    return STREAM_MORE;
}

void fetcher_release(struct fetcher *fetcher, const char *path, uint64_t offset)
{
    request_clear(&fetcher->release);
    fetcher->release = (struct request){ .path = xstrdup(path), .offset = offset };
}
