#include "gateway/rejects/rejects.h"

#include "gateway/core/blocking.h"
#include "gateway/core/loop.h"
#include "gateway/rejects/file.h"

static const size_t max_queued = 4 * MIB;
static const int64_t log_interval = 10 * SECOND;

/* The marks are saved a moment after a commit, so a recall can include rows that will not be read again. */
static const int64_t patience_with_unmet = 600 * SECOND;

struct reject_file {
    char *path;
    struct buffer lines;
    struct file_mark mark;
    bool may_rotate;
};

/* The files belong to whichever thread has this. */
struct reject_work {
    struct rejects *owner; /* NULL once that is freed */
    struct reject_file *files;
    size_t file_count;
    int64_t rotate_at;
    uint64_t *scopes; /* set while a recall is wanted */
    size_t scope_count;
    struct withheld recalled;
    bool ok;
    struct error err;
};

struct rejects {
    const char *subject;
    rejects_idle_fn *on_idle;
    void *context;
    struct reject_work *work;
    struct buffer *queued; /* for each file */
    size_t queued_size;
    bool is_working;
    bool is_replay; /* whose file is gone when it ends */
    struct timer *retry;
    struct withheld withheld;
    int64_t recalled_at;
    int64_t next_reject_log;
    int64_t next_failure_log;
    uint64_t unlogged;
};

static size_t file_index(const struct reject_work *work, const char *path)
{
    size_t i = 0;
    while (i < work->file_count && strcmp(work->files[i].path, path) != 0)
        i++;
    return i;
}

static void free_work(struct reject_work *work)
{
    for (size_t i = 0; i < work->file_count; i++) {
        free(work->files[i].path);
        buffer_free(&work->files[i].lines);
    }
    withheld_free(&work->recalled);
    free(work->scopes);
    free(work->files);
    free(work);
}

static bool write_lines(struct reject_work *work, struct reject_file *file)
{
    struct file_mark end;
    int64_t rotate_at = file->may_rotate ? work->rotate_at : 0;
    if (!reject_file_append(file->path, buffer_bytes(&file->lines), rotate_at, &end, &work->err))
        return false;
    buffer_free(&file->lines);
    file->may_rotate = false;
    if (!work->scopes)
        file->mark = end;
    return true;
}

/* While nothing is recalled, the file has no line that a later recall could miss. */
static bool recall_lines(struct reject_work *work, struct reject_file *file)
{
    bool ok = reject_file_recall(file->path, work->scopes, work->scope_count, &file->mark, &work->recalled, &work->err);
    file->may_rotate = ok && !work->recalled.count;
    return ok;
}

static void do_work(void *context)
{
    struct reject_work *work = context;
    work->ok = true;
    for (struct reject_file *file = work->files; work->ok && file < work->files + work->file_count; file++)
        work->ok = !file->lines.size || write_lines(work, file);
    for (struct reject_file *file = work->files; work->ok && file < work->files + work->file_count; file++)
        work->ok = !work->scopes || recall_lines(work, file);
}

static void take_recalled(struct rejects *rejects)
{
    struct reject_work *work = rejects->work;
    withheld_copy_unwritten(&work->recalled, &rejects->withheld);
    withheld_free(&rejects->withheld);
    rejects->withheld = work->recalled;
    rejects->recalled_at = loop_now();
    work->recalled = (struct withheld){ 0 };
    free(work->scopes);
    work->scopes = NULL;
}

static void on_worked(void *context)
{
    struct reject_work *work = context;
    struct rejects *rejects = work->owner;
    if (!rejects) {
        free_work(work);
        return;
    }
    if (!work->ok) {
        if (loop_now() >= rejects->next_failure_log) {
            log_error(rejects->subject, "%s; the job waits, and tries again each second", work->err.text);
            rejects->next_failure_log = loop_now() + 60 * SECOND;
        }
        timer_start(rejects->retry, SECOND);
        return;
    }
    if (work->scopes)
        take_recalled(rejects);
    rejects->is_working = false;
    rejects->on_idle(rejects->context);
}

static void start_work(void *context)
{
    struct rejects *rejects = context;
    blocking_call(do_work, on_worked, rejects->work);
}

bool rejects_flush(struct rejects *rejects)
{
    struct reject_work *work = rejects->work;
    if (rejects->is_working)
        return false;
    if (!rejects->queued_size && !work->scopes)
        return true;
    for (size_t i = 0; i < work->file_count; i++) {
        work->files[i].lines = rejects->queued[i];
        rejects->queued[i] = (struct buffer){ 0 };
    }
    rejects->queued_size = 0;
    rejects->is_working = true;
    start_work(rejects);
    return false;
}

