#include "gateway/rejects/backlog.h"

#include "gateway/core/files.h"
#include "gateway/rejects/file.h"

struct backlog {
    struct arena arena;
    struct text_list paths;
    const char *outcomes_path;
    json_t *outcomes; /* by key, the refusals that stand */
};

struct listing {
    const struct backlog *backlog;
    const char *path;
    json_t *seen;
    backlog_entry_fn *visit;
    void *context;
};

struct backlog *backlog_new(const struct job_config *job)
{
    struct backlog *backlog = NEW(struct backlog);
    backlog->paths = job_reject_files(job, &backlog->arena);
    backlog->outcomes_path = arena_format(&backlog->arena, "%s/replayed.jsonl", job->state_dir);
    backlog->outcomes = allocated(json_object());
    return backlog;
}

void backlog_free(struct backlog *backlog)
{
    json_decref(backlog->outcomes);
    arena_free(&backlog->arena);
    free(backlog);
}

static bool load_outcome(const struct stored_reject *outcome, void *outcomes, struct error *err)
{
    json_t *refusals = json_object_get(outcome->members, "refusals");
    return (json_is_array(refusals) && json_object_set(outcomes, outcome->key, refusals) == 0) ||
           error_set(err, "the line is damaged");
}

bool backlog_load(struct backlog *backlog, struct error *err)
{
    json_object_clear(backlog->outcomes);
    return stored_rejects_read(backlog->outcomes_path, load_outcome, backlog->outcomes, err);
}

bool backlog_save(const struct backlog *backlog, struct error *err)
{
    struct buffer text = { 0 };
    const char *key;
    json_t *refusals;
    json_object_foreach (backlog->outcomes, key, refusals) {
        json_t *line = allocated(json_pack("{s:i, s:s, s:O}", "version", 1, "key", key, "refusals", refusals));
        json_append(line, &text);
        buffer_append_byte(&text, '\n');
        json_decref(line);
    }
    bool ok = replace_file(backlog->outcomes_path, buffer_bytes(&text), err);
    buffer_free(&text);
    return ok;
}

static json_t *refusal_of(const char *output, const struct stored_reject *why)
{
    return allocated(json_pack("{s:s?, s:O?, s:s}", "output", output, "column", json_object_get(why->members, "column"),
                               "reason", json_text_at(why->members, "reason")));
}

static bool list_reject(const struct stored_reject *reject, void *context, struct error *err)
{
    struct listing *listing = context;
    if (json_object_get(listing->seen, reject->key))
        return true;
    json_object_set_new(listing->seen, reject->key, json_true());
    json_t *outcome = json_object_get(listing->backlog->outcomes, reject->key);
    const char *output = json_string_value(json_object_get(reject->members, "output"));
    json_t *refusals = outcome ? json_incref(outcome) : allocated(json_pack("[o]", refusal_of(output, reject)));
    struct backlog_entry entry = { listing->path, reject, outcome != NULL, refusals };
    bool ok = listing->visit(&entry, listing->context, err);
    json_decref(refusals);
    return ok;
}

static bool list_file(const char *path, void *context, struct error *err)
{
    struct listing *listing = context;
    listing->path = path;
    return stored_rejects_read(path, list_reject, listing, err);
}

bool backlog_list(const struct backlog *backlog, backlog_entry_fn *visit, void *context, struct error *err)
{
    struct listing listing = { backlog, NULL, allocated(json_object()), visit, context };
    bool ok = true;
    for (size_t i = 0; ok && i < backlog->paths.count; i++)
        ok = reject_file_visit_all(backlog->paths.items[i], list_file, &listing, err);
    json_decref(listing.seen);
    return ok;
}

void backlog_clear(struct backlog *backlog, const char *key, const char *output)
{
    json_t *kept = allocated(json_array());
    size_t index;
    json_t *refusal;
    json_array_foreach (json_object_get(backlog->outcomes, key), index, refusal) {
        if (output && strcmp(json_text_at(refusal, "output"), output) != 0)
            json_array_append(kept, refusal);
    }
    json_object_set_new(backlog->outcomes, key, kept);
}

void backlog_refuse(struct backlog *backlog, const char *key, const char *output, const struct stored_reject *why)
{
    json_array_append_new(json_object_get(backlog->outcomes, key), refusal_of(output, why));
}
