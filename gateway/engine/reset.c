/* `wavegate reset`. The outputs are not touched: the ledger's reset overrules each checkpoint older than itself. */
#include <inttypes.h>
#include <stdio.h>

#include "gateway/engine/engine.h"

static void print_position(struct job *job, const char *label, const json_t *position)
{
    const struct source_type *type = job->source->type;
    struct buffer text = { 0 };
    if (type->name_position)
        type->name_position(job->source, position, &text);
    else
        json_append(position, &text);
    printf("  %-4s %s\n", label, buffer_text(&text));
    buffer_free(&text);
}

static bool print_count(struct job *job, const json_t *from, const json_t *to, const char *fate)
{
    const struct source_type *type = job->source->type;
    uint64_t rows = type->distance(job->source, from, to);
    if (rows)
        printf("%s%" PRIu64 " row%s will be %s.\n", type->counts_gaps ? "Up to " : "", rows, rows == 1 ? "" : "s",
               fate);
    return rows > 0;
}

/* False if it has none. Some lanes can move back while others move on. */
static bool print_effect(struct job *job, const json_t *from, const json_t *to)
{
    if (job->source->type->distance) {
        bool repeats = print_count(job, to, from, "repeated");
        return print_count(job, from, to, "skipped") || repeats;
    }
    if (json_equal(from, to))
        return false;
    printf("The rows between the two will be %s.\n", job->reset_edge == EDGE_EARLIEST ? "repeated" : "skipped");
    return true;
}

static void print_move(struct job *job, const json_t *from, const json_t *to)
{
    printf("Job %s moves\n", job->config->name);
    if (from)
        print_position(job, "from", from);
    print_position(job, "to", to);
    if (!from)
        puts("The state folder does not say where it stood: outputs may get rows again, or miss some.");
    else if (!print_effect(job, from, to))
        puts("No rows will be repeated or skipped.");
}

/* The outputs then hold history that a run from `earliest` could not give back: the source's own buffer was trimmed, or
 * retention has overtaken the job. */
static bool history_is_gone(struct job *job, const json_t *from, const json_t *earliest)
{
    const struct source_type *type = job->source->type;
    if (json_is_true(json_object_get(record_get(job, "committed"), "at_beginning")))
        return false;
    return (type->has_dropped_rows && type->has_dropped_rows(job->source)) ||
           (from && type->distance && type->distance(job->source, from, earliest));
}

static void print_overwrites(const struct job *job)
{
    const char *effect = job->target.at_beginning
                             ? "will replace all its data with the rows that the source has"
                             : "will not overwrite, since the source no longer has the rows that were written there";
    for (size_t i = 0; i < job->config->output_count; i++) {
        const struct output_config *output = &job->config->outputs[i];
        if (output->traits.overwrites)
            printf("Output %s %s.\n", output->name, effect);
    }
}

void reset_positions(struct job *job)
{
    const json_t *committed = record_get(job, "committed");
    bool to_earliest = job->reset_edge == EDGE_EARLIEST;
    job->last_order = json_integer_at(committed, "order");
    choose_new_target(job);
    job->target.position = job->source->type->edge(job->source, job->reset_edge);
    job->target.rows = to_earliest ? 0 : (uint64_t)json_integer_at(committed, "rows");
    bool is_outdated = json_is_true(json_object_get(committed, "shared")); /* each share has gone on from it */
    const json_t *from = is_outdated ? NULL : json_object_get(committed, "position");
    job->target.at_beginning = to_earliest && !history_is_gone(job, from, job->target.position);
    print_move(job, from, job->target.position);
    if (to_earliest)
        print_overwrites(job);

    json_t *record = job->ledger.record;
    json_object_set_new(record, "reset", checkpoint_to_json(&job->target));
    json_object_set_new(record, "committed", checkpoint_to_json(&job->target));
    json_object_set(record, "released", job->target.position);
    json_object_del(record, "outputs");
    json_object_del(record, "cuts");
    json_object_del(record, "hold");
    record_save_then(job, PHASE_ENDING);
}
