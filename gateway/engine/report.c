/* A job's state as one JSON object. `wavegate status`, the metrics and the page are all made from it, and
 * docs/monitoring.md describes it. Taking it does no I/O. */
#include "codec/name_index.h"
#include "gateway/config/tables.h"
#include "gateway/engine/engine.h"

enum { RATE_SECONDS = 10 };

/* An output that spends this long on one step is stalled. */
static const int64_t stall_time = 10 * SECOND;

static const char *const output_state_names[] = {
    [OUTPUT_CLOSED] = "closed",   [OUTPUT_OPENING] = "opening",       [OUTPUT_READY] = "ready",
    [OUTPUT_WRITING] = "writing", [OUTPUT_COMMITTING] = "committing", [OUTPUT_FINISHING] = "finishing",
};

static json_t *seconds(int64_t milliseconds)
{
    return json_real((double)milliseconds / SECOND);
}

/* Throughout, NULL leaves the member out. */
static json_t *age_of(int64_t time)
{
    return time ? seconds(loop_now() - time) : NULL;
}

static json_t *report_error(const struct last_error *last)
{
    return last->at ? json_pack("{s:o, s:o}", "text", json_of_text(last->err.text), "age_seconds", age_of(last->at))
                    : NULL;
}

static void add_rate(json_t *report, const struct meter *meter)
{
    json_object_set_new(report, "rows_per_second", json_real(meter_rate(meter, RATE_SECONDS)));
    json_object_set_new(report, "rows_by_second", meter_history(meter));
}

/* What the adapter says is wrong comes first, as it is the more exact. */
static void add_details(json_t *report, json_t *details, const char *problem)
{
    json_t *own = json_object_get(details, "problem");
    if (own || problem)
        json_object_set_new(report, "problem", own ? json_incref(own) : json_of_text(problem));
    json_object_del(details, "problem");
    json_object_set_new(report, "details", details);
}

static json_t *report_source(struct job *job)
{
    const struct history *history = &job->history;
    json_t *report =
        allocated(json_pack("{s:s, s:o*, s:o*}", "type", job->source->type->name, "idle_seconds",
                            age_of(history->last_row_at), "last_error", report_error(&history->source_error)));
    add_rate(report, &history->rows_read);
    double share = job->source->type->progress ? job->source->type->progress(job->source) : -1;
    if (share >= 0)
        json_object_set_new(report, "share_read", json_real(share));
    if (job->phase == PHASE_SCOUTING)
        json_object_set_new(report, "looks_ahead", json_true());
    bool has_outage = job->source_state != SOURCE_OPEN && job->source_retry.delay;
    add_details(report, source_counters(job), has_outage ? history->source_error.err.text : NULL);
    return report;
}

static const char *problem_of(const struct output *output)
{
    if (output->retry.delay && (output->state == OUTPUT_CLOSED || output->state == OUTPUT_OPENING))
        return output->last_error.err.text;
    if (output_is_busy(output) && loop_now() - output->busy_since >= stall_time)
        return "it has not answered for over 10 s";
    return NULL;
}

static json_t *report_output(struct job *job, const struct output *output)
{
    const struct output_config *config = output->config;
    uint64_t pending = pending_rows(job, output);
    uint64_t read = output->rows_passed + pending;
    bool is_sharing = job->phase == PHASE_SHARING;
    json_t *report =
        allocated(json_pack("{s:s, s:s, s:o, s:s, s:o*, s:O*, s:I, s:I, s:I, s:I, s:I, s:o*}", "name", config->name,
                            "type", config->type->name, "target", json_of_text(config->type->target(config->options)),
                            "state", is_sharing ? "shared" : output_state_names[output->state], "busy_seconds",
                            age_of(output_is_busy(output) ? output->busy_since : 0), "position",
                            is_sharing ? NULL : output->checkpoint.position, "read", (json_int_t)read, "delivered",
                            (json_int_t)output->counts.delivered, "filtered", (json_int_t)output->counts.filtered,
                            "rejected", (json_int_t)output->counts.rejected, "pending", (json_int_t)pending,
                            "last_error", report_error(&output->last_error)));
    add_rate(report, &output->rows_delivered);
    add_details(report, output_counters(output), problem_of(output));
    return report;
}

static json_t *report_waves(const struct job *job)
{
    json_t *recent = allocated(json_array());
    const struct recent_commit *commits = job->history.commits;
    for (const struct recent_commit *commit = commits; commit < commits + RECENT_COMMITS && commit->at; commit++)
        json_array_append_new(recent, json_pack("{s:o, s:I, s:I, s:o}", "age_seconds", age_of(commit->at), "rows",
                                                (json_int_t)commit->rows, "waves", (json_int_t)commit->waves, "seconds",
                                                seconds(commit->duration)));
    const struct feed *feed = &job->feed;
    return json_pack("{s:s, s:I, s:o*, s:I, s:o}", "mark", wave_mark_names[source_wave_mark(job->source)], "open_rows",
                     (json_int_t)feed->wave_rows, "open_seconds", age_of(feed->wave_rows ? feed->wave_opened_at : 0),
                     "commits", (json_int_t)job->commit_count, "recent", recent);
}

