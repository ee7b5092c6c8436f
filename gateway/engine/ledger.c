#include "gateway/engine/ledger.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "gateway/core/blocking.h"
#include "gateway/core/files.h"

enum { FORMAT_VERSION = 1 };

struct ledger_task {
    struct ledger *ledger; /* NULL once it is freed */
    char *folder;
    json_t *record; /* shared with nothing */
    bool ok;
    struct error err;
};

static char *ledger_path(const char *folder)
{
    return xformat("%s/job.json", folder);
}

/* The text starts with a member that vouches for the rest of it. */
#define CHECKSUM_OPENING "{\"checksum\":\""
enum { CHECKSUM_SIZE = sizeof CHECKSUM_OPENING - 1 + 16 + 2 };

struct checksum {
    char text[CHECKSUM_SIZE + 1];
};

static struct checksum checksum_for(struct bytes rest)
{
    struct checksum checksum;
    snprintf(checksum.text, sizeof checksum.text, CHECKSUM_OPENING "%016" PRIx64 "\",",
             XXH3_64bits(rest.data, rest.size));
    return checksum;
}

static bool fits_checksum(struct bytes text)
{
    return text.size >= CHECKSUM_SIZE &&
           memcmp(text.data, checksum_for(bytes_after(text, CHECKSUM_SIZE)).text, CHECKSUM_SIZE) == 0;
}

static json_t *parse(struct bytes text, const char *path, struct error *err)
{
    json_t *record = json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL);
    int64_t version = json_integer_at(record, "version");
    bool has_checksum = json_object_del(record, "checksum") == 0;
    bool is_sound = !has_checksum || fits_checksum(text);
    if (is_sound && version == FORMAT_VERSION)
        return record;
    json_decref(record);
    if (is_sound && version > FORMAT_VERSION)
        error_set(err, "%s was written by a later wavegate", path);
    else
        error_set(err, "%s is damaged; if it is removed, each output goes on from the position that it stores", path);
    return NULL;
}

json_t *ledger_read(const char *folder, struct error *err)
{
    char *path = ledger_path(folder);
    struct buffer text = { 0 };
    json_t *record = NULL;
    if (read_file(path, &text, err))
        record = parse(buffer_bytes(&text), path, err);
    else if (errno == ENOENT)
        record = allocated(json_pack("{s:i}", "version", FORMAT_VERSION));
    buffer_free(&text);
    free(path);
    return record;
}

static void load(void *context)
{
    struct ledger_task *task = context;
    char *above = parent_folder(task->folder);
    if (make_folders(task->folder, 0700, &task->err) && sync_path(above, &task->err))
        task->record = ledger_read(task->folder, &task->err);
    task->ok = task->record != NULL;
    free(above);
}

static void save(void *context)
{
    struct ledger_task *task = context;
    char *path = ledger_path(task->folder);
    struct buffer text = { 0 };
    json_append(task->record, &text);
    buffer_append_byte(&text, '\n');
    const char *members = buffer_text(&text) + 1;
    char *whole = xformat("%s%s", checksum_for(bytes_of(members)).text, members);
    task->ok = replace_file(path, bytes_of(whole), &task->err);
    free(whole);
    buffer_free(&text);
    free(path);
}

static void take_result(struct ledger *ledger, const struct ledger_task *task)
{
    ledger->task = NULL;
    ledger->failed = !task->ok;
    ledger->err = task->err;
    if (task->ok) {
        json_decref(ledger->saved);
        ledger->saved = json_incref(task->record);
    }
    if (task->ok && !ledger->record)
        ledger->record = allocated(json_deep_copy(task->record));
    if (ledger->save_again)
        ledger_save(ledger);
    else
        ledger->on_idle(ledger->context);
}

static void on_done(void *context)
{
    struct ledger_task *task = context;
    if (task->ledger)
        take_result(task->ledger, task);
    json_decref(task->record);
    free(task->folder);
    free(task);
}

static void start(struct ledger *ledger, blocking_fn *work, json_t *record)
{
    ledger->task = NEW(struct ledger_task);
    *ledger->task = (struct ledger_task){ ledger, xstrdup(ledger->folder), record };
    blocking_call(work, on_done, ledger->task);
}

void ledger_load(struct ledger *ledger)
{
    start(ledger, load, NULL);
}

void ledger_save(struct ledger *ledger)
{
    ledger->save_again = ledger_is_busy(ledger);
    if (!ledger->save_again)
        start(ledger, save, allocated(json_deep_copy(ledger->record)));
}

void ledger_init(struct ledger *ledger, const char *folder, ledger_idle_fn *on_idle, void *context)
{
    *ledger = (struct ledger){ .folder = folder, .on_idle = on_idle, .context = context };
}

void ledger_free(struct ledger *ledger)
{
    if (ledger->task)
        ledger->task->ledger = NULL;
    json_decref(ledger->record);
    json_decref(ledger->saved);
}
