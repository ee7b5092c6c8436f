/* Tuples to a Streams TCPSource. It never answers, so a commit ends when its TCP has acknowledged every byte. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "gateway/core/loop.h"
#include "gateway/engine/sink.h"
#include "gateway/streams/link.h"
#include "gateway/streams/outbox.h"
#include "gateway/streams/output_options.h"
#include "gateway/streams/probe.h"

/* No event tells of an acknowledgement, so it is looked for at intervals that grow to this. */
enum { LONGEST_ACKNOWLEDGEMENT_POLL = 100 };

enum step {
    STEP_CLOSED, /* not yet opened, or failed since */
    STEP_NONE,
    STEP_WRITE,
    STEP_COMMIT,
    STEP_QUEUE_FINAL,
    STEP_DELIVER_FINAL,
};

struct streams_sink {
    struct sink base;
    const struct streams_output_options *options;
    struct link *link;
    struct tuple_writer *writer;
    struct schema *row_schema; /* of the first rows, in SPL's types, if that is the tuples' schema */

    enum step step;
    struct rows rows; /* what STEP_WRITE has yet to encode */
    struct timer *poll;
    int64_t step_start;
    struct error failure; /* of the link while the sink was closed, for the next open; else empty */

    struct connection *connection; /* NULL between connections */
    struct link_layout layout;
    struct outbox outbox;
    bool connection_has_delivered;

    bool commit_has_records;
    bool commit_is_stranded; /* they arrived, but on a connection that has ended: no more can join them */
    uint64_t commit_tuples;
    uint64_t possible_duplicates;
};

static struct streams_sink *streams_of(struct sink *sink)
{
    return CONTAINER_OF(sink, struct streams_sink, base);
}

static void answer(struct streams_sink *self)
{
    self->step = STEP_NONE;
    sink_done(&self->base);
}

static void end_commit(struct streams_sink *self)
{
    self->commit_has_records = false;
    self->commit_is_stranded = false;
    self->commit_tuples = 0;
}

static void abandon_commit(struct streams_sink *self)
{
    self->possible_duplicates += self->commit_tuples;
    end_commit(self);
    outbox_drop_unbegun(&self->outbox);
}

static void fail(struct streams_sink *self, const struct error *err)
{
    abandon_commit(self);
    self->step = STEP_CLOSED;
    sink_failed(&self->base, err);
}

static void fail_for_resend(struct streams_sink *self)
{
    struct error err;
    error_transient(&err,
                    "the connection ended in mid-wave; it will be sent again whole, so rows are possibly duplicated");
    fail(self, &err);
}

static void forget_connection(struct streams_sink *self)
{
    self->connection = NULL;
    tuple_writer_end_stream(self->writer, &self->outbox.records);
    outbox_clear(&self->outbox);
    timer_stop(self->poll);
}

static void on_closing(void *subject, const struct connection *connection, size_t unsent)
{
    if (unsent)
        log_warning(subject,
                    "link break: closing in mid-tuple, as %s did not take the last %zu bytes; a TCPSource survives "
                    "that only with parsing: permissive",
                    connection_peer(connection), unsent);
    free(subject);
}

static void hang_up(struct streams_sink *self)
{
    if (self->connection) {
        outbox_drop_unbegun(&self->outbox);
        tuple_writer_end_stream(self->writer, &self->outbox.records);
        connection_close_after(link_detach(self->link), outbox_unsent(&self->outbox), on_closing,
                               xstrdup(self->base.subject));
        forget_connection(self);
    }
    link_stop(self->link);
}

static bool is_delivered(const struct streams_sink *self)
{
    return !self->connection || (outbox_is_empty(&self->outbox) && connection_is_acknowledged(self->connection));
}

static void answer_delivery(struct streams_sink *self)
{
    if (self->step == STEP_DELIVER_FINAL)
        hang_up(self);
    self->connection_has_delivered |= self->commit_has_records;
    end_commit(self);
    answer(self);
}

static bool awaits_delivery(const struct streams_sink *self)
{
    return self->step == STEP_COMMIT || self->step == STEP_DELIVER_FINAL;
}

