#include "gateway/file_output/publisher.h"

#include "gateway/core/files.h"
#include "gateway/core/loop.h"
#include "gateway/file_output/handover.h"
#include "gateway/file_output/local.h"

void publisher_init(struct publisher *publisher)
{
    slots_init(&publisher->slots, publisher->state_folder, "publication");
    publisher->cursor.folder = publisher->state_folder;
}

static void drop_work(struct publisher *publisher)
{
    staging_free(publisher->staging);
    json_decref(publisher->record);
    spool_cursor_close(&publisher->cursor);
    arena_free(&publisher->paths);
    publisher->staging = NULL;
    publisher->record = NULL;
}

void publisher_free(struct publisher *publisher)
{
    drop_work(publisher);
    slots_free(&publisher->slots);
    destination_free(&publisher->destination);
}

static struct file_system *files_of(const struct publisher *publisher)
{
    return publisher->destination.files;
}

static bool is_remote(const struct publisher *publisher)
{
    return file_system_is_remote(files_of(publisher));
}

static bool choose_paths(struct publisher *publisher, const char *key, struct error *err)
{
    struct arena *paths = &publisher->paths;
    const char *hidden = arena_format(paths, "%s/.wavegate-%s", publisher->destination.folder, key);
    publisher->key = arena_copy(paths, bytes_of(key));
    publisher->site = (struct staging_site){ &publisher->destination, hidden,
                                             arena_format(paths, "%s/scratch", publisher->state_folder) };
    publisher->trace_path = publisher->leaves_trace ? arena_format(paths, "%s.began", hidden) : NULL;
    if (!is_remote(publisher))
        return true;
    char *folder = files_of(publisher)->type->resolve(files_of(publisher), publisher->record_folder, err);
    publisher->trace_path = folder ? arena_format(paths, "%s/%s.json", folder, key) : NULL;
    free(folder);
    return publisher->trace_path != NULL;
}

static bool read_copy(struct publisher *publisher, json_t **copy, struct error *err)
{
    struct file_system *files = files_of(publisher);
    struct buffer text = { 0 };
    bool ok = files->type->read_back(files, publisher->trace_path, &text, err);
    *copy = json_loadb(buffer_bytes(&text).data, text.size, 0, NULL);
    buffer_free(&text);
    ok = ok && (json_integer_at(*copy, "version") || error_set(err, "%s is damaged", publisher->trace_path));
    return ok && check_record_version(*copy, publisher->trace_path, err);
}

static bool look_for_trace(struct publisher *publisher, json_t **stray, struct error *err)
{
    struct file_status status = { FILE_ABSENT };
    struct file_system *files = files_of(publisher);
    if (publisher->trace_path && !files->type->status(files, publisher->trace_path, &status, err))
        return false;
    publisher->has_trace = status.kind != FILE_ABSENT;
    if (!publisher->has_trace || !is_remote(publisher))
        return true;
    json_t *copy = NULL;
    bool ok = read_copy(publisher, &copy, err);
    if (ok && json_integer_at(copy, "sequence") > json_integer_at(publisher->record, "sequence"))
        *stray = json_incref(copy);
    json_decref(copy);
    return ok;
}

bool publisher_open(struct publisher *publisher, const char *key, json_t **stray, struct error *err)
{
    drop_work(publisher);
    *stray = NULL;
    if (!slots_load(&publisher->slots, &publisher->record, err))
        return false;
    publisher->published = json_integer_at(publisher->record, "end");
    publisher->destination.is_folder |= json_is_true(json_object_get(publisher->record, "folder"));
    return destination_locate(&publisher->destination, err) && choose_paths(publisher, key, err) &&
           look_for_trace(publisher, stray, err);
}

/* Takes the reference. */
static bool store_record(struct publisher *publisher, json_t *record, struct error *err)
{
    json_decref(publisher->record);
    publisher->record = record;
    return slots_store(&publisher->slots, record, err);
}

bool publisher_adopt(struct publisher *publisher, json_t *stray, struct error *err)
{
    json_object_set_new(stray, "start", json_integer(0));
    json_object_set_new(stray, "end", json_integer(0));
    json_object_set_new(stray, "sequence", json_integer(json_integer_at(stray, "sequence") + 1)); /* the fence */
    publisher->published = 0;
    publisher->untried_files = 0;
    return store_record(publisher, json_incref(stray), err);
}

static bool store_next_record(struct publisher *publisher, json_t *record, struct error *err)
{
    json_object_set_new(record, "sequence", json_integer(json_integer_at(publisher->record, "sequence") + 1));
    json_object_set_new(record, "key", json_string(publisher->key));
    json_object_set_new(record, "folder", json_boolean(publisher->destination.is_folder));
    return store_record(publisher, record, err);
}

static bool write_trace(struct publisher *publisher, struct error *err)
{
    struct buffer text = { 0 };
    if (is_remote(publisher))
        json_append(publisher->record, &text);
    else
        buffer_append_text(&text,
                           "A wavegate job writes here. This file keeps it from doubling rows if it loses its state.");
    buffer_append_byte(&text, '\n');
    struct file_system *files = files_of(publisher);
    publisher->has_trace = files->type->write(files, publisher->trace_path, buffer_bytes(&text), err);
    buffer_free(&text);
    return publisher->has_trace;
}