static void log_reject(struct rejects *rejects, const char *path, const struct reject *reject)
{
    if (loop_now() < rejects->next_reject_log) {
        rejects->unlogged++;
        return;
    }
    struct buffer text = { 0 };
    buffer_append_text(&text, "rejected the row at ");
    json_append(reject->position, &text);
    if (reject->output)
        buffer_printf(&text, " for output %s", reject->output);
    if (reject->fault->column)
        buffer_printf(&text, ": column %s", reject->fault->column);
    buffer_printf(&text, ": %s; see %s", reject->fault->reason, rejects->is_replay ? "`wavegate rejects list`" : path);
    if (rejects->unlogged)
        buffer_printf(&text, " (%ju more since the last one logged)", (uintmax_t)rejects->unlogged);
    log_warning(rejects->subject, "%s", buffer_text(&text));
    buffer_free(&text);
    rejects->unlogged = 0;
    rejects->next_reject_log = loop_now() + log_interval;
}

void rejects_add(struct rejects *rejects, const char *path, const struct reject *reject)
{
    struct buffer *queue = &rejects->queued[file_index(rejects->work, path)];
    size_t before = queue->size;
    reject_print(reject, queue);
    rejects->queued_size += queue->size - before;
    log_reject(rejects, path, reject);
}

bool rejects_are_backed_up(const struct rejects *rejects)
{
    return rejects->queued_size >= max_queued;
}

bool rejects_are_being_written(const struct rejects *rejects)
{
    return rejects->is_working && !timer_is_running(rejects->retry);
}

const char *rejects_failure(const struct rejects *rejects)
{
    return timer_is_running(rejects->retry) ? rejects->work->err.text : NULL;
}

void rejects_recall(struct rejects *rejects, const json_t *marks, const uint64_t *scopes, size_t scope_count)
{
    struct reject_work *work = rejects->work;
    work->scopes = memcpy(xrealloc(work->scopes, scope_count, sizeof *scopes), scopes, scope_count * sizeof *scopes);
    work->scope_count = scope_count;
    for (struct reject_file *file = work->files; file < work->files + work->file_count; file++) {
        const json_t *mark = json_object_get(marks, file->path);
        file->mark = (struct file_mark){ json_integer_at(mark, "inode"), json_integer_at(mark, "offset"),
                                         json_integer_at(mark, "hash") };
    }
}

struct withheld *rejects_withheld(struct rejects *rejects)
{
    return &rejects->withheld;
}

json_t *rejects_settle(struct rejects *rejects, bool input_ended)
{
    if (rejects->is_working ||
        (rejects->withheld.unmet && !input_ended && loop_now() < rejects->recalled_at + patience_with_unmet))
        return NULL;
    withheld_free(&rejects->withheld);
    struct reject_work *work = rejects->work;
    json_t *marks = allocated(json_object());
    for (struct reject_file *file = work->files; file < work->files + work->file_count; file++) {
        file->may_rotate = true;
        json_object_set_new(marks, file->path,
                            json_pack("{s:I, s:I, s:I}", "inode", (json_int_t)file->mark.inode, "offset",
                                      (json_int_t)file->mark.offset, "hash", (json_int_t)file->mark.hash));
    }
    return marks;
}

struct rejects *rejects_new(const struct job_config *config, const char *subject, rejects_idle_fn *on_idle,
                            void *context)
{
    struct rejects *rejects = NEW(struct rejects);
    *rejects = (struct rejects){ subject, on_idle, context, NEW(struct reject_work) };
    rejects->is_replay = config->replay != NULL;
    rejects->retry = timer_new(start_work, rejects);
    rejects->queued = xcalloc(config->output_count + 1, sizeof *rejects->queued);

    struct reject_work *work = rejects->work;
    work->owner = rejects;
    work->rotate_at = config->reject_file_max_size;
    struct arena arena = { 0 };
    struct text_list paths = job_reject_files(config, &arena);
    work->files = xcalloc(paths.count, sizeof *work->files);
    for (; work->file_count < paths.count; work->file_count++)
        work->files[work->file_count].path = xstrdup(paths.items[work->file_count]);
    arena_free(&arena);
    return rejects;
}

void rejects_free(struct rejects *rejects)
{
    for (size_t i = 0; i < rejects->work->file_count; i++)
        buffer_free(&rejects->queued[i]);
    if (rejects_are_being_written(rejects))
        rejects->work->owner = NULL;
    else
        free_work(rejects->work);
    timer_free(rejects->retry);
    withheld_free(&rejects->withheld);
    free(rejects->queued);
    free(rejects);
}