static json_t *report_rejects(const struct job *job)
{
    json_t *reasons = allocated(json_array());
    const char *key;
    json_t *kind;
    json_object_foreach (job->history.reject_reasons, key, kind)
        json_array_append_new(reasons, json_copy(kind));
    return reasons;
}

/* The columns that a list names, in lower case and as keys. A path selects a part of its column. */
static json_t *columns_listed(const char *const *names, size_t count, struct arena *arena)
{
    json_t *listed = allocated(json_object());
    for (size_t i = 0; i < count; i++) {
        const char *name = name_in_lower_case(names[i], arena);
        for (const char *end = strchr(name, '\0'); end; end = memrchr(name, '.', (size_t)(end - name)))
            json_object_setn_new_nocheck(listed, name, (size_t)(end - name), json_true());
    }
    return listed;
}

static json_t *report_columns(const struct job *job)
{
    const struct plan *plan = &job->router.plans[0];
    const struct source_config *source = &job->config->source;
    const struct schema *schema = plan->schema ? plan->schema : source->row_schema;
    if (source->written_rules.columns)
        schema = source->written_rules.columns;
    struct name_list available = plan->transform ? transform_available(plan->transform) : (struct name_list){ 0 };
    const struct text_list *select = &job->config->written_rules.select;

    json_t *columns = allocated(json_array());
    struct arena arena = { 0 };
    json_t *kept = columns_listed(select->items, select->count, &arena);
    json_t *left_out = columns_listed(available.names, available.count, &arena);
    for (uint32_t i = 0; schema && i < schema->tuple->count; i++) {
        const struct field *field = &schema->tuple->fields[i];
        const char *key = name_in_lower_case(field->name, &arena);
        bool selected = !select->count || json_object_get(kept, key);
        json_array_append_new(columns, json_pack("{s:o, s:o, s:b, s:b}", "name", json_of_text(field->name), "type",
                                                 json_of_text(type_text(field->type, &arena)), "selected", selected,
                                                 "new", !selected && json_object_get(left_out, key)));
    }
    json_decref(kept);
    json_decref(left_out);
    arena_free(&arena);
    return columns;
}

static json_t *report_select(const struct text_list *select)
{
    json_t *listed = allocated(json_array());
    for (size_t i = 0; i < select->count; i++)
        json_array_append_new(listed, json_of_text(select->items[i]));
    return listed;
}

static const char *state_of(const struct job *job)
{
    if (job->phase == PHASE_HELD)
        return "held";
    if (job->is_stopping)
        return "stopping";
    if (job->next_config)
        return "reloading";
    return job->phase < PHASE_PLANNING ? "opening" : "running";
}

/* The first thing to mend. */
static json_t *find_problem(const struct job *job, const json_t *report)
{
    const char *hold = json_text_at(record_get(job, "hold"), "reason");
    if (*hold)
        return json_sprintf("aborted: %s; it is held until `wavegate resume`", hold);
    if (job->has_failed)
        return json_of_text(job->history.failure.err.text);
    if (job->ledger.failed)
        return json_of_text(job->ledger.err.text);
    if (rejects_failure(job->rejects))
        return json_of_text(rejects_failure(job->rejects));
    size_t index;
    const json_t *output;
    json_array_foreach (json_object_get(report, "outputs"), index, output)
        if (json_object_get(output, "problem"))
            return json_sprintf("output %s: %s", json_text_at(output, "name"), json_text_at(output, "problem"));
    const json_t *share;
    json_array_foreach (json_object_get(report, "shares"), index, share)
        if (json_object_get(share, "problem"))
            return json_sprintf("share %s: %s", json_text_at(share, "name"), json_text_at(share, "problem"));
    const char *at_source = json_text_at(json_object_get(report, "source"), "problem");
    return *at_source ? json_sprintf("source: %s", at_source) : NULL;
}

static json_t *report_shares(struct job *job)
{
    json_t *shares = allocated(json_array());
    FOR_EACH_SHARE (share, job) {
        json_t *report = job_report(share);
        const json_t *details = json_object_get(json_object_get(report, "source"), "details");
        json_array_insert_new(shares, 0,
                              json_pack("{s:s, s:s, s:O*, s:O*, s:O*}", "name", share->share, "state", state_of(share),
                                        "position", share->committed.position, "lag", json_object_get(details, "lag"),
                                        "problem", json_object_get(report, "problem")));
        json_decref(report);
    }
    return shares;
}

json_t *job_report(struct job *job)
{
    json_t *outputs = allocated(json_array());
    FOR_EACH_OUTPUT (output, job)
        json_array_append_new(outputs, report_output(job, output));
    json_t *report = allocated(json_pack("{s:s, s:s, s:o*, s:o, s:o, s:o, s:o, s:o}", "name", job->config->name,
                                         "state", state_of(job), "last_failure", report_error(&job->history.failure),
                                         "source", report_source(job), "waves", report_waves(job), "outputs", outputs,
                                         "rejects", report_rejects(job), "columns", report_columns(job)));
    json_object_set_new(report, "select", report_select(&job->config->written_rules.select));
    if (job->phase == PHASE_SHARING)
        json_object_set_new(report, "shares", report_shares(job));
    json_t *problem = find_problem(job, report);
    if (problem)
        json_object_set_new(report, "problem", problem);
    return report;
}
