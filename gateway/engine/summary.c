/* What a job has done since the process began. */
#include <inttypes.h>
#include <sys/param.h>

#include "gateway/engine/engine.h"

uint64_t pending_rows(struct job *job, const struct output *output)
{
    const struct source_type *type = job->source->type;
    struct checkpoint at = { 0 };
    if (checkpoint_is_set(&output->checkpoint))
        checkpoint_assign(&at, &output->checkpoint);
    else
        checkpoint_from_json(&at, record_get(job, "committed"));

    uint64_t pending = MAX(job->most_rows_read, at.rows) - at.rows;
    if (type->start_intake && job->identity) {
        json_t *start = at.position ? json_incref(at.position) : type->edge(job->source, EDGE_START);
        json_t *end = type->edge(job->source, EDGE_LATEST);
        pending = type->distance(job->source, start, end);
        json_decref(start);
        json_decref(end);
    }
    checkpoint_clear(&at);
    FOR_EACH_SHARE (share, job)
        pending += pending_rows(share, &share->outputs[output - job->outputs]);
    return pending;
}

/* Appends the counters that are not zero. Takes the reference. */
static void append_counters(json_t *counters, struct buffer *out)
{
    const char *name;
    json_t *value;
    json_object_foreach (counters, name, value) {
        if (json_integer_value(value))
            buffer_printf(out, "%s%s: %lld", out->size ? "; " : "", name, json_integer_value(value));
    }
    json_decref(counters);
}

json_t *source_counters(struct job *job)
{
    json_t *counters = allocated(json_object());
    if (job->source->type->report)
        job->source->type->report(job->source, counters);
    add_counters(counters, json_incref(job->shares.source_counters));
    FOR_EACH_SHARE (share, job)
        add_counters(counters, source_counters(share));
    return counters;
}

void job_log_summary(struct job *job)
{
    struct buffer text = { 0 };
    append_counters(source_counters(job), &text);
    if (text.size)
        log_info(job->source_subject, "%s", buffer_text(&text));

    FOR_EACH_OUTPUT (output, job) {
        const struct row_counts *counts = &output->counts;
        uint64_t pending = pending_rows(job, output);
        text.size = 0;
        buffer_printf(&text,
                      "%" PRIu64 " read = %" PRIu64 " delivered + %" PRIu64 " filtered + %" PRIu64
                      " rejected + %" PRIu64 " pending",
                      output->rows_passed + pending, counts->delivered, counts->filtered, counts->rejected, pending);
        append_counters(output_counters(output), &text);
        log_info(output->subject, "%s", buffer_text(&text));
    }
    buffer_free(&text);
}