/* A peer that closes in good order has read all that it acknowledged. One that resets the connection has not. */
static void on_connection_lost(struct streams_sink *self, enum transfer how, const struct error *cause)
{
    bool all_arrived = how == TRANSFER_CLOSED && is_delivered(self) && self->step != STEP_WRITE;
    if (all_arrived && awaits_delivery(self))
        answer_delivery(self);
    if (!self->connection)
        return;

    bool must_resend = self->commit_has_records && !self->commit_is_stranded && !all_arrived;
    char consequence[128] = "tuples that Streams had received but not read may be lost";
    if (must_resend)
        snprintf(consequence, sizeof consequence, "%" PRIu64 " rows will be resent and are possibly duplicated",
                 self->commit_tuples);
    self->commit_is_stranded = self->commit_has_records;
    forget_connection(self);
    link_broke(self->link, cause, consequence, self->connection_has_delivered);
    if (must_resend && self->step != STEP_CLOSED)
        fail_for_resend(self);
}

/* A TCPSource sends nothing, so this is how its leaving is noticed. */
static void on_readable(void *context)
{
    struct streams_sink *self = context;
    struct buffer ignored = { 0 };
    struct error err;
    enum transfer transfer = connection_receive(self->connection, &ignored, 64 * KIB, &err);
    buffer_free(&ignored);
    if (transfer == TRANSFER_CLOSED || transfer == TRANSFER_FAILED)
        on_connection_lost(self, transfer, &err);
}

static void queue_row(struct streams_sink *self, const struct row *row)
{
    struct error err;
    if (row->kind != ROW_DATA) {
        if (!self->options->send_window_punctuations)
            return;
        tuple_writer_punctuate(self->writer, ROW_WINDOW, &self->outbox.records);
    } else if (tuple_writer_write(self->writer, row->values, &self->outbox.records, &err)) {
        self->commit_tuples++;
    } else {
        sink_reject(&self->base, row, &err);
        return;
    }
    outbox_end_record(&self->outbox);
}

static void queue_rows(struct streams_sink *self)
{
    struct rows *rows = &self->rows;
    for (; rows->count && !outbox_is_full(&self->outbox); rows->count--)
        queue_row(self, rows->items++);
    tuple_writer_flush(self->writer, &self->outbox.records);
    if (rows->count == 0)
        answer(self);
}

static void queue_final(struct streams_sink *self)
{
    tuple_writer_punctuate(self->writer, ROW_FINAL, &self->outbox.records);
    tuple_writer_end_stream(self->writer, &self->outbox.records);
    outbox_end_record(&self->outbox);
    self->step = STEP_DELIVER_FINAL;
}

static void fill_outbox(struct streams_sink *self)
{
    struct error err;
    if (self->row_schema)
        self->layout.schema = self->row_schema;
    struct schema *rows = self->step == STEP_WRITE ? self->rows.schema : self->layout.schema;
    if (!tuple_writer_plan(self->writer, rows, &self->layout, &err))
        fail(self, &err);
    else if (self->step == STEP_WRITE)
        queue_rows(self);
    else
        queue_final(self);
    self->commit_has_records |= !outbox_is_empty(&self->outbox);
}

static bool has_more_to_queue(const struct streams_sink *self)
{
    return self->step == STEP_WRITE || self->step == STEP_QUEUE_FINAL;
}

/* Takes the step as far as one outbox goes. Called again whenever it may get further. */
static void advance(void *context)
{
    struct streams_sink *self = context;
    struct error err;
    if (self->connection) {
        if (has_more_to_queue(self) && outbox_is_empty(&self->outbox))
            fill_outbox(self);
        if (!outbox_send(&self->outbox, self->connection, &err)) {
            on_connection_lost(self, TRANSFER_FAILED, &err);
            return;
        }
        bool has_more = has_more_to_queue(self) || !outbox_is_empty(&self->outbox);
        connection_on_writable(self->connection, has_more ? advance : NULL, self);
    }
    if (!awaits_delivery(self) || !outbox_is_empty(&self->outbox))
        return;
    if (is_delivered(self)) {
        answer_delivery(self);
        return;
    }
    int64_t delay = 1 + (loop_now() - self->step_start) / 8;
    timer_start(self->poll, MIN(delay, LONGEST_ACKNOWLEDGEMENT_POLL));
}

static void begin_step(struct streams_sink *self, enum step step)
{
    self->step = step;
    self->step_start = loop_now();
    advance(self);
}

static void on_connected(void *context, struct connection *connection, const struct link_layout *layout)
{
    struct streams_sink *self = context;
    self->connection = connection;
    self->layout = *layout;
    self->outbox.is_indivisible = layout->packing.compression || layout->packing.encoding;
    self->connection_has_delivered = false;
    connection_on_readable(connection, on_readable, self);
    advance(self);
}

static void on_link_failed(void *context, const struct error *err)
{
    struct streams_sink *self = context;
    link_stop(self->link);
    if (self->step == STEP_CLOSED)
        self->failure = *err;
    else
        fail(self, err);
}

