#include "gateway/engine/output.h"

#include <inttypes.h>
#include <xxhash.h>

#include "codec/base/ascii.h"
#include "gateway/engine/engine.h"

enum { MAX_LOSSES_REMEMBERED = 10000 };

void output_init(struct output *output, struct job *job, const struct output_config *config)
{
    *output = (struct output){ job, config, xformat("%s, output %s", job->subject, config->name) };
    output->counters = allocated(json_object());
    output->losses_logged = allocated(json_object());
}

void add_counters(json_t *counters, json_t *more)
{
    const char *name;
    json_t *count;
    json_object_foreach (more, name, count)
        if (json_is_integer(count))
            json_object_set_new(counters, name,
                                json_integer(json_integer_value(count) + json_integer_at(counters, name)));
    json_decref(more);
}

json_t *output_counters(const struct output *output)
{
    json_t *counters = allocated(json_object());
    if (output->sink && output->config->type->report)
        output->config->type->report(output->sink, counters);
    add_counters(counters, json_incref(output->counters));
    return counters;
}

void output_shut(struct output *output)
{
    if (!output->sink)
        return;
    json_t *counters = output_counters(output);
    json_decref(output->counters);
    output->counters = counters;
    output->config->type->destroy(output->sink);
    config_release(output->sink_origin);
    free(output->sink);
    output->sink = NULL;
    schema_release(output->reviewed); /* the next sink may have other options */
    output->reviewed = NULL;
    output->state = OUTPUT_CLOSED;
    output->retry = (struct retry){ 0 };
    output->has_failed = output->has_finished = false;
}

void output_free(struct output *output)
{
    output_shut(output);
    schema_release(output->schema);
    json_decref(output->stored);
    checkpoint_clear(&output->found);
    checkpoint_clear(&output->checkpoint);
    buffer_free(&output->checkpoint_text);
    json_decref(output->counters);
    json_decref(output->losses_logged);
    output_free_rows(output);
    free(output->key);
    free(output->subject);
}

void output_set_source(struct output *output, const char *identity)
{
    const struct output_config *config = output->config;
    const char *job_name = output->job->config->name;
    char *whole = xformat("%s\n%s\n%s\n%s\n%s", job_name, config->name, config->type->name,
                          config->type->target(config->options), identity);
    char *key = xformat("%.80s.%.80s.%016" PRIx64, job_name, config->name, XXH64(whole, strlen(whole), 0));
    for (char *at = key; *(at += strspn(at, NAME_CHARACTERS));)
        *at = '_';
    free(whole);

    if (output->key && strcmp(output->key, key) == 0) {
        free(key);
        return;
    }
    output_shut(output);
    checkpoint_clear(&output->checkpoint);
    free(output->key);
    output->key = key;
}

static void begin_step(struct output *output, enum output_state state)
{
    output->state = state;
    output->busy_since = loop_now();
    if (output->job->next_config) /* it must time the step */
        job_wake(output->job);
}

void output_open(struct output *output)
{
    const struct sink_type *type = output->config->type;
    if (!output->sink) {
        output->sink = xcalloc(1, type->size);
        *output->sink =
            (struct sink){ output->job->config, output->config, output->config->options, output->subject, output };
        output->sink_origin = config_retain(output->job->config->owner);
        type->create(output->sink);
    }
    json_decref(output->stored);
    output->stored = NULL;
    checkpoint_clear(&output->found);
    output->has_uncommitted = false;
    begin_step(output, OUTPUT_OPENING);
    type->open(output->sink, output->key);
}

void output_free_rows(struct output *output)
{
    free(output->rows);
    free(output->source_indexes);
    output->rows = NULL;
    output->source_indexes = NULL;
    output->capacity = 0;
}

void output_clear_rows(struct output *output, size_t count)
{
    if (count > output->capacity) {
        output->capacity = count + count / 4;
        output->rows = xrealloc(output->rows, output->capacity, sizeof *output->rows);
        output->source_indexes = xrealloc(output->source_indexes, output->capacity, sizeof *output->source_indexes);
    }
    output->write = (struct rows){ .items = output->rows };
    output->slice_counts = (struct row_counts){ 0 };
}

static void log_loss_once(struct output *output, const char *loss)
{
    if (json_object_get(output->losses_logged, loss))
        return;
    if (json_object_size(output->losses_logged) >= MAX_LOSSES_REMEMBERED)
        json_object_clear(output->losses_logged);
    json_object_set_new_nocheck(output->losses_logged, loss, json_true());
    log_warning(output->subject, "%s", loss);
}

