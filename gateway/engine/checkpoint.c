#include "gateway/engine/checkpoint.h"

#include <sys/param.h>
#include <time.h>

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
        .is_cut = json_object_get(json, "cut") != NULL,
        .wave_rows = (uint64_t)json_integer_at(json, "cut"),
    };
    checkpoint_assign(to, &borrowed);
}

bool checkpoint_parse(struct checkpoint *to, struct bytes text, struct error *err)
{
    json_t *json = json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL);
    int64_t version = json_integer_at(json, "version");
    checkpoint_from_json(to, json);
    json_decref(json);
    if (version > FORMAT_VERSION)
        return error_set(err, "its stored position was written by a later wavegate");
    if (version != FORMAT_VERSION || !checkpoint_is_set(to))
        return error_set(err, "its stored position is damaged: %.*s", (int)MIN(text.size, 200), text.data);
    return true;
}

int64_t wall_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t order_after(int64_t earlier)
{
    int64_t now = wall_clock();
    return MAX(now, earlier + 1);
}
