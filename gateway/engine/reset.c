/* `wavegate reset`. The outputs are not touched: the ledger's reset overrules each checkpoint older than itself. */
#include <inttypes.h>
#include <stdio.h>

#include "gateway/engine/engine.h"

static void append_effect(struct job *job, const json_t *from, const json_t *to, struct buffer *out)
{
    const struct source_type *type = job->config->source.type;
    if (!from) {
        buffer_append_text(out, "The state folder has no earlier position: outputs may get rows again, or miss some.");
        return;
    }
    int64_t rows = type->distance ? type->distance(job->source, from, to) : 0;
    if (json_equal(from, to) || (type->distance && !rows))
        buffer_append_text(out, "No rows will be repeated or skipped.");
    else if (type->distance)
        buffer_printf(out, "%" PRId64 " rows will be %s.", rows < 0 ? -rows : rows, rows < 0 ? "repeated" : "skipped");
    else
        buffer_printf(out, "The rows between the two will be %s.",
                      job->reset_edge == EDGE_EARLIEST ? "repeated" : "skipped");
}

static void print_move(struct job *job, const json_t *from, const json_t *to)
{
    struct buffer text = { 0 };
    buffer_printf(&text, "Job %s moves", job->config->name);
    if (from) {
        buffer_append_text(&text, " from ");
        json_append(from, &text);
    }
    buffer_append_text(&text, " to ");
    json_append(to, &text);
    buffer_append_text(&text, ".\n");
    append_effect(job, from, to, &text);
    puts(buffer_text(&text));
    buffer_free(&text);
}

void reset_positions(struct job *job)
{
    const json_t *committed = record_get(job, "committed");
    bool to_earliest = job->reset_edge == EDGE_EARLIEST;
    job->last_order = json_integer_at(committed, "order");
    choose_new_target(job);
    job->target.position = job->config->source.type->edge(job->source, job->reset_edge);
    job->target.rows = to_earliest ? 0 : (uint64_t)json_integer_at(committed, "rows");
    job->target.at_beginning = to_earliest;
    print_move(job, json_object_get(committed, "position"), job->target.position);

    json_t *record = job->ledger.record;
    json_object_set_new(record, "reset", checkpoint_to_json(&job->target));
    json_object_set_new(record, "committed", checkpoint_to_json(&job->target));
    json_object_set(record, "released", job->target.position);
    json_object_del(record, "outputs");
    json_object_del(record, "cuts");
    json_object_del(record, "hold");
    record_save_then(job, PHASE_ENDING);
}