static bool review(struct output *output, struct schema *schema, struct error *err)
{
    const struct output_config *config = output->config;
    if (!config->type->review || (output->reviewed && schema_equal(output->reviewed, schema)))
        return true;
    struct buffer losses = { 0 };
    bool ok = config->type->review(config->options, schema, &losses, err);
    buffer_text(&losses);
    for (char *rest = losses.data, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            log_loss_once(output, line);
    buffer_free(&losses);
    schema_release(output->reviewed);
    output->reviewed = ok ? schema_retain(schema) : NULL;
    return ok;
}

void output_write(struct output *output)
{
    row_counts_add(&output->open_counts, &output->slice_counts);
    if (!output->write.schema)
        return;
    schema_retain(output->write.schema);
    schema_release(output->schema);
    output->schema = output->write.schema;
    if (!output->write.count)
        return;
    struct error err;
    begin_step(output, OUTPUT_WRITING);
    output->has_uncommitted = true;
    if (review(output, output->write.schema, &err))
        output->config->type->write(output->sink, &output->write);
    else
        sink_failed(output->sink, &err);
}

static const char *replay_of(const struct output *output)
{
    return output->job->config->replay ? output->job->identity : NULL;
}

void output_commit(struct output *output, const struct checkpoint *checkpoint)
{
    output->checkpoint_text.size = 0;
    stored_checkpoints_print(output->stored, replay_of(output), checkpoint, &output->checkpoint_text);
    begin_step(output, OUTPUT_COMMITTING);
    output->config->type->commit(output->sink, buffer_text(&output->checkpoint_text));
}

void output_finish(struct output *output)
{
    if (output->has_finished || !output->config->type->finish)
        return;
    begin_step(output, OUTPUT_FINISHING);
    output->config->type->finish(output->sink);
}

void output_move_to(struct output *output, const struct checkpoint *checkpoint)
{
    if (checkpoint->order == output->open_order) {
        struct output *counted = &job_whole(output->job)->outputs[output - output->job->outputs];
        row_counts_add(&counted->counts, &output->open_counts);
        meter_add(&counted->rows_delivered, output->open_counts.delivered);
        counted->rows_passed += checkpoint->rows - output->checkpoint.rows;
    }
    output->open_order = -1;
    checkpoint_assign(&output->checkpoint, checkpoint);
}

void sink_done(struct sink *sink)
{
    struct output *output = sink->owner;
    if (!output_is_busy(output))
        return;
    if (output->state == OUTPUT_COMMITTING) {
        output->has_uncommitted = false;
        output_move_to(output, &output->job->target);
        if (output->config->traits.is_forgetful)
            record_output(output);
        retry_succeeded(&output->retry, output->subject);
    }
    output->has_finished |= output->state == OUTPUT_FINISHING;
    output->state = OUTPUT_READY;
    job_wake(output->job);
}

void sink_failed(struct sink *sink, const struct error *err)
{
    struct output *output = sink->owner;
    if (output->has_failed || (output->state == OUTPUT_CLOSED && err->transient))
        return;
    output->state = OUTPUT_CLOSED;
    output->has_failed = !err->transient;
    if (!output->fails_to_replay)
        last_error_set(&output->last_error, err);
    if (output->has_failed)
        job_note_failure(output->job, output->subject, err);
    else if (!output->fails_to_replay)
        retry_later(&output->retry, output->subject, err);
    output->fails_to_replay = false;
    job_wake(output->job);
}

void sink_give_way(struct sink *sink)
{
    sink->owner->fails_to_replay = true;
    sink_failed(sink, &(struct error){ .transient = true });
}

void sink_found_checkpoint(struct sink *sink, struct bytes checkpoint)
{
    struct output *output = sink->owner;
    struct error err;
    json_decref(output->stored);
    output->stored = stored_checkpoints_parse(checkpoint, &err);
    stored_checkpoints_get(output->stored, replay_of(output), &output->found);
    if (!output->stored)
        sink_failed(sink, &err);
}

bool sink_is_at_beginning(const struct sink *sink)
{
    return sink->owner->checkpoint.at_beginning && !sink->job->replay;
}

void sink_append_checkpoint(const struct sink *sink, struct buffer *out)
{
    const struct output *output = sink->owner;
    stored_checkpoints_print(output->stored, replay_of(output), &output->checkpoint, out);
}

struct schema *sink_schema(const struct sink *sink)
{
    return sink->owner->schema ? sink->owner->schema : sink->config->schema;
}

bool sink_gets_marked_waves(const struct sink *sink)
{
    return source_wave_mark(sink->owner->job->source) != MARK_NO;
}

bool sink_writes_share(const struct sink *sink)
{
    return sink->owner->job->whole != NULL;
}

void sink_reject(struct sink *sink, const struct row *row, const struct error *err)
{
    struct output *output = sink->owner;
    output->open_counts.delivered--;
    output->open_counts.rejected++;
    router_reject_late(&output->job->router, output, output->source_indexes[row - output->rows], err);
}

void sink_reject_on_replay(struct sink *sink, struct origin origin, const struct error *err)
{
    struct output *output = sink->owner;
    withheld_add(rejects_withheld(output->job->rejects), &(struct reject_key){ output->reject_scope, origin }, err);
    output->fails_to_replay = true;
}
