#include "gateway/file_output/handover.h"

#include <inttypes.h>

#include "gateway/core/log.h"
#include "gateway/core/loop.h"

/* A table may rewrite its files, and then no longer shows where their rows came from. */
static bool note_loaded(void *context, size_t index, struct error *err)
{
    struct publisher *publisher = context;
    json_object_set_new(publisher->record, "loaded", json_integer((json_int_t)index + 1));
    return slots_store(&publisher->slots, publisher->record, err);
}

/* The caller frees `files`. */
static struct hive_delivery delivery_of(struct publisher *publisher)
{
    const json_t *record = publisher->record;
    const json_t *entries = json_object_get(record, "files");
    struct hive_delivery delivery = {
        .definition = json_object_get(record, "table"),
        .folder = publisher->destination.folder,
        .replaces = json_object_get(record, "removals") != NULL,
        .count = json_array_size(entries),
        .on_loaded = note_loaded,
        .context = publisher,
    };
    delivery.files = xcalloc(delivery.count + 1, sizeof *delivery.files);
    for (size_t i = 0; i < delivery.count; i++) {
        const json_t *entry = json_array_get(entries, i);
        delivery.files[i] = (struct hive_file){ json_text_at(entry, "name"), json_text_at(entry, "partition") };
        if ((int64_t)i < json_integer_at(record, "loaded"))
            delivery.files[i].state = HIVE_FILE_LOADED;
    }
    return delivery;
}

bool handover_prepare(struct publisher *publisher, bool clears, struct error *err)
{
    struct hive_delivery delivery = delivery_of(publisher);
    bool ok =
        (!delivery.count && !delivery.replaces) || (hive_loader_prepare(publisher->loader, &delivery, err) &&
                                                    (!clears || hive_loader_clear(publisher->loader, &delivery, err)));
    free(delivery.files);
    return ok;
}

/* The upload has a name of its own, so one that is cut short is never taken for the staged file. */
static bool stage_again(struct publisher *publisher, size_t index, const char *name, struct error *err)
{
    struct file_system *files = publisher->destination.files;
    char *local = scratch_path(&publisher->site, publisher->record, index);
    char *hidden = xformat("%s/again-%" PRId64 "-%zu", publisher->site.hidden_folder, wall_clock(), index);
    char *target = xformat("%s/%s", publisher->destination.folder, name);
    bool ok = files->type->upload(files, local, hidden, 0, err) && files->type->move(files, hidden, target, false, err);
    free(target);
    free(hidden);
    free(local);
    return ok;
}

static bool replace_lost_files(struct publisher *publisher, struct hive_delivery *delivery, struct error *err)
{
    const json_t *record = publisher->record;
    bool has_rows = json_integer_at(record, "end") > 0, has_copies = false;
    for (size_t i = 0; i < delivery->count; i++) {
        struct hive_file *file = &delivery->files[i];
        if (file->state != HIVE_FILE_LOST)
            continue;
        log_warning(publisher->subject, "%s is neither in %s nor in the table; %s", file->name, delivery->folder,
                    has_rows ? "it is staged again" : "the state folder that could tell why was lost");
        if (!has_rows)
            continue;
        if (!has_copies && !staging_repeat(&publisher->site, record, &publisher->cursor, err))
            return false;
        has_copies = true;
        if (!stage_again(publisher, i, file->name, err))
            return false;
        file->state = HIVE_FILE_STAGED;
    }
    return true;
}

bool handover_complete(struct publisher *publisher, bool resumes, struct error *err)
{
    struct hive_loader *loader = publisher->loader;
    struct hive_delivery delivery = delivery_of(publisher);
    bool ok = true;
    if (resumes && delivery.count && hive_loader_moves_files(loader))
        ok = hive_loader_trace(loader, publisher->destination.files, &delivery, err) &&
             replace_lost_files(publisher, &delivery, err);
    ok = ok && (!delivery.count || hive_loader_deliver(loader, &delivery, err));
    free(delivery.files);
    return ok;
}
