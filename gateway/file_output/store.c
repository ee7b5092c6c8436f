#include "gateway/file_output/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "gateway/core/files.h"
#include "gateway/file_output/local.h"

void store_init(struct store *store)
{
    store->lock = -1;
    store->cursor.folder = store->publisher.state_folder;
    slots_init(&store->slots, store->cursor.folder, "commit");
    publisher_init(&store->publisher);
}

void store_free(struct store *store)
{
    publisher_free(&store->publisher);
    spool_cursor_close(&store->cursor);
    slots_free(&store->slots);
    free(store->checkpoint);
    free(store->key);
    if (store->lock >= 0)
        close(store->lock);
}

/* NULL and "" both leave none. */
static void replace_text(char **field, const char *text)
{
    char *copy = text && *text ? xstrdup(text) : NULL;
    free(*field);
    *field = copy;
}

static json_t *to_record(const struct spool_state *state, const char *key, const char *checkpoint)
{
    return allocated(json_pack("{s:s, s:s*, s:I, s:I, s:b, s:{s:I, s:I, s:I, s:I, s:b}}", "key", key, "checkpoint",
                               checkpoint, "end", (json_int_t)state->end, "sealed", (json_int_t)state->sealed, "begun",
                               state->has_begun, "bundle", "layout", (json_int_t)state->bundle.fingerprint, "began_at",
                               (json_int_t)state->bundle.began_at, "size", (json_int_t)state->bundle.largest_file,
                               "files", (json_int_t)state->bundle.file_count, "replaces", state->bundle.replaces));
}

static struct spool_state state_from(const json_t *record)
{
    const json_t *bundle = json_object_get(record, "bundle");
    return (struct spool_state){
        json_integer_at(record, "end"),
        json_integer_at(record, "sealed"),
        json_is_true(json_object_get(record, "begun")),
        { json_integer_at(bundle, "layout"), json_integer_at(bundle, "began_at"), json_integer_at(bundle, "size"),
          json_integer_at(bundle, "files"), json_is_true(json_object_get(bundle, "replaces")) },
    };
}

static bool load(struct store *store, struct error *err)
{
    json_t *record;
    bool ok = slots_load(&store->slots, &record, err);
    store->state = state_from(record);
    replace_text(&store->key, json_text_at(record, "key"));
    replace_text(&store->checkpoint, json_text_at(record, "checkpoint"));
    json_decref(record);
    return ok;
}

bool store_find_waiting_rows(const char *folder, char **target, struct error *err)
{
    struct store store = { .publisher.state_folder = folder };
    struct publisher *publisher = &store.publisher;
    json_t *commit = NULL;
    store_init(&store);
    bool ok = slots_load(&store.slots, &commit, err) && slots_load(&publisher->slots, &publisher->record, err);
    int64_t published = json_integer_at(publisher->record, publisher->slots.is_settled ? "end" : "start");
    if (ok && (published < json_integer_at(commit, "sealed") || state_from(commit).bundle.file_count))
        *target = xstrdup(json_text_at(commit, "path"));
    json_decref(commit);
    store_free(&store);
    return ok;
}

bool store_write(struct store *store, struct bytes frames, struct error *err)
{
    return spool_write(&store->cursor, frames, err);
}

bool store_commit(struct store *store, const struct spool_state *state, const char *checkpoint, struct error *err)
{
    json_t *record = to_record(state, store->key, checkpoint);
    json_object_set_new(record, "path", json_of_text(store->publisher.destination.path));
    bool ok =
        (state->end == store->state.end || spool_sync(&store->cursor, err)) && slots_store(&store->slots, record, err);
    json_decref(record);
    if (ok) {
        store->state = *state;
        replace_text(&store->checkpoint, checkpoint);
    }
    return ok;
}

static bool take_lock(struct store *store, struct error *err)
{
    const char *folder = store->cursor.folder;
    if (store->lock >= 0)
        return true;
    if (!(make_folders(folder, 0700, err) || classify_disk_error(err)) || !sync_parent(folder, err))
        return false;
    store->lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (store->lock >= 0 && flock(store->lock, LOCK_EX) == 0) || disk_error(err, "lock", folder);
}

static bool roll_back(struct store *store, struct error *err)
{
    spool_cursor_close(&store->cursor);
    store->cursor.offset = store->state.end;
    return spool_cut(store->cursor.folder, store->state.end, err);
}

/* The rows that only the lost spool had are read from the source again. */
static bool adopt(struct store *store, json_t *stray, struct error *err)
{
    const char *checkpoint = json_text_at(stray, "checkpoint");
    if (!*checkpoint)
        return error_set(
            err,
            "the state folder was lost while one commit was published in several steps, so its rows are in "
            "%s only in part; restore the state folder, or remove %s to go on even if rows are repeated "
            "or missed",
            store->publisher.destination.path, store->publisher.trace_path);
    struct spool_state empty = { .has_begun = json_object_get(stray, "sizes") != NULL };
    return store_commit(store, &empty, checkpoint, err) && roll_back(store, err) &&
           publisher_adopt(&store->publisher, stray, err);
}

static bool recover(struct store *store, struct error *err)
{
    struct publisher *publisher = &store->publisher;
    json_t *stray = NULL;
    bool ok = roll_back(store, err) && publisher_open(publisher, store->key, &stray, err) &&
              (!stray || adopt(store, stray, err));
    json_decref(stray);
    if (ok && publisher->published > store->state.sealed)
        return error_set(err, "the record of the last commit in %s is damaged or missing", store->cursor.folder);
    return ok && publisher_recover(publisher, err) && publisher_run(publisher, store->state.sealed, 0, err);
}

static bool seal(struct store *store, struct error *err)
{
    struct buffer frame = { 0 };
    struct bytes checkpoint = bytes_of(store->checkpoint ? store->checkpoint : "");
    spool_frame_append(&(struct spool_frame){ SPOOL_END, .payload = checkpoint }, &frame);
    int64_t end = store->state.end + (int64_t)frame.size;
    bool ok = store_write(store, buffer_bytes(&frame), err) &&
              store_commit(store, &(struct spool_state){ end, end, .has_begun = true }, store->checkpoint, err);
    buffer_free(&frame);
    return ok;
}

bool store_drain(struct store *store, struct error *err)
{
    struct publisher *publisher = &store->publisher;
    if (store->cursor.offset != store->state.end && !recover(store, err))
        return false;
    if ((bundle_is_open(&store->state) && !seal(store, err)) || !publisher_run(publisher, store->state.sealed, 0, err))
        return false;
    spool_cursor_close(&store->cursor);
    spool_cursor_close(&publisher->cursor);
    return slots_sync(&publisher->slots, err) && spool_trim(store->cursor.folder, store->state.end, err);
}

bool store_open(struct store *store, const char *key, struct error *err)
{
    if (!take_lock(store, err) || !load(store, err))
        return false;
    /* The rows of an earlier source are still published, but its position means nothing to this one. */
    bool source_has_changed = store->key && strcmp(store->key, key) != 0;
    if (source_has_changed && !(recover(store, err) && store_drain(store, err)))
        return false;
    replace_text(&store->key, key);
    return (!source_has_changed || store_commit(store, &store->state, NULL, err)) && recover(store, err);
}
