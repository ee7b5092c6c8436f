/* Reads the result of a query. With id_field a position is the last row's id. Without it, the whole result goes
 * through the journal, whose positions serve instead. */
#include "gateway/core/json.h"
#include "gateway/journal/spool.h"
#include "gateway/sql/content.h"
#include "gateway/sql/probe.h"
#include "gateway/sql/query_options.h"
#include "gateway/sql/refetch.h"

struct sql_source {
    struct journalled_source journalled;
    struct sql_reader reader;
    struct sql_content content;

    struct buffer cursor; /* an id as JSON; empty at the beginning */
    int64_t cursor_read_at;

    bool is_spooling;
    struct spool *spool;
    struct batch unspooled;
};

static struct sql_source *sql_source_of(struct source *base)
{
    return CONTAINER_OF(base, struct sql_source, journalled.source);
}

static const struct sql_query_options *options_of(const struct source *base)
{
    return base->options;
}

static enum read_result read_query(struct source *base, struct batch *batch, struct error *err)
{
    return sql_content_read(&sql_source_of(base)->content, &sql_source_of(base)->reader, batch, err);
}

static void stop_query(struct sql_source *source)
{
    sql_content_stop(&source->content);
    sql_reader_stop(&source->reader);
    spool_free(source->spool);
    source->spool = NULL;
    source->is_spooling = false;
}

static enum read_result spool_batch(struct sql_source *source, struct error *err)
{
    struct batch *batch = &source->unspooled;
    enum read_result result = read_query(&source->journalled.source, batch, err);
    if (result == READ_ROWS && !source->spool &&
        !(source->spool = spool_new(source->journalled.journal, batch->schema, NULL, err)))
        result = READ_FAILED;
    for (size_t i = 0; result == READ_ROWS && i < batch->count; i++)
        spool_add(source->spool, &batch->rows[i]);
    if (result == READ_ROWS)
        spool_flush(source->spool);
    batch_reset(batch);
    return result;
}

/* The query runs only as fast as the job reads the journal. */
static enum read_result read_through_journal(struct source *base, struct batch *batch, struct error *err)
{
    struct sql_source *source = sql_source_of(base);
    struct journal *journal = source->journalled.journal;
    enum read_result result = journalled_read(base, batch, err);
    if (result != READ_WAIT || journal_has_ended(journal) || !journal_has_room(journal))
        return result;
    if (!source->is_spooling)
        sql_reader_start(&source->reader, GOAL_ALL, NULL, NULL);
    source->is_spooling = true;
    result = spool_batch(source, err);
    if (result == READ_END)
        journal_append_end(journal);
    if (result == READ_END || result == READ_ROWS)
        source_readable(base);
    return result == READ_FAILED ? READ_FAILED : READ_WAIT;
}

static void announce(struct source *base)
{
    char *identity = sql_query_identity(options_of(base));
    source_opened(base, identity);
    free(identity);
}

static void on_news(struct source *base)
{
    const struct sql_reader *reader = &sql_source_of(base)->reader;
    if (reader->goal != GOAL_LATEST)
        source_readable(base);
    else if (reader->has_failed)
        source_failed(base, &reader->err);
    else
        announce(base);
}

static void open_source(struct source *base, const json_t *recorded)
{
    stop_query(sql_source_of(base));
    if (source_is_reset_to(base, EDGE_LATEST))
        sql_reader_start(&sql_source_of(base)->reader, GOAL_LATEST, NULL, NULL);
    else
        announce(base);
}

static void open_journal(struct source *base, const json_t *recorded)
{
    struct sql_source *source = sql_source_of(base);
    if (source->is_spooling)
        journal_discard_unfinished(source->journalled.journal);
    stop_query(source);
    journalled_open(base, recorded, options_of(base)->journal_max_size, source_readable);
}

static json_t *position_at(struct bytes id)
{
    return allocated(id.size ? json_pack("{s:o}", "id", sql_id_parse(id)) : json_object());
}

static json_t *edge(struct source *base, enum source_edge which)
{
    return position_at(which == EDGE_LATEST ? buffer_bytes(&sql_source_of(base)->reader.last_id) : bytes_of(""));
}

static bool seek(struct source *base, const json_t *from, const json_t *until, struct error *err)
{
    struct sql_source *source = sql_source_of(base);
    stop_query(source);
    bool reads_on = !until && options_of(base)->processor == PROCESSOR_DEFAULT;
    sql_reader_start(&source->reader, reads_on ? GOAL_ALL : GOAL_RANGE, json_object_get(from, "id"),
                     json_object_get(until, "id"));
    source->cursor.size = 0;
    buffer_append(&source->cursor, source->reader.last_id.data, source->reader.last_id.size);
    return true;
}

