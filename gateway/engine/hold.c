#include "gateway/engine/hold.h"

#include <inttypes.h>

#include "gateway/core/files.h"
#include "gateway/engine/ledger.h"

static char *release_path(const char *folder)
{
    return xformat("%s/resumed", folder);
}

bool hold_is_released(const char *folder, const json_t *hold)
{
    char *path = release_path(folder);
    struct buffer text = { 0 };
    struct error ignored;
    bool released =
        read_file(path, &text, &ignored) && strtoll(buffer_text(&text), NULL, 10) == json_integer_at(hold, "order");
    buffer_free(&text);
    free(path);
    return released;
}

bool hold_release(const char *folder, struct buffer *reason, struct error *err)
{
    json_t *record = ledger_read(folder, err);
    if (!record)
        return false;
    const json_t *hold = json_object_get(record, "hold");
    char *path = release_path(folder);
    char *text = xformat("%" PRId64 "\n", json_integer_at(hold, "order"));
    buffer_append_text(reason, json_text_at(hold, "reason"));
    bool ok = hold && !hold_is_released(folder, hold) ? replace_file(path, bytes_of(text), err)
                                                      : error_set(err, "it is not held by an abort");
    free(text);
    free(path);
    json_decref(record);
    return ok;
}
