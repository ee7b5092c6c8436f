#include "gateway/file_output/writer.h"

#include <sys/param.h>

#include "gateway/core/blocking.h"
#include "gateway/core/loop.h"
#include "gateway/file_output/store.h"
#include "gateway/file_output/stranded.h"

static const size_t flush_size = 512 * KIB;
static const size_t max_waiting_frames = 2 * MIB;
static const int64_t slow_close = 3 * SECOND;

/* A large bundle is staged while it grows, in rounds of at least this much. */
static const int64_t staging_round = 16 * MIB;

enum step { STEP_NONE, STEP_OPEN, STEP_WRITE, STEP_COMMIT, STEP_FINISH, STEP_CLOSE };

typedef bool task_work(struct file_writer *writer, struct error *err);
typedef void task_sequel(struct file_writer *writer);

/* One blocking_call at a time. `sequel` runs on the loop if the work succeeded. */
struct task {
    struct file_writer *writer;
    task_work *work; /* NULL while idle */
    task_sequel *sequel;
    bool ok;
    struct error err;
};

struct file_writer {
    struct sink *sink; /* NULL once it is destroyed */
    const char *subject;
    struct arena settings;
    struct bundler bundler;
    struct timer *roll_timer, *close_timer;

    enum step step;
    char *key;
    struct rows rows; /* those of the write that are not encoded yet */
    const char *checkpoint;
    bool is_sound;          /* opened, and nothing has failed since */
    bool is_admitted;       /* the destination has been checked for the first rows */
    struct schema *studied; /* for whose rows the table has been looked at since opening; or NULL */
    bool is_in_commit;
    bool is_due;            /* roll_interval has passed */
    bool step_is_under_way; /* only its tasks remain */
    int64_t timed_bundle;   /* the start of the one that the timer is for */

    /* Offsets in the spool. */
    int64_t written, sealed, published;
    int64_t awaited; /* what must be published before the commit is answered */

    /* The tasks' own, while they run. */
    struct store store;
    struct task spooling, publishing;
    struct {
        struct buffer frames;
        struct spool_state state;
        struct buffer checkpoint; /* empty if this is no commit */
    } spooled;
    struct {
        char *key;
        struct layout layout;
        struct buffer checkpoint;
        struct schema *schema;
        json_t *table; /* as it would be generated for that schema */
        int64_t sealed, written;
    } asked;
};

static void advance(struct file_writer *writer);

static void fail(struct file_writer *writer, const struct error *err)
{
    bool is_news = writer->is_sound || writer->step_is_under_way;
    writer->is_sound = false;
    if (writer->step == STEP_CLOSE)
        log_warning(writer->subject, "%s", err->text);
    if (writer->step == STEP_CLOSE || !is_news)
        return;
    writer->step = STEP_NONE;
    writer->step_is_under_way = false;
    sink_failed(writer->sink, err);
}

static void run_task(void *context)
{
    struct task *task = context;
    task->err = (struct error){ 0 };
    task->ok = task->work(task->writer, &task->err);
}

static void end_task(void *context)
{
    struct task *task = context;
    task->work = NULL;
    if (!task->ok)
        fail(task->writer, &task->err);
    else if (task->sequel)
        task->sequel(task->writer);
    advance(task->writer);
}

static void start_task(struct task *task, task_work *work, task_sequel *sequel)
{
    task->work = work;
    task->sequel = sequel;
    blocking_call(run_task, end_task, task);
}

static bool is_idle(const struct file_writer *writer)
{
    return !writer->spooling.work && !writer->publishing.work;
}

static void answer(struct file_writer *writer)
{
    writer->step = STEP_NONE;
    writer->step_is_under_way = false;
    sink_done(writer->sink);
}

static const struct file_output_options *options_of(const struct file_writer *writer)
{
    return writer->sink->options;
}

static bool spool(struct file_writer *writer, struct error *err)
{
    const char *checkpoint = buffer_text(&writer->spooled.checkpoint);
    return store_write(&writer->store, buffer_bytes(&writer->spooled.frames), err) &&
           (!*checkpoint || store_commit(&writer->store, &writer->spooled.state, checkpoint, err));
}

static void after_spooling(struct file_writer *writer)
{
    writer->written = writer->spooled.state.end;
    writer->sealed = writer->store.state.sealed;
}

/* Hands over the frames so far, as a commit unless the checkpoint is "". */
static void start_spooling(struct file_writer *writer, const char *checkpoint)
{
    struct buffer spare = writer->spooled.frames;
    writer->spooled.frames = writer->bundler.frames;
    writer->bundler.frames = (struct buffer){ spare.data, 0, spare.capacity };
    writer->spooled.state = writer->bundler.state;
    writer->spooled.checkpoint.size = 0;
    buffer_append_text(&writer->spooled.checkpoint, checkpoint);
    start_task(&writer->spooling, spool, after_spooling);
}