static size_t file_count(const struct publisher *publisher)
{
    return json_array_size(json_object_get(publisher->record, "files"));
}

/* A file of the same name is replaced in one step instead. */
static bool is_replaced(const struct publisher *publisher, const char *name)
{
    return json_object_get(history_of(publisher->record).sizes, name) != NULL;
}

/* Once the first new file has been moved, a partition folder of the old name is no longer the old one. */
static bool must_clear(struct publisher *publisher, bool *clears, struct error *err)
{
    struct file_system *files = files_of(publisher);
    struct file_status first = { FILE_REGULAR };
    char *path = staged_path(&publisher->site, publisher->record, 0);
    bool replaces = json_object_get(publisher->record, "removals") != NULL;
    bool ok = !replaces || !file_count(publisher) || files->type->status(files, path, &first, err);
    *clears = replaces && first.kind != FILE_ABSENT;
    free(path);
    return ok;
}

static bool remove_old_data(struct publisher *publisher, struct error *err)
{
    const json_t *removals = json_object_get(publisher->record, "removals");
    struct file_system *files = files_of(publisher);
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(removals); i++) {
        const char *name = json_string_value(json_array_get(removals, i));
        char *path = xformat("%s/%s", publisher->destination.folder, name);
        ok = is_replaced(publisher, name) || files->type->remove(files, path, err);
        free(path);
    }
    return ok;
}

/* A staged file that is gone before any attempt to place it went with its folder. Recovery makes it again. */
static bool check_still_staged(struct publisher *publisher, size_t index, const char *staged, struct error *err)
{
    struct file_status status;
    if (!files_of(publisher)->type->status(files_of(publisher), staged, &status, err))
        return false;
    if (status.kind != FILE_ABSENT)
        return true;
    json_object_set_new(publisher->record, "placed", json_integer((json_int_t)index));
    json_object_set_new(publisher->record, "lost", json_true());
    return slots_store(&publisher->slots, publisher->record, err) &&
           error_transient(err, "files that were staged in %s have gone", publisher->site.hidden_folder);
}

static bool restore_lost_files(struct publisher *publisher, struct error *err)
{
    json_t *record = publisher->record;
    if (!json_object_get(record, "lost"))
        return true;
    json_object_del(record, "lost");
    json_object_set_new(record, "attempt", json_integer(wall_clock()));
    return staging_restore(&publisher->site, record, (size_t)json_integer_at(record, "placed"), &publisher->cursor,
                           err) &&
           slots_store(&publisher->slots, record, err);
}

static bool place_file(struct publisher *publisher, size_t index, struct bytes header, bool resumes, struct error *err)
{
    struct file_system *files = files_of(publisher);
    struct file_plan plan;
    char *target = xformat("%s/%s", publisher->destination.folder, recorded_file(publisher->record, index, &plan));
    char *staged = staged_path(&publisher->site, publisher->record, index);
    bool is_untried = index + publisher->untried_files >= file_count(publisher);
    bool ok = !is_untried || plan.action == ACTION_APPEND || check_still_staged(publisher, index, staged, err);
    publisher->untried_files -= ok && is_untried;
    if (ok)
        ok = plan.action == ACTION_APPEND
                 ? files->type->append(files, &(struct file_addition){ staged, target, plan.offset, header, resumes },
                                       err)
                 : files->type->move(files, staged, target, plan.action == ACTION_REPLACE, err);
    free(staged);
    free(target);
    return ok;
}

static bool place_files(struct publisher *publisher, bool resumes, struct error *err)
{
    struct file_system *files = files_of(publisher);
    const struct destination *destination = &publisher->destination;
    struct arena scratch = { 0 };
    struct bytes header = json_hex_at(publisher->record, "header", &scratch);
    bool ok = true;
    for (size_t i = (size_t)json_integer_at(publisher->record, "placed"); ok && i < file_count(publisher); i++)
        ok = place_file(publisher, i, header, resumes, err);
    arena_free(&scratch);
    if (ok && destination->is_folder && !file_count(publisher))
        ok = files->type->make_folder(files, destination->folder, err);
    return ok;
}

/* Does what the last record says. What a table has taken may be changed there, so that is not left to be found again.
 */
static bool carry_out(struct publisher *publisher, bool resumes, struct error *err)
{
    struct hive_loader *loader = publisher->loader;
    bool clears = false;
    bool ok = (!is_remote(publisher) || write_trace(publisher, err)) && must_clear(publisher, &clears, err) &&
              (!loader || handover_prepare(publisher, clears, err)) && (!clears || remove_old_data(publisher, err)) &&
              place_files(publisher, resumes, err) && (!loader || handover_complete(publisher, resumes, err)) &&
              slots_settle(&publisher->slots, err) && (!loader || slots_sync(&publisher->slots, err));
    if (loader)
        hive_loader_hang_up(loader);
    return ok;
}

