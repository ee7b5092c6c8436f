#include "gateway/engine/checkpoint.h"

#include <sys/param.h>

#include "gateway/core/loop.h"

enum { FORMAT_VERSION = 1 };

void checkpoint_assign(struct checkpoint *to, const struct checkpoint *from)
{
    struct checkpoint copy = *from;
    json_incref(copy.position);
    json_incref(copy.tallies);
    checkpoint_clear(to);
    *to = copy;
}

void checkpoint_clear(struct checkpoint *checkpoint)
{
    json_decref(checkpoint->position);
    json_decref(checkpoint->tallies);
    *checkpoint = (struct checkpoint){ 0 };
}

json_t *checkpoint_to_json(const struct checkpoint *checkpoint)
{
    json_t *json = allocated(json_pack("{s:i, s:O, s:I, s:I, s:I, s:I, s:O*}", "version", FORMAT_VERSION, "position",
                                       checkpoint->position, "order", (json_int_t)checkpoint->order, "clock",
                                       (json_int_t)checkpoint->clock, "rules", (json_int_t)checkpoint->rules, "rows",
                                       (json_int_t)checkpoint->rows, "tallies", checkpoint->tallies));
    if (checkpoint->at_beginning)
        json_object_set_new(json, "at_beginning", json_true());
    if (checkpoint->is_shared)
        json_object_set_new(json, "shared", json_true());
    if (checkpoint->is_cut)
        json_object_set_new(json, "cut", json_integer((json_int_t)checkpoint->wave_rows));
    return json;
}

void checkpoint_from_json(struct checkpoint *to, const json_t *json)
{
    struct checkpoint borrowed = {
        .position = json_object_get(json, "position"),
        .order = json_integer_at(json, "order"),
        .clock = json_integer_at(json, "clock"),
        .rules = json_integer_at(json, "rules"),
        .rows = (uint64_t)json_integer_at(json, "rows"),
        .tallies = json_object_get(json, "tallies"),
        .at_beginning = json_is_true(json_object_get(json, "at_beginning")),
        .is_shared = json_is_true(json_object_get(json, "shared")),
        .is_cut = json_object_get(json, "cut") != NULL,
        .wave_rows = (uint64_t)json_integer_at(json, "cut"),
    };
    checkpoint_assign(to, &borrowed);
}

json_t *stored_checkpoints_parse(struct bytes text, struct error *err)
{
    json_t *json = json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL);
    int64_t version = json_integer_at(json, "version");
    if (version == FORMAT_VERSION && (json_object_get(json, "position") || json_object_get(json, "replay")))
        return json;
    json_decref(json);
    if (version > FORMAT_VERSION)
        error_set(err, "its stored position was written by a later wavegate");
    else
        error_set(err, "its stored position is damaged: %.*s", (int)MIN(text.size, 200), text.data);
    return NULL;
}

void stored_checkpoints_get(const json_t *stored, const char *replay, struct checkpoint *to)
{
    const json_t *of_replay = json_object_get(stored, "replay");
    checkpoint_from_json(to, !replay                                                  ? stored
                             : strcmp(json_text_at(of_replay, "source"), replay) == 0 ? of_replay
                                                                                      : NULL);
}

void stored_checkpoints_print(json_t *stored, const char *replay, const struct checkpoint *checkpoint,
                              struct buffer *out)
{
    json_t *own = checkpoint_to_json(checkpoint);
    json_t *both = !replay  ? json_incref(own)
                   : stored ? json_copy(stored)
                            : json_pack("{s:i}", "version", FORMAT_VERSION);
    if (replay)
        json_object_set_new(own, "source", json_string(replay));
    json_object_set(both, "replay", replay ? own : json_object_get(stored, "replay"));
    json_append(allocated(both), out);
    json_decref(both);
    json_decref(own);
}

int64_t order_after(int64_t earlier)
{
    int64_t now = wall_clock();
    return MAX(now, earlier + 1);
}
