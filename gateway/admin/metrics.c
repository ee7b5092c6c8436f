#include "gateway/admin/metrics.h"

/* Where in the report a metric's path starts. Each adds its labels. */
enum scope { OF_SERVICE, OF_JOB, OF_OUTPUT };

/* Appends the samples that a member of the report gives. `series` is the name and labels so far, without the brace that
 * closes them. `value` is NULL if the report lacks the member. */
typedef void sample_fn(const char *series, const json_t *value, struct buffer *out);

/* Labels are only names and words of the gateway's own, none of which needs escaping. */
static void append_sample(const char *series, const char *label, const char *word, double value, struct buffer *out)
{
    bool has_labels = series[strlen(series) - 1] != '{';
    buffer_append(out, series, strlen(series) - (has_labels || label ? 0 : 1));
    if (label)
        buffer_printf(out, "%s%s=\"%s\"", has_labels ? "," : "", label, word);
    buffer_printf(out, "%s %.15g\n", has_labels || label ? "}" : "", value);
}

static void as_number(const char *series, const json_t *value, struct buffer *out)
{
    if (value)
        append_sample(series, NULL, NULL, json_number_value(value), out);
}

static void as_absence(const char *series, const json_t *value, struct buffer *out)
{
    append_sample(series, NULL, NULL, !value, out);
}

static void as_connected(const char *series, const json_t *value, struct buffer *out)
{
    if (value)
        append_sample(series, NULL, NULL, strcmp(json_string_value(value), "connected") == 0, out);
}

static void as_version(const char *series, const json_t *value, struct buffer *out)
{
    append_sample(series, "version", json_string_value(value), 1, out);
}

static void as_state(const char *series, const json_t *value, struct buffer *out)
{
    append_sample(series, "state", json_string_value(value), 1, out);
}

static void as_events(const char *series, const json_t *details, struct buffer *out)
{
    const char *name;
    const json_t *value;
    json_object_foreach ((json_t *)details, name, value)
        if (json_is_integer(value) && strcmp(name, "lag") != 0)
            append_sample(series, "event", name, json_number_value(value), out);
}

/* A name that ends in _total is a counter, and any other a gauge. */
static const struct metric {
    const char *name;
    enum scope scope;
    const char *path;
    sample_fn *sample;
    const char *help;
} metrics[] = {
    { "build_info", OF_SERVICE, "version", as_version, "The version, as a label." },
    { "uptime_seconds", OF_SERVICE, "uptime_seconds", as_number, "The time since the service started." },
    { "reloads_total", OF_SERVICE, "reloads.count", as_number, "Reloads, refused ones included." },
    { "last_reload_successful", OF_SERVICE, "reloads.last_refusal", as_absence, "0 if the last reload was refused." },
    { "job_healthy", OF_JOB, "problem", as_absence, "0 if the job has a problem, which `wavegate status` names." },
    { "job_state", OF_JOB, "state", as_state, "The job's state, as a label." },
    { "job_commits_total", OF_JOB, "waves.commits", as_number, "Commits that have reached every output." },
    { "job_open_wave_rows", OF_JOB, "waves.open_rows", as_number, "The rows so far of the marked wave that is open." },
    { "job_open_wave_age_seconds", OF_JOB, "waves.open_seconds", as_number, "The time since that wave's first row." },
    { "source_idle_seconds", OF_JOB, "source.idle_seconds", as_number, "The time since the job last read a row." },
    { "source_connected", OF_JOB, "source.details.link", as_connected, "1 while the link from Streams is up." },
    { "source_lag", OF_JOB, "source.details.lag", as_number, "The offsets in the topic that the job has yet to read." },
    { "source_poll_age_seconds", OF_JOB, "source.details.poll_age_seconds", as_number,
      "The time since the source's system last answered." },
    { "source_events_total", OF_JOB, "source.details", as_events, "The source's own counts, such as breaks." },
    { "journal_bytes", OF_JOB, "source.details.journal.bytes", as_number, "The journal's size." },
    { "journal_max_bytes", OF_JOB, "source.details.journal.max_bytes", as_number, "Its limit, journal_max_size." },
    { "journal_left_seconds", OF_JOB, "source.details.journal.seconds_left", as_number,
      "How long its room would last with no commit, at the last minute's intake." },
    { "output_healthy", OF_OUTPUT, "problem", as_absence, "0 if the output has an outage or is stalled." },
    { "output_connected", OF_OUTPUT, "details.link", as_connected, "1 while the link to Streams is up." },
    { "output_busy_seconds", OF_OUTPUT, "busy_seconds", as_number, "How long the job has waited for its answer." },
    { "output_delivered_rows_total", OF_OUTPUT, "delivered", as_number, "Rows that the output has committed." },
    { "output_filtered_rows_total", OF_OUTPUT, "filtered", as_number, "Rows that its constraint kept from it." },
    { "output_rejected_rows_total", OF_OUTPUT, "rejected", as_number, "Rows that went to the rejects instead." },
    { "output_pending_rows", OF_OUTPUT, "pending", as_number, "Rows read or journalled that it has not committed." },
    { "output_events_total", OF_OUTPUT, "details", as_events, "The output's own counts, such as breaks." },
};

static const json_t *follow(const json_t *json, const char *path)
{
    size_t length = strcspn(path, ".");
    const json_t *member = json_object_getn(json, path, length);
    return path[length] ? follow(member, path + length + 1) : member;
}

/* Prometheus keeps the label `job` for the scrape. */
static void write_samples(const struct metric *metric, const json_t *from, const json_t *job, struct buffer *out)
{
    struct buffer series = { 0 };
    buffer_printf(&series, "wavegate_%s{", metric->name);
    if (metric->scope != OF_SERVICE)
        buffer_printf(&series, "job_name=\"%s\"", json_text_at(job, "name"));
    if (metric->scope == OF_OUTPUT)
        buffer_printf(&series, ",output=\"%s\"", json_text_at(from, "name"));
    metric->sample(buffer_text(&series), follow(from, metric->path), out);
    buffer_free(&series);
}

static void write_metric(const struct metric *metric, const json_t *report, struct buffer *out)
{
    buffer_printf(out, "# HELP wavegate_%s %s\n# TYPE wavegate_%s %s\n", metric->name, metric->help, metric->name,
                  strstr(metric->name, "_total") ? "counter" : "gauge");
    if (metric->scope == OF_SERVICE)
        write_samples(metric, report, NULL, out);
    size_t index;
    const json_t *job;
    json_array_foreach (json_object_get(report, "jobs"), index, job) {
        const json_t *outputs = json_object_get(job, "outputs");
        if (metric->scope == OF_JOB)
            write_samples(metric, job, job, out);
        for (size_t i = 0; metric->scope == OF_OUTPUT && i < json_array_size(outputs); i++)
            write_samples(metric, json_array_get(outputs, i), job, out);
    }
}

void metrics_write(const json_t *report, struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        write_metric(&metrics[i], report, out);
}
