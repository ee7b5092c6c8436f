/* Keeps the ledger up to date with the job. ledger.h lists what is in it. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "gateway/engine/engine.h"
#include "gateway/engine/inputs.h"

void record_adopt_source(struct job *job)
{
    json_t *record = job->ledger.record;
    json_t *identity = json_of_text(job->identity);
    if (!json_equal(record_get(job, "source"), identity)) {
        if (json_integer_at(record_get(job, "committed"), "rows") && !job->config->replay)
            log_warning(job->subject, "the source was %s and is now %s, so the positions in the old one do not apply",
                        json_text_at(record, "source"), job->identity);
        json_t *version = json_incref(record_get(job, "version"));
        json_t *inputs = json_incref(record_get(job, "inputs"));
        json_object_clear(record);
        json_object_set_new(record, "version", version);
        json_object_set_new(record, "inputs", inputs);
        json_object_set(record, "source", identity);
    }
    json_decref(identity);
    if (!job->whole)
        inputs_note(job->config, record);
}

struct rules_key {
    char text[24];
};

static struct rules_key rules_key(int64_t hash)
{
    struct rules_key key;
    snprintf(key.text, sizeof key.text, "%" PRId64, hash);
    return key;
}

const json_t *record_find_rules(const struct job *job, int64_t hash)
{
    return json_object_get(record_get(job, "rules"), rules_key(hash).text);
}

static void keep_rules(const struct job *job, json_t *kept, int64_t hash)
{
    json_t *rules = hash == job->rules_hash ? job->config->rules : (json_t *)record_find_rules(job, hash);
    if (rules)
        json_object_set(kept, rules_key(hash).text, rules);
}

/* Keeps the cuts that some output has yet to pass, with their rules. The one that holds the job always stays. */
static void keep_cuts(struct job *job, json_t *rules)
{
    json_t *kept = allocated(json_array());
    size_t index;
    json_t *cut;
    json_array_foreach (record_get(job, "cuts"), index, cut) {
        int64_t order = json_integer_at(cut, "order");
        job->last_order = MAX(job->last_order, order);
        if (order > job->committed.order || order == json_integer_at(record_get(job, "hold"), "order")) {
            json_array_append(kept, cut);
            keep_rules(job, rules, json_integer_at(cut, "rules"));
        }
    }
    json_object_set_new(job->ledger.record, "cuts", kept);
}

void record_outputs(struct job *job)
{
    json_t *outputs = allocated(json_object());
    json_t *rules = allocated(json_object());
    const struct checkpoint *earliest = &job->outputs[0].checkpoint;
    keep_rules(job, rules, job->rules_hash);
    FOR_EACH_OUTPUT (output, job) {
        json_object_set_new(outputs, output->key, checkpoint_to_json(&output->checkpoint));
        keep_rules(job, rules, output->checkpoint.rules);
        job->last_order = MAX(job->last_order, output->checkpoint.order);
        if (output->checkpoint.order < earliest->order)
            earliest = &output->checkpoint;
    }
    checkpoint_assign(&job->committed, earliest);
    keep_cuts(job, rules);
    json_object_set_new(job->ledger.record, "committed", checkpoint_to_json(&job->committed));
    json_object_set_new(job->ledger.record, "outputs", outputs);
    json_object_set_new(job->ledger.record, "rules", rules);
}

void record_output(const struct output *output)
{
    json_object_set_new(record_get(output->job, "outputs"), output->key, checkpoint_to_json(&output->checkpoint));
    record_save_soon(output->job);
}

void record_release(struct job *job)
{
    json_object_set(job->ledger.record, "released", job->committed.position);
}

bool record_is_released(const struct job *job)
{
    return job->note_at == FOREVER && json_equal(record_get(job, "released"), job->committed.position);
}

void record_save_soon(struct job *job)
{
    job->note_at = MIN(job->note_at, loop_now() + SECOND);
    job_wake_at(job, job->note_at);
}

void record_save(struct job *job)
{
    job->note_at = FOREVER;
    ledger_save(&job->ledger);
}

void record_save_then(struct job *job, enum job_phase phase)
{
    record_save(job);
    job->after_noting = phase;
    job_enter(job, PHASE_NOTING);
}

void step_noting(struct job *job)
{
    if (ledger_is_busy(&job->ledger))
        return;
    if (job->is_resetting && job->ledger.failed)
        job_fail(job, &job->ledger.err);
    else if (job->is_resetting)
        job_end(job, JOB_FINISHED);
    else if (!job->ledger.failed)
        job_enter(job, job->after_noting);
}

void record_on_idle(void *context)
{
    struct job *job = context;
    const struct source_type *type = job->source->type;
    job_wake(job);
    if (!job->ledger.record)
        return;
    if (job->ledger.failed) {
        retry_later(&job->ledger_retry, job->subject, &job->ledger.err);
        job->note_at = job->ledger_retry.at;
    } else {
        retry_succeeded(&job->ledger_retry, job->subject);
    }
    /* On a full disk, only a release can make room for the save. */
    const json_t *released = json_object_get(job->ledger.failed ? job->ledger.record : job->ledger.saved, "released");
    if (released && type->release && job->source_state == SOURCE_OPEN)
        type->release(job->source, released);
}
