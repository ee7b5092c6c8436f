/* Tuples from a Streams TCPSink. Streams cannot replay, so they go to the journal, and the job reads from there. */
#include <inttypes.h>
#include <stdio.h>

#include "gateway/core/loop.h"
#include "gateway/streams/intake.h"
#include "gateway/streams/probe.h"
#include "gateway/streams/source_options.h"

struct streams_source {
    struct journalled_source base;
    const struct streams_source_options *options;
    struct link *link;
    struct connection *connection; /* NULL between connections, as is `intake` */
    struct intake *intake;
    struct timer *catch_up;
    struct timer *silence;
    bool has_spoken; /* the peer of this connection */
    bool timed_out;  /* since the intake was last started */
};

static struct streams_source *streams_of(struct source *source)
{
    return CONTAINER_OF(source, struct streams_source, base.source);
}

static void on_readable(void *context);

/* Reads if the journal has room, and counts the peer's silence from now on if so. */
static void pace(struct streams_source *self)
{
    if (!self->connection)
        return;
    bool reading = journal_has_room(self->base.journal);
    int64_t timeout = self->options->data_receive_timeout;
    connection_on_readable(self->connection, reading ? on_readable : NULL, self);
    if (!reading || !timer_is_running(self->catch_up))
        timer_start(self->catch_up, reading ? intake_patience(self->intake) : FOREVER);
    timer_start(self->silence, reading && timeout && !self->timed_out ? timeout : FOREVER);
}

static void end_intake(struct streams_source *self)
{
    intake_free(self->intake);
    self->intake = NULL;
    self->connection = NULL;
    timer_stop(self->catch_up);
    timer_stop(self->silence);
}

static bool finishes(const struct streams_source *self, enum intake_status status)
{
    if (status == INTAKE_FINAL && self->options->finish_on_final)
        return true;
    return (status == INTAKE_FINAL || status == INTAKE_CLOSED) && self->options->finish_on_close;
}

static void finish(struct streams_source *self, enum intake_status status)
{
    log_info(self->base.source.subject, "%s %s", connection_peer(self->connection),
             status == INTAKE_FINAL ? "sent its final punctuation and closed" : "closed, which ends the input");
    end_intake(self);
    link_stop(self->link);
    journal_append_end(self->base.journal);
}

static void note_break(struct streams_source *self, enum intake_status status, const struct error *cause)
{
    bool worked = status != INTAKE_CORRUPT && intake_record_count(self->intake) > 0;
    end_intake(self);
    char consequence[128];
    snprintf(consequence, sizeof consequence, "tuples in flight may be missing before journal sequence %" PRIu64,
             journal_next_sequence(self->base.journal));
    link_broke(self->link, cause, consequence, worked);
}

static void follow_up(struct streams_source *self, enum intake_status status, const struct error *err)
{
    if (finishes(self, status))
        finish(self, status);
    else if (status != INTAKE_OPEN)
        note_break(self, status, err);
    else
        pace(self);
}

static void on_readable(void *context)
{
    struct streams_source *self = context;
    struct error err;
    self->has_spoken = true;
    follow_up(self, intake_receive(self->intake, &err), &err);
}

static void on_catch_up(void *context)
{
    struct streams_source *self = context;
    struct error err;
    follow_up(self, intake_catch_up(self->intake, &err), &err);
}

/* The link stays open: a TCPSink discards tuples while it has no peer. But a stray connection must not keep the
 * application out. */
static void on_silence(void *context)
{
    struct streams_source *self = context;
    struct error err;
    if (!self->has_spoken && link_has_waiting_peer(self->link)) {
        error_set(&err, "it has sent nothing within data_receive_timeout, and another peer is waiting");
        note_break(self, INTAKE_CLOSED, &err);
        return;
    }
    error_set(&err,
              "no data from %s within data_receive_timeout (%g s); raise it, or set it to 0, if the application "
              "can be quiet for longer",
              connection_peer(self->connection), (double)self->options->data_receive_timeout / SECOND);
    self->timed_out = true;
    source_failed(&self->base.source, &err);
}

static void on_connected(void *context, struct connection *connection, const struct link_layout *layout)
{
    struct streams_source *self = context;
    struct error err;
    size_t max_tuple_size = (size_t)self->base.source.job->source.max_tuple_size;
    self->intake = intake_new(connection, layout, max_tuple_size, self->base.journal, &err);
    if (!self->intake) {
        link_stop(self->link);
        source_failed(&self->base.source, &err);
        return;
    }
    self->connection = connection;
    self->has_spoken = false;
    pace(self);
}

static void on_link_failed(void *context, const struct error *err)
{
    struct streams_source *self = context;
    source_failed(&self->base.source, err);
}

static void on_room(struct source *source)
{
    pace(streams_of(source));
}

static void create(struct source *source)
{
    static const struct link_handler handler = { on_connected, on_link_failed };
    struct streams_source *self = streams_of(source);
    self->options = source->options;
    self->link = link_new(&self->options->link, source->job->source.schema, source->subject, &handler, self);
    self->catch_up = timer_new(on_catch_up, self);
    self->silence = timer_new(on_silence, self);
}

/* The peer takes for delivered whatever our kernel has acknowledged. */
static void take_last_tuples(struct streams_source *self)
{
    struct error err;
    enum intake_status status = intake_drain(self->intake, &err);
    if (finishes(self, status)) {
        finish(self, status);
        return;
    }
    if (status == INTAKE_OPEN)
        error_set(&err, "the job is stopping");
    const char *peer = connection_peer(self->connection);
    end_intake(self);
    log_info(self->base.source.subject, "closing the link with %s before journal sequence %" PRIu64 ": %s", peer,
             journal_next_sequence(self->base.journal), err.text);
}

static void destroy(struct source *source)
{
    struct streams_source *self = streams_of(source);
    if (self->intake)
        take_last_tuples(self);
    link_free(self->link);
    timer_free(self->catch_up);
    timer_free(self->silence);
    journalled_close(source);
}

static void open_source(struct source *source, const json_t *recorded)
{
    journalled_open(source, recorded, streams_of(source)->options->journal_max_size, on_room);
}

static void start_intake(struct source *source)
{
    struct streams_source *self = streams_of(source);
    if (journal_has_ended(self->base.journal))
        return;
    self->timed_out = false;
    link_start(self->link);
    pace(self);
}

static void retune(struct source *source)
{
    struct streams_source *self = streams_of(source);
    journalled_set_max_size(source, self->options->journal_max_size);
    link_retune(self->link);
    pace(self);
}

static void report(struct source *source, json_t *counters)
{
    link_report(streams_of(source)->link, counters);
    journalled_report(source, counters);
}

/* An application may send a final punctuation, but nothing says that it will. */
static struct source_traits traits(const void *options, struct arena *arena)
{
    return (struct source_traits){ .is_endless = true };
}

static void probe_source(const struct job_config *job, struct probe *probe)
{
    const struct streams_source_options *options = job->source.options;
    probe_link(&options->link, job->source.schema, probe);
}

const struct source_type streams_source_type = {
    .name = "streams",
    .help = "Tuples from a TCPSink operator of IBM Streams.",
    .options = streams_source_specs,
    .options_size = sizeof(struct streams_source_options),
    .check = streams_source_check,
    .traits = traits,
    .probe = probe_source,
    .size = sizeof(struct streams_source),
    .create = create,
    .destroy = destroy,
    .open = open_source,
    .start_intake = start_intake,
    .has_dropped_rows = journalled_has_dropped_rows,
    .retune = retune,
    .report = report,
    JOURNALLED_SOURCE_OPERATIONS,
};