static void create(struct sink *sink)
{
    static const struct link_handler handler = { on_connected, on_link_failed };
    struct streams_sink *self = streams_of(sink);
    self->options = sink->options;
    self->link = link_new(&self->options->link, self->options->schema, sink->subject, &handler, self);
    self->writer = tuple_writer_new(&self->options->rules, sink->subject);
    self->poll = timer_new(advance, self);
}

static void destroy(struct sink *sink)
{
    struct streams_sink *self = streams_of(sink);
    uint64_t stand_ins = tuple_writer_stand_in_count(self->writer);
    if (stand_ins)
        log_info(sink->subject, "sent %" PRIu64 " stand-ins from null_values", stand_ins);
    if (self->commit_tuples)
        log_warning(sink->subject, "stopping in mid-wave: %" PRIu64 " rows will be resent and are possibly duplicated",
                    self->commit_tuples);
    hang_up(self);
    link_free(self->link);
    tuple_writer_free(self->writer);
    schema_release(self->row_schema);
    timer_free(self->poll);
    outbox_free(&self->outbox);
}

/* Answers without waiting for a peer: the first write does that. */
static void open_sink(struct sink *sink, const char *key)
{
    struct streams_sink *self = streams_of(sink);
    if (self->failure.text[0]) {
        fail(self, &self->failure);
        self->failure = (struct error){ 0 };
        return;
    }
    abandon_commit(self);
    link_start(self->link);
    answer(self);
}

static bool adopt_row_schema(struct streams_sink *self, struct schema *rows, struct error *err)
{
    if (self->row_schema || !streams_output_uses_row_schema(self->options))
        return true;
    self->row_schema = streams_output_schema_for(self->options, rows, err);
    if (!self->row_schema)
        return false;
    if (self->options->link.wire.format != LINK_FORMAT_JSON)
        log_info(self->base.subject, "the TCPSource must have the schema %s", self->row_schema->text);
    link_offer(self->link, self->row_schema);
    return true;
}

static void write_rows(struct sink *sink, const struct rows *rows)
{
    struct streams_sink *self = streams_of(sink);
    struct error err;
    self->rows = *rows;
    if (self->commit_is_stranded)
        fail_for_resend(self);
    else if (!adopt_row_schema(self, rows->schema, &err))
        fail(self, &err);
    else
        begin_step(self, STEP_WRITE);
}

static void commit(struct sink *sink, const char *checkpoint)
{
    begin_step(streams_of(sink), STEP_COMMIT);
}

static void finish(struct sink *sink)
{
    struct streams_sink *self = streams_of(sink);
    bool has_schema = self->row_schema || !streams_output_uses_row_schema(self->options);
    bool sends_final = self->options->send_final_punctuation && !sink->job->replay;
    if (sends_final && has_schema) {
        begin_step(self, STEP_QUEUE_FINAL);
        return;
    }
    if (sends_final)
        log_warning(sink->subject, "no final punctuation was sent, since no row gave the link a schema; set schema");
    hang_up(self);
    answer(self);
}

static const char *target(const void *untyped)
{
    const struct streams_output_options *options = untyped;
    return options->link.endpoint;
}

static struct sink_traits traits(const void *options)
{
    return (struct sink_traits){
        .promise = "each wave until the peer's TCP acknowledges it; a break can double rows, or lose those that "
                   "Streams had buffered",
        .keeps_first_schema = streams_output_uses_row_schema(options),
        .is_forgetful = true,
    };
}

static void report(struct sink *sink, json_t *counters)
{
    struct streams_sink *self = streams_of(sink);
    link_report(self->link, counters);
    json_object_set_new(counters, "possible_duplicates", json_integer((json_int_t)self->possible_duplicates));
    json_object_set_new(counters, "null_values", json_integer((json_int_t)tuple_writer_stand_in_count(self->writer)));
}

static void probe_output(const struct output_config *output, struct probe *probe)
{
    const struct streams_output_options *options = output->options;
    probe_link(&options->link, options->schema, probe);
}

const struct sink_type streams_sink_type = {
    .name = "streams",
    .help = "Tuples to a TCPSource operator of IBM Streams.",
    .options = streams_output_specs,
    .options_size = sizeof(struct streams_output_options),
    .check = streams_output_check,
    .target = target,
    .traits = traits,
    .review = streams_output_review,
    .probe = probe_output,
    .size = sizeof(struct streams_sink),
    .create = create,
    .destroy = destroy,
    .open = open_sink,
    .write = write_rows,
    .commit = commit,
    .finish = finish,
    .report = report,
};