static bool publish(struct file_writer *writer, struct error *err)
{
    return publisher_run(&writer->store.publisher, writer->asked.sealed, writer->asked.written, err);
}

static void after_publishing(struct file_writer *writer)
{
    writer->published = writer->asked.sealed;
}

static void publish_if_due(struct file_writer *writer)
{
    bool has_round = writer->written - MAX(writer->asked.written, writer->sealed) >= staging_round;
    if (writer->publishing.work || (writer->published == writer->sealed && !has_round))
        return;
    writer->asked.sealed = writer->sealed;
    writer->asked.written = has_round ? writer->written : 0;
    start_task(&writer->publishing, publish, after_publishing);
}

static void on_roll_time(void *context)
{
    struct file_writer *writer = context;
    writer->is_due = true;
    advance(writer);
}

/* A clock that was set back delays no roll by more than the interval. */
static void time_roll(struct file_writer *writer)
{
    const struct spool_state *state = &writer->bundler.state;
    int64_t interval = options_of(writer)->roll_interval;
    writer->is_due = false;
    if (interval == FOREVER || !bundle_is_open(state))
        timer_stop(writer->roll_timer);
    else if (!timer_is_running(writer->roll_timer) || writer->timed_bundle != state->sealed)
        timer_start(writer->roll_timer, MAX(0, MIN(interval, state->bundle.began_at + interval - wall_clock() / 1000)));
    writer->timed_bundle = state->sealed;
}

static void start_commit(struct file_writer *writer, const char *checkpoint, bool seals)
{
    bool is_due = writer->is_due && writer->timed_bundle == writer->bundler.state.sealed;
    bool is_live = !writer->bundler.is_remote && file_output_is_live(options_of(writer));
    writer->awaited = writer->sealed;
    writer->is_in_commit = false;
    bundler_commit(&writer->bundler, checkpoint, seals || is_due || is_live);
    start_spooling(writer, checkpoint);
    time_roll(writer);
}

static bool open_store(struct file_writer *writer, struct error *err)
{
    const struct destination *destination = &writer->store.publisher.destination;
    return store_open(&writer->store, writer->asked.key, err) &&
           (destination->overwrites || publisher_check(&writer->store.publisher, &writer->asked.layout, err));
}

static void after_opening(struct file_writer *writer)
{
    if (writer->step != STEP_OPEN || !writer->step_is_under_way)
        return;
    const struct store *store = &writer->store;
    bundler_restart(&writer->bundler, &store->state);
    writer->written = store->state.end;
    writer->sealed = writer->published = store->state.sealed;
    writer->asked.written = 0;
    writer->is_sound = true;
    writer->is_admitted = writer->is_in_commit = false;
    timer_stop(writer->roll_timer);
    time_roll(writer);
    if (store->checkpoint)
        sink_found_checkpoint(writer->sink, bytes_of(store->checkpoint));
    answer(writer);
}

static bool use_schema(struct file_writer *writer, struct schema *schema)
{
    struct error err;
    bool ok = bundler_use_schema(&writer->bundler, schema, &err);
    if (!ok)
        fail(writer, &err);
    return ok;
}

static void replace_schema(struct schema **field, struct schema *schema)
{
    schema_retain(schema);
    schema_release(*field);
    *field = schema;
}

static void step_open(struct file_writer *writer)
{
    if (!is_idle(writer))
        return;
    writer->step_is_under_way = true;
    bundler_restart(&writer->bundler, &(struct spool_state){ 0 });
    replace_schema(&writer->studied, NULL);
    if (!use_schema(writer, NULL))
        return;
    free(writer->asked.key);
    writer->asked.key = xstrdup(writer->key);
    writer->asked.layout = writer->bundler.plan.layout;
    start_task(&writer->publishing, open_store, after_opening);
}

static bool admit(struct file_writer *writer, struct error *err)
{
    struct publisher *publisher = &writer->store.publisher;
    return publisher_check(publisher, &writer->asked.layout, err) &&
           publisher_announce(publisher, buffer_text(&writer->asked.checkpoint), err);
}

static void after_admitting(struct file_writer *writer)
{
    writer->is_admitted = true;
}

static bool study_table(struct file_writer *writer, struct error *err)
{
    const struct publisher *publisher = &writer->store.publisher;
    bool ok = hive_loader_study(publisher->loader, writer->asked.table, publisher->destination.folder, err);
    hive_loader_hang_up(publisher->loader);
    return ok;
}

static void after_studying(struct file_writer *writer)
{
    replace_schema(&writer->studied, writer->asked.schema);
}

