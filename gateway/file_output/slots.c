#include "gateway/file_output/slots.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>
#include <xxhash.h>

#include "gateway/core/files.h"
#include "gateway/file_output/local.h"

/* A slot's first line is a mark, the record's checksum in hexadecimal, a space and the record. */
enum { PREFIX_SIZE = 18, MARK_NEW = '-', MARK_SETTLED = '+' };

void slots_init(struct slots *slots, const char *folder, const char *name)
{
    *slots = (struct slots){ { xformat("%s/%s.0", folder, name), xformat("%s/%s.1", folder, name) } };
}

void slots_free(struct slots *slots)
{
    free(slots->paths[0]);
    free(slots->paths[1]);
}

bool check_record_version(const json_t *record, const char *path, struct error *err)
{
    return json_integer_at(record, "version") <= FILE_OUTPUT_VERSION ||
           error_set(err, "%s was written by a later wavegate", path);
}

/* NULL if it is torn. */
static json_t *parse(const char *text)
{
    size_t size = strcspn(text, "\n");
    if (size <= PREFIX_SIZE || strtoull(text + 1, NULL, 16) != XXH3_64bits(text + PREFIX_SIZE, size - PREFIX_SIZE))
        return NULL;
    return json_loadb(text + PREFIX_SIZE, size - PREFIX_SIZE, 0, NULL);
}

bool slots_load(struct slots *slots, json_t **record, struct error *err)
{
    struct buffer text = { 0 };
    size_t torn = 0;
    bool ok = true;
    *record = NULL;
    slots->turn = 0;
    for (size_t i = 0; ok && i < COUNT_OF(slots->paths); i++) {
        text.size = 0;
        ok = read_file(slots->paths[i], &text, err) || errno == ENOENT || classify_disk_error(err);
        json_t *found = parse(buffer_text(&text));
        torn += !found && text.size;
        ok = ok && check_record_version(found, slots->paths[i], err);
        if (json_integer_at(found, "turn") > slots->turn) {
            slots->turn = json_integer_at(found, "turn");
            slots->is_settled = text.data[0] == MARK_SETTLED;
            json_decref(*record);
            *record = json_incref(found);
        }
        json_decref(found);
    }
    buffer_free(&text);
    ok = ok && (torn < 2 || error_set(err, "%s and %s are both damaged", slots->paths[0], slots->paths[1]));
    return ok && slots_sync(slots, err);
}

static bool overwrite_start(const char *path, struct bytes text, bool syncs, struct error *err)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    bool ok = (fd >= 0 && write_at(fd, text, 0) && (!syncs || fdatasync(fd) == 0)) || disk_error(err, "write", path);
    if (fd >= 0)
        close(fd);
    return ok;
}

bool slots_store(struct slots *slots, json_t *record, struct error *err)
{
    int64_t turn = slots->turn + 1;
    json_object_set_new(record, "version", json_integer(FILE_OUTPUT_VERSION));
    json_object_set_new(record, "turn", json_integer(turn));
    char *json = allocated(json_dumps(record, JSON_COMPACT));
    char *line = xformat("%c%016" PRIx64 " %s\n", MARK_NEW, XXH3_64bits(json, strlen(json)), json);
    const char *path = slots->paths[turn % 2];
    bool ok = overwrite_start(path, bytes_of(line), true, err) && (turn > 2 || sync_parent(path, err));
    if (ok) {
        slots->turn = turn;
        slots->is_settled = false;
    }
    free(line);
    free(json);
    return ok;
}

bool slots_settle(struct slots *slots, struct error *err)
{
    const char mark = MARK_SETTLED;
    slots->is_settled = overwrite_start(slots->paths[slots->turn % 2], (struct bytes){ &mark, 1 }, false, err);
    return slots->is_settled;
}

bool slots_sync(const struct slots *slots, struct error *err)
{
    return !slots->turn || sync_again(slots->paths[slots->turn % 2], 0, INT64_MAX, err) || classify_disk_error(err);
}