static bool has_local_appends(const struct publisher *publisher)
{
    for (size_t i = 0; !is_remote(publisher) && i < file_count(publisher); i++) {
        struct file_plan plan;
        recorded_file(publisher->record, i, &plan);
        if (plan.action == ACTION_APPEND)
            return true;
    }
    return false;
}

static bool remove_hidden_folder(struct publisher *publisher, struct error *err)
{
    return files_of(publisher)->type->remove(files_of(publisher), publisher->site.hidden_folder, err);
}

bool publisher_recover(struct publisher *publisher, struct error *err)
{
    const char *scratch = publisher->site.scratch_folder;
    if (!remove_tree(scratch, err) || !(make_folders(scratch, 0700, err) || classify_disk_error(err)))
        return false;
    if (publisher->record && !publisher->slots.is_settled) {
        if (!restore_lost_files(publisher, err))
            return false;
        if (has_local_appends(publisher) &&
            !staging_repeat(&publisher->site, publisher->record, &publisher->cursor, err))
            return false;
        if (!carry_out(publisher, true, err))
            return false;
    }
    publisher->cursor.offset = publisher->published;
    return remove_hidden_folder(publisher, err);
}

static bool check_files(struct publisher *publisher, const struct layout *layout, struct error *err)
{
    const struct destination *destination = &publisher->destination;
    struct history history = history_of(publisher->record);
    bool ok = destination_check_columns(destination, layout, &history, err);
    for (uint32_t part = 0; ok && !layout->has_folders && part < layout_file_count(layout); part++) {
        char *name = destination_file_name(destination, layout, 0, "", part);
        struct file_plan plan;
        ok = destination_plan_file(destination, layout, &history, name, &plan, err);
        free(name);
    }
    return ok;
}

bool publisher_check(struct publisher *publisher, const struct layout *layout, struct error *err)
{
    if (!layout->replaces && publisher->has_trace && !publisher->record)
        return error_set(
            err,
            "this output has written to %s before, and the state folder no longer says how far; restore the "
            "state folder, or remove %s to go on even if rows are repeated or missed",
            publisher->destination.path, publisher->trace_path);
    bool is_own = json_object_get(publisher->record, "sizes") != NULL;
    if (!layout->replaces && !is_own && !publisher->destination.appends &&
        !destination_check_vacant(&publisher->destination, layout, err))
        return false;
    return check_files(publisher, layout, err);
}

bool publisher_announce(struct publisher *publisher, const char *checkpoint, struct error *err)
{
    bool is_known = strcmp(json_text_at(publisher->record, "key"), publisher->key) == 0;
    if (!is_known) {
        json_t *record = allocated(publisher->record ? json_copy(publisher->record) : json_object());
        json_object_del(record, "files");
        json_object_del(record, "removals");
        json_object_set_new(record, "checkpoint", json_string(checkpoint));
        if (!store_next_record(publisher, record, err) || !slots_settle(&publisher->slots, err))
            return false;
    }
    return !publisher->trace_path || (is_known && publisher->has_trace) || write_trace(publisher, err);
}

/* The last record must be known to be done before its rows go. */
static bool trim_spool(struct publisher *publisher, struct error *err)
{
    if (publisher->cursor.segment_start == publisher->trimmed)
        return true;
    publisher->trimmed = publisher->cursor.segment_start;
    return slots_sync(&publisher->slots, err) && spool_trim(publisher->state_folder, publisher->trimmed, err);
}

static bool check_not_fenced(struct publisher *publisher, struct error *err)
{
    json_t *stray = NULL;
    bool ok = !is_remote(publisher) || look_for_trace(publisher, &stray, err);
    if (stray)
        ok = error_set(err, "another wavegate has taken this output over, as %s shows", publisher->trace_path);
    json_decref(stray);
    return ok;
}

static bool publish_bundle(struct publisher *publisher, int64_t sealed, struct error *err)
{
    json_t *record = staging_finish(publisher->staging, sealed, err);
    staging_free(publisher->staging);
    publisher->staging = NULL;
    bool ok = record && check_not_fenced(publisher, err) && store_next_record(publisher, json_incref(record), err);
    json_decref(record);
    if (!ok)
        return false;
    publisher->untried_files = file_count(publisher);
    if (!carry_out(publisher, false, err))
        return false;
    publisher->published = publisher->cursor.offset;
    return remove_hidden_folder(publisher, err) && trim_spool(publisher, err);
}

static bool begin_staging(struct publisher *publisher, int64_t limit, struct error *err)
{
    if (!publisher->staging)
        publisher->staging = staging_begin(&publisher->site, publisher->record, &publisher->cursor, limit, err);
    return publisher->staging != NULL;
}

bool publisher_run(struct publisher *publisher, int64_t sealed, int64_t written, struct error *err)
{
    while (publisher->published < sealed)
        if (!begin_staging(publisher, sealed, err) || !publish_bundle(publisher, sealed, err))
            return false;
    return written <= sealed ||
           (begin_staging(publisher, written, err) && staging_advance(publisher->staging, written, err));
}