static void advance(struct source *base, const struct batch *batch, size_t first, size_t count)
{
    struct sql_source *source = sql_source_of(base);
    const struct row_label *label = row_label_of(&batch->rows[first + count - 1]);
    source->cursor.size = 0;
    buffer_append(&source->cursor, label->id.data, label->id.size);
    source->cursor_read_at = label->read_at;
}

static json_t *position(struct source *base)
{
    struct sql_source *source = sql_source_of(base);
    json_t *position = position_at(buffer_bytes(&source->cursor));
    if (source->cursor_read_at)
        json_object_set_new(position, "read_at", json_integer(source->cursor_read_at));
    return position;
}

static json_t *locate(struct source *base, const struct row *row)
{
    return position_at(row_label_of(row)->id);
}

static void release(struct source *base, const json_t *released)
{
    sql_content_release(base, json_integer_at(released, "read_at"));
}

static void report(struct source *base, json_t *counters)
{
    sql_reader_report(&sql_source_of(base)->reader, counters);
}

static void ask_for_columns(struct sql_connection *connection, const void *job)
{
    const struct sql_query_options *options = ((const struct job_config *)job)->source.options;
    sql_query_describe(connection, options->query, NULL);
}

static void judge_columns(struct sql_connection *connection, const struct sql_fault *fault,
                          const struct sql_probe *probe)
{
    const struct source_config *config = &((const struct job_config *)probe->context)->source;
    struct error err;
    struct result_plan *plan =
        fault ? NULL : result_plan_new(config->options, config->schema, sql_result(connection, 0), &err);
    if (plan)
        probe_passed(probe->probe, "the query gives %s", plan->schema->text);
    else
        probe_failed(probe->probe, fault ? &fault->err : &err);
    result_plan_free(plan);
}

static void probe_query(const struct job_config *job, struct probe *probe)
{
    struct sql_query_options *options = job->source.options;
    sql_probe(&options->sql, &(struct sql_probe){ probe, job, ask_for_columns, judge_columns });
}

static void create(struct source *base)
{
    base->starts_afresh = !options_of(base)->id_field.count;
    sql_reader_init(&sql_source_of(base)->reader, base, base->options, on_news);
}

static void destroy(struct source *base)
{
    struct sql_source *source = sql_source_of(base);
    stop_query(source);
    sql_reader_free(&source->reader);
    journalled_close(base);
    batch_free(&source->unspooled);
    buffer_free(&source->cursor);
}

static struct source_traits traits(const void *untyped, struct arena *arena)
{
    const struct sql_query_options *options = untyped;
    return (struct source_traits){
        .is_endless = options->poll_interval,
        .may_move = true,
        .caveat = sql_query_caveat(options, arena),
        .refetcher = options->processor == PROCESSOR_FAILED_ID ? &sql_refetch_type : NULL,
    };
}

static struct schema *row_schema(const void *options, struct schema *written, struct error *err)
{
    return result_row_schema(options, written, err);
}

#define EITHER_KIND                                                                                      \
    .name = "sql", .options = sql_query_option_specs, .options_size = sizeof(struct sql_query_options),  \
    .row_schema = row_schema, .probe = probe_query, .size = sizeof(struct sql_source), .create = create, \
    .destroy = destroy

static const struct source_type spooled_type = {
    EITHER_KIND,
    .open = open_journal,
    .edge = journalled_edge,
    .distance = journalled_distance,
    .name_position = journalled_name_position,
    .seek = journalled_seek,
    .read = read_through_journal,
    .advance = journalled_advance,
    .position = journalled_position,
    .locate = journalled_locate,
    .sync = journalled_sync,
    .release = journalled_release,
};

static const struct source_type *variant(const void *options)
{
    return ((const struct sql_query_options *)options)->id_field.count ? NULL : &spooled_type;
}

const struct source_type sql_source_type = {
    EITHER_KIND,
    .help = "Reads the result of a query from PostgreSQL, SQLite or a database behind ODBC.",
    .check = sql_query_options_check,
    .variant = variant,
    .traits = traits,
    .open = open_source,
    .edge = edge,
    .seek = seek,
    .read = read_query,
    .advance = advance,
    .position = position,
    .locate = locate,
    .release = release,
    .report = report,
};
