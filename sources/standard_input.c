/* The file source with `path: "-"`. Standard input cannot be read twice, so it goes to the journal as one wave. */
#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "codec/stream/row_reader.h"
#include "gateway/core/blocking.h"
#include "gateway/input/options.h"
#include "gateway/journal/spool.h"

/* A read cannot be cancelled, so none may wait for long. */
enum { CHUNK_SIZE = 256 * KIB, LONGEST_WAIT = 500 };

struct input_task {
    struct standard_input *source; /* NULL once that is destroyed */
    bool has_ended;
    int failure; /* an errno */
    size_t size;
    char bytes[CHUNK_SIZE];
};

struct standard_input {
    struct journalled_source base;
    struct input_task *task;
    bool is_busy;
    struct row_reader *rows;
    struct spool *spool; /* NULL unless this process reads a run */
    struct batch batch;
    bool has_failed; /* for good, as what was read cannot be read again */
    struct error failure;
};

/* A reload can replace the source, and what the earlier one read is gone. */
static bool was_read;

static struct standard_input *input_of(struct source *source)
{
    return CONTAINER_OF(source, struct standard_input, base.source);
}

/* Takes nothing from it. A terminal has no input that could be lost, but a pipe that is still open may. */
static bool is_empty(void)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0 || S_ISCHR(status.st_mode))
        return true;
    if (S_ISREG(status.st_mode))
        return lseek(STDIN_FILENO, 0, SEEK_CUR) >= status.st_size;
    struct pollfd input = { STDIN_FILENO, POLLIN };
    return poll(&input, 1, 0) == 1 && !(input.revents & POLLIN);
}

static void read_chunk(void *context)
{
    struct input_task *task = context;
    struct pollfd input = { STDIN_FILENO, POLLIN };
    task->size = 0;
    while (task->size < CHUNK_SIZE && poll(&input, 1, task->size ? 1 : LONGEST_WAIT) == 1) {
        ssize_t count = read(STDIN_FILENO, task->bytes + task->size, CHUNK_SIZE - task->size);
        task->has_ended = count == 0;
        task->failure = count < 0 && errno != EAGAIN ? errno : 0;
        if (count <= 0)
            break;
        task->size += (size_t)count;
    }
}

static void fail(struct standard_input *self)
{
    self->has_failed = true;
    error_wrap(&self->failure, "standard input");
    source_failed(&self->base.source, &self->failure);
}

static void on_chunk(void *context);

static void start_task(struct standard_input *self)
{
    self->is_busy = true;
    blocking_call(read_chunk, on_chunk, self->task);
}

/* Ctrl-C also ends the program that writes to a pipe, and that end is not the input's. */
static void spool_rows(struct source *source)
{
    struct standard_input *self = input_of(source);
    struct journal *journal = self->base.journal;
    while (self->spool && !self->is_busy && !self->has_failed && !journal_has_ended(journal) &&
           journal_has_room(journal) && !source_is_stopping(source)) {
        enum stream_result result = row_reader_fill(self->rows, &self->batch, &self->failure);
        for (size_t i = 0; i < self->batch.count; i++)
            spool_add(self->spool, &self->batch.rows[i]);
        batch_reset(&self->batch);
        spool_flush(self->spool);
        if (result == STREAM_HUNGRY)
            start_task(self);
        else if (result == STREAM_END)
            journal_append_end(journal);
        else if (result == STREAM_FAILED)
            fail(self);
    }
}

static void on_chunk(void *context)
{
    struct input_task *task = context;
    struct standard_input *self = task->source;
    if (!self) {
        free(task);
        return;
    }
    self->is_busy = false;
    if (task->failure) {
        error_set(&self->failure, "%s", strerror(task->failure));
        fail(self);
        return;
    }
    buffer_append(row_reader_inbox(self->rows), task->bytes, task->size);
    if (task->has_ended)
        row_reader_end_input(self->rows);
    spool_rows(&self->base.source);
}

static void begin_run(struct standard_input *self)
{
    const struct job_config *job = self->base.source.job;
    struct packing packing = input_packing(job->source.options, "");
    struct decoder *decoder = input_new_decoder(job);
    if (was_read)
        error_set(&self->failure, "some of it was read before the reload; run wavegate again with all of it");
    else if ((self->rows = row_reader_new(decoder, &packing, &self->failure)))
        self->spool = spool_new(self->base.journal, job->source.schema, decoder, &self->failure);
    was_read = true;
    decoder_release(decoder);
    if (!self->spool)
        fail(self);
}

static void start_intake(struct source *source)
{
    struct standard_input *self = input_of(source);
    if (self->has_failed)
        source_failed(source, &self->failure);
    else if (!self->spool && !journal_has_ended(self->base.journal))
        begin_run(self);
    spool_rows(source);
}

static bool check_finished(struct source *source, struct error *err)
{
    return input_of(source)->spool || is_empty() ||
           error_set(err, "this run finished an earlier one, whose input was in the journal, and left its own standard "
                          "input unread; if that holds other rows, run it again");
}

static void create(struct source *source)
{
    struct standard_input *self = input_of(source);
    source->starts_afresh = true;
    self->task = NEW(struct input_task);
    self->task->source = self;
}

static void destroy(struct source *source)
{
    struct standard_input *self = input_of(source);
    if (self->spool && !journal_has_ended(self->base.journal))
        log_warning(source->subject, "standard input was not read to its end, so none of it is delivered");
    if (self->is_busy)
        self->task->source = NULL;
    else
        free(self->task);
    spool_free(self->spool);
    row_reader_free(self->rows);
    batch_free(&self->batch);
    journalled_close(source);
}

static void open_source(struct source *source, const json_t *recorded)
{
    const struct input_options *options = source->options;
    journalled_open(source, recorded, options->journal_max_size, spool_rows);
}

static struct source_traits traits(const void *options, struct arena *arena)
{
    return (struct source_traits){ .sole_use = "standard input" };
}

const struct source_type standard_input_source_type = {
    .name = "file",
    .options = input_option_specs,
    .options_size = sizeof(struct input_options),
    .traits = traits,
    .size = sizeof(struct standard_input),
    .create = create,
    .destroy = destroy,
    .open = open_source,
    .start_intake = start_intake,
    .check_finished = check_finished,
    JOURNALLED_SOURCE_OPERATIONS,
};
