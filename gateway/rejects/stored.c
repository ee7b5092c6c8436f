#include "gateway/rejects/stored.h"

#include <errno.h>
#include <stdio.h>

#include "codec/json/syntax.h"

enum { FORMAT_VERSION = 1 };

static struct bytes trimmed(struct bytes line)
{
    if (line.size >= 3 && memcmp(line.data, "\xef\xbb\xbf", 3) == 0)
        line = bytes_after(line, 3);
    while (line.size && strchr(" \t", line.data[0]))
        line = bytes_after(line, 1);
    while (line.size && strchr(" \t\r\n", line.data[line.size - 1]))
        line.size--;
    return line;
}

static void keep_member(struct stored_reject *reject, struct bytes name, struct bytes text)
{
    if (bytes_equal(name, bytes_of("row")))
        reject->row = text;
    else if (bytes_equal(name, bytes_of("id")))
        reject->id = text;
    else
        json_object_setn_new(reject->members, name.data, name.size,
                             json_loadb(text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL));
}

static bool read_members(struct stored_reject *reject, struct arena *arena, struct error *err)
{
    struct json_input input = { reject->line.data, reject->line.data + reject->line.size, arena, err };
    const char *at = json_take(&input, input.start, '{', "an object");
    struct bytes name;
    for (bool first = true; json_next_item(&input, &at, first, '}'); first = false) {
        if (!(at = json_read_name(&input, at, &name)))
            return false;
        const char *start = json_skip_space(&input, at);
        if ((at = json_skip_value(&input, start, 0)))
            keep_member(reject, name, (struct bytes){ start, (size_t)(at - start) });
    }
    return at && (at == input.end || json_expected(&input, at, "the end of the line"));
}

bool stored_reject_parse(struct bytes line, struct stored_reject *out, struct error *err)
{
    *out = (struct stored_reject){ trimmed(line), "", allocated(json_object()) };
    struct arena arena = { 0 };
    bool ok = read_members(out, &arena, err);
    arena_free(&arena);
    if (!ok)
        return error_wrap(err, "a reject is one JSON object on one line");
    out->key = json_text_at(out->members, "key");
    if (json_integer_at(out->members, "version") > FORMAT_VERSION)
        return error_set(err, "it was written by a later wavegate");
    return *out->key || error_set(err, "the reject has lost its \"key\"; edit only \"row\" or \"text\"");
}

void stored_reject_clear(struct stored_reject *reject)
{
    json_decref(reject->members);
    *reject = (struct stored_reject){ 0 };
}

/* A last line without its end is torn unless an editor left it, and then it ends as an object does. */
static bool visit_line(struct bytes line, stored_reject_fn *visit, void *context, struct error *err)
{
    struct stored_reject reject;
    bool ok = stored_reject_parse(line, &reject, err) ? visit(&reject, context, err)
                                                      : !reject.line.size || !strchr("\n}", line.data[line.size - 1]);
    stored_reject_clear(&reject);
    return ok;
}

bool stored_rejects_read(const char *path, stored_reject_fn *visit, void *context, struct error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOENT || error_errno(err, "cannot read %s", path);
    char *line = NULL;
    size_t capacity = 0;
    ssize_t size;
    bool ok = true;
    for (size_t number = 1; ok && (size = getline(&line, &capacity, file)) > 0; number++)
        ok = visit_line((struct bytes){ line, (size_t)size }, visit, context, err) ||
             error_wrap(err, "%s:%zu", path, number);
    ok = ok && (!ferror(file) || error_errno(err, "cannot read %s", path));
    free(line);
    fclose(file);
    return ok;
}
