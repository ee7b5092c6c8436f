#include "gateway/engine/aborts.h"

#include <inttypes.h>

#include "gateway/core/loop.h"

void aborts_init(struct aborts *aborts, const struct job_config *config)
{
    aborts->outputs = xcalloc(config->output_count + 1, sizeof(struct tally));
    aborts->rejects = &aborts->outputs[config->output_count];
    *aborts->rejects = (struct tally){ .limit = config->abort_after_rejects, .window = config->abort_window };
    aborts->enabled = config->abort_after_rejects > 0;
    for (size_t i = 0; i < config->output_count; i++) {
        const struct output_config *output = &config->outputs[i];
        aborts->outputs[i] = (struct tally){ output->name, output->abort_after_rows, output->abort_window };
        aborts->enabled |= output->abort_after_rows > 0;
    }
}

void aborts_free(struct aborts *aborts)
{
    free(aborts->outputs);
}

static int64_t now(void)
{
    return wall_clock() / 1000;
}

static void forget_old_steps(struct tally *tally)
{
    size_t old = 0;
    while (tally->window && old < tally->step_count && tally->steps[old].last_time <= now() - tally->window)
        tally->in_steps -= tally->steps[old++].count;
    tally->step_count -= old;
    if (old)
        memmove(tally->steps, tally->steps + old, tally->step_count * sizeof *tally->steps);
}

static bool in_one_step(const struct tally *tally, int64_t a, int64_t b)
{
    int64_t length = tally->window / TALLY_STEPS + 1;
    return !tally->window || a / length == b / length;
}

static void add_at(struct tally *tally, int64_t time, int64_t count)
{
    size_t used = tally->step_count;
    if (!used || (used < COUNT_OF(tally->steps) && !in_one_step(tally, tally->steps[used - 1].last_time, time)))
        tally->steps[tally->step_count++].count = 0;
    struct tally_step *step = &tally->steps[tally->step_count - 1];
    step->last_time = time;
    step->count += count;
    tally->in_steps += count;
}

static bool reaches_limit(struct tally *tally, int64_t more)
{
    forget_old_steps(tally);
    return tally->limit && tally->in_steps + more >= tally->limit;
}

bool aborts_count(struct aborts *aborts, struct tally *tally)
{
    if (!tally->limit)
        return false;
    aborts->any_in_open_wave = true;
    return reaches_limit(tally, ++tally->in_open_wave);
}

void aborts_end_wave(struct aborts *aborts)
{
    if (!aborts->any_in_open_wave)
        return;
    aborts->any_in_open_wave = false;
    for (struct tally *tally = aborts->outputs; tally <= aborts->rejects; tally++) {
        if (tally->in_open_wave)
            add_at(tally, now(), tally->in_open_wave);
        tally->in_open_wave = 0;
    }
}

bool tally_count_late(struct tally *tally)
{
    if (tally->limit)
        add_at(tally, now(), 1);
    return reaches_limit(tally, tally->in_open_wave);
}

bool tally_is_reached(struct tally *tally)
{
    return reaches_limit(tally, 0);
}

char *tally_describe(const struct tally *tally)
{
    if (tally->output)
        return xformat("output %s reached abort_after_rows: %" PRId64, tally->output, tally->limit);
    return xformat("the rejects reached abort_after_rejects: %" PRId64, tally->limit);
}

static const char *stored_name(const struct tally *tally)
{
    return tally->output ? tally->output : "";
}

json_t *aborts_to_json(const struct aborts *aborts)
{
    json_t *json = NULL;
    for (const struct tally *tally = aborts->outputs; tally <= aborts->rejects; tally++) {
        if (!tally->step_count)
            continue;
        json_t *steps = allocated(json_array());
        for (const struct tally_step *step = tally->steps; step < tally->steps + tally->step_count; step++)
            json_array_append_new(steps, json_pack("[I, I]", (json_int_t)step->last_time, (json_int_t)step->count));
        json = json ? json : allocated(json_object());
        json_object_set_new(json, stored_name(tally), steps);
    }
    return json;
}

void aborts_from_json(struct aborts *aborts, const json_t *json)
{
    for (struct tally *tally = aborts->outputs; tally <= aborts->rejects; tally++) {
        *tally = (struct tally){ tally->output, tally->limit, tally->window };
        const json_t *steps = json_object_get(json, stored_name(tally));
        for (size_t i = 0; tally->limit && i < json_array_size(steps); i++) {
            const json_t *step = json_array_get(steps, i);
            add_at(tally, json_integer_value(json_array_get(step, 0)), json_integer_value(json_array_get(step, 1)));
        }
    }
}