/* Whether rows of the schema can be planned for. If their table must be looked at first, that is begun. */
static bool knows_table(struct file_writer *writer, struct schema *schema)
{
    if (!writer->bundler.loader || !schema || schema == writer->bundler.plan.schema ||
        (writer->studied && schema_equal(schema, writer->studied)))
        return true;
    if (writer->publishing.work)
        return false;
    const struct file_output_options *options = options_of(writer);
    struct error err;
    replace_schema(&writer->asked.schema, schema);
    json_decref(writer->asked.table);
    writer->asked.table = hive_definition_for(schema, &options->partition_by, options->separator, &err);
    if (writer->asked.table)
        start_task(&writer->publishing, study_table, after_studying);
    else
        fail(writer, &err);
    return false;
}

/* An input that is read anew by each run is always at its beginning, also when only the finish is left to do. */
static bool starts_replacing(const struct file_writer *writer)
{
    return options_of(writer)->overwrite && !writer->is_in_commit && sink_is_at_beginning(writer->sink) &&
           (writer->step != STEP_FINISH || !writer->bundler.state.has_begun);
}

/* Whether the step may add to a commit. Before the first, the destination is checked. */
static bool enter_commit(struct file_writer *writer, struct schema *schema)
{
    if ((!writer->is_admitted && !is_idle(writer)) || !knows_table(writer, schema) || !use_schema(writer, schema))
        return false;
    if (!writer->is_admitted) {
        writer->asked.layout = writer->bundler.plan.layout;
        writer->asked.layout.replaces = starts_replacing(writer) || writer->bundler.state.bundle.replaces;
        writer->asked.checkpoint.size = 0;
        sink_append_checkpoint(writer->sink, &writer->asked.checkpoint);
        start_task(&writer->publishing, admit, after_admitting);
        return false;
    }
    if (starts_replacing(writer))
        bundler_replace(&writer->bundler);
    writer->is_in_commit = writer->step_is_under_way = true;
    return true;
}

/* Short rows can have a long form, so this stops when enough waits for the spool. */
static void encode_rows(struct file_writer *writer)
{
    struct bundler *bundler = &writer->bundler;
    bool has_marks = sink_gets_marked_waves(writer->sink);
    struct error err;
    for (; writer->rows.count && bundler->frames.size < max_waiting_frames; writer->rows.count--) {
        const struct row *row = writer->rows.items++;
        if (row->kind == ROW_DATA && !bundler_add_row(bundler, row->values, &err))
            sink_reject(writer->sink, row, &err);
        if (row->kind == ROW_WINDOW || !has_marks)
            bundler_end_wave(bundler);
        if (bundler->gathered >= flush_size)
            bundler_flush(bundler);
    }
}

static void step_write(struct file_writer *writer)
{
    if (!writer->step_is_under_way && !enter_commit(writer, writer->rows.schema))
        return;
    encode_rows(writer);
    if (writer->bundler.frames.size >= flush_size && !writer->spooling.work)
        start_spooling(writer, "");
    if (!writer->rows.count && writer->bundler.frames.size < max_waiting_frames)
        answer(writer);
}

/* Publishing may fall one commit behind, and no more. */
static void step_commit(struct file_writer *writer)
{
    if (writer->spooling.work)
        return;
    if (!writer->step_is_under_way && enter_commit(writer, sink_schema(writer->sink)))
        start_commit(writer, writer->checkpoint, false);
    else if (writer->step_is_under_way && (writer->sealed == writer->awaited || writer->published >= writer->awaited))
        answer(writer);
}

static bool drain(struct file_writer *writer, struct error *err)
{
    return store_drain(&writer->store, err);
}

static void after_finishing(struct file_writer *writer)
{
    writer->published = writer->sealed;
    if (writer->step == STEP_FINISH)
        answer(writer);
}

static void step_finish(struct file_writer *writer)
{
    if (!is_idle(writer))
        return;
    if (writer->step_is_under_way) {
        start_task(&writer->publishing, drain, after_finishing);
    } else if (enter_commit(writer, sink_schema(writer->sink))) {
        struct buffer checkpoint = { 0 };
        sink_append_checkpoint(writer->sink, &checkpoint);
        start_commit(writer, buffer_text(&checkpoint), true);
        buffer_free(&checkpoint);
    }
}

static void free_writer(struct file_writer *writer)
{
    struct file_system *files = writer->store.publisher.destination.files;
    store_free(&writer->store);
    file_system_free(files);
    hive_loader_free(writer->bundler.loader);
    bundler_free(&writer->bundler);
    schema_release(writer->studied);
    schema_release(writer->asked.schema);
    json_decref(writer->asked.table);
    timer_free(writer->roll_timer);
    timer_free(writer->close_timer);
    buffer_free(&writer->spooled.frames);
    buffer_free(&writer->asked.checkpoint);
    buffer_free(&writer->spooled.checkpoint);
    free(writer->asked.key);
    free(writer->key);
    arena_free(&writer->settings);
    free(writer);
}

static void warn_of_waiting_rows(struct file_writer *writer)
{
    const struct publisher *publisher = &writer->store.publisher;
    struct error err;
    error_rows_wait(&err, publisher->destination.path, publisher->state_folder);
    log_warning(writer->subject, "%s", err.text);
}

/* The process may exit without waiting for the rest. */
static void on_slow_close(void *context)
{
    struct file_writer *writer = context;
    const struct publisher *publisher = &writer->store.publisher;
    if (writer->published < writer->written)
        log_warning(writer->subject, "still publishing; until that is done, committed rows for %s wait in %s",
                    publisher->destination.path, publisher->state_folder);
}

static void step_close(struct file_writer *writer)
{
    if (!is_idle(writer))
        return;
    if (writer->is_sound) {
        writer->is_sound = false;
        start_task(&writer->publishing, drain, NULL);
        return;
    }
    if (writer->store.publisher.published < writer->store.state.end)
        warn_of_waiting_rows(writer);
    free_writer(writer);
}

/* With no step to take, a bundle whose time has come ends with a repeat of the last commit. While publishing is
 * behind, that is left to the next commit, which can hold the job back. */
static void step_none(struct file_writer *writer)
{
    if (writer->is_due && !writer->is_in_commit && !writer->spooling.work && writer->published == writer->sealed)
        start_commit(writer, writer->store.checkpoint, true);
}

static void advance_while_sound(struct file_writer *writer)
{
    if (writer->step == STEP_WRITE)
        step_write(writer);
    else if (writer->step == STEP_COMMIT)
        step_commit(writer);
    else if (writer->step == STEP_FINISH)
        step_finish(writer);
    if (writer->is_sound && writer->step == STEP_NONE)
        step_none(writer);
    if (writer->is_sound)
        publish_if_due(writer);
}

/* Does whatever has become possible. It follows each step from the engine, each task and the timer. */
static void advance(struct file_writer *writer)
{
    if (writer->step == STEP_CLOSE)
        step_close(writer);
    else if (writer->step == STEP_OPEN)
        step_open(writer);
    else if (writer->is_sound)
        advance_while_sound(writer);
}

static struct file_writer *writer_of(struct sink *sink)
{
    return CONTAINER_OF(sink, struct file_sink, base)->writer;
}

static void take_step(struct file_writer *writer, enum step step)
{
    writer->step = step;
    writer->step_is_under_way = false;
    advance(writer);
}

void file_sink_open(struct sink *sink, const char *key)
{
    struct file_writer *writer = writer_of(sink);
    free(writer->key);
    writer->key = xstrdup(key);
    writer->is_sound = false;
    take_step(writer, STEP_OPEN);
}

void file_sink_write(struct sink *sink, const struct rows *rows)
{
    writer_of(sink)->rows = *rows;
    take_step(writer_of(sink), STEP_WRITE);
}

void file_sink_commit(struct sink *sink, const char *checkpoint)
{
    writer_of(sink)->checkpoint = checkpoint;
    take_step(writer_of(sink), STEP_COMMIT);
}

void file_sink_finish(struct sink *sink)
{
    take_step(writer_of(sink), STEP_FINISH);
}

void file_sink_destroy(struct sink *sink)
{
    struct file_writer *writer = writer_of(sink);
    writer->sink = NULL;
    timer_stop(writer->roll_timer);
    timer_start(writer->close_timer, slow_close);
    take_step(writer, STEP_CLOSE);
}

void file_sink_create(struct sink *sink, struct file_system *files, const char *record_folder,
                      struct hive_loader *loader)
{
    struct file_writer *writer = CONTAINER_OF(sink, struct file_sink, base)->writer = NEW(struct file_writer);
    writer->sink = sink;
    writer->subject = arena_copy(&writer->settings, bytes_of(sink->subject));
    writer->bundler = (struct bundler){ sink->options, file_system_is_remote(files), loader };
    writer->roll_timer = timer_new(on_roll_time, writer);
    writer->close_timer = timer_new(on_slow_close, writer);
    writer->spooling.writer = writer->publishing.writer = writer;
    writer->store.publisher = publisher_for(sink, files, &writer->settings);
    writer->store.publisher.subject = writer->subject;
    writer->store.publisher.loader = loader;
    writer->store.publisher.destination.is_transit = loader && hive_loader_moves_files(loader);
    if (record_folder)
        writer->store.publisher.record_folder = arena_copy(&writer->settings, bytes_of(record_folder));
    store_init(&writer->store);
}
