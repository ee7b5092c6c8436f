#include "gateway/sql/writer.h"

#include <sys/param.h>

#include "gateway/core/log.h"
#include "gateway/core/loop.h"
#include "gateway/engine/source.h"

static const int64_t careful_time = 30 * SECOND;
static const int64_t longest_copy = SECOND / 2;

static LIST_HEAD(, sql_writer) transactions = LIST_HEAD_INITIALIZER(transactions);

static void proceed(struct sql_writer *writer);

static struct sql_writer *writer_of(struct sink *base)
{
    return CONTAINER_OF(base, struct sql_writer, base);
}

static const struct sql_table_options *options_of(const struct sql_writer *writer)
{
    return writer->base.options;
}

static void end_transaction(struct sql_writer *writer)
{
    if (writer->is_in_transaction)
        LIST_REMOVE(writer, in_transaction);
    writer->is_in_transaction = writer->plan_is_current = false;
    writer->checkpoint = NULL;
}

static void disconnect(struct sql_writer *writer)
{
    end_transaction(writer);
    sql_close(writer->connection);
    sender_free(&writer->sender);
    writer->connection = NULL;
    writer->unencoded = NULL;
    writer->owes_write = false;
}

static void fail(struct sql_writer *writer, const struct error *err)
{
    disconnect(writer);
    sink_failed(&writer->base, err);
}

static void start_over(struct sql_writer *writer)
{
    disconnect(writer);
    sink_give_way(&writer->base);
}

/* A statement that is refused may have met another's CREATE or ALTER, so it gets a second chance. */
static void fail_by(struct sql_writer *writer, const struct sql_fault *fault)
{
    struct error err = fault->err;
    if (fault->blame == BLAME_VALUES && writer->is_in_transaction && !writer->is_careful) {
        writer->careful_until = FOREVER;
        start_over(writer);
        return;
    }
    if (fault->blame != BLAME_OUTAGE && fault->blame != BLAME_SETUP) {
        err.transient = !writer->statement_was_refused;
        writer->statement_was_refused = true;
    }
    if (strstr(err.text, "ON CONFLICT"))
        error_wrap(&err, "key needs a primary key or a unique index on exactly its columns");
    fail(writer, &err);
}

/* Between the instances of a shared job that is routine, and the engine finds out whose turn it is. */
static void fail_as_fenced(struct sql_writer *writer)
{
    struct error err;
    error_set(&err, "fenced: another process has taken over this output in %s", options_of(writer)->sql.label);
    err.transient = writer->base.job->source.traits.is_shared;
    fail(writer, &err);
}

/* Opening */

static void on_claimed(void *owner, const struct sql_fault *fault)
{
    struct sql_writer *writer = owner;
    if (fault) {
        fail_by(writer, fault);
        return;
    }
    writer->has_claimed = !writer->base.job->source.traits.is_shared; /* shared instances take turns */
    const char *checkpoint = sql_first_text(writer->connection, sql_result(writer->connection, 0), POSITION_CHECKPOINT);
    if (checkpoint)
        sink_found_checkpoint(&writer->base, bytes_of(checkpoint));
    sink_done(&writer->base);
}

static void on_looked(void *owner, const struct sql_fault *fault)
{
    struct sql_writer *writer = owner;
    struct sql_connection *connection = writer->connection;
    const char *token = fault ? NULL : sql_first_text(connection, sql_result(connection, 0), POSITION_TOKEN);
    if (fault && fault->blame != BLAME_NO_TABLE) {
        fail_by(writer, fault);
    } else if (token && writer->has_claimed && !sql_position_is_own(&writer->position, token)) {
        fail_as_fenced(writer);
    } else {
        if (fault)
            sql_position_create_table(connection, &writer->position);
        sql_position_claim(connection, &writer->position, token != NULL);
        sql_run(connection, on_claimed);
    }
}

static void look(struct sql_writer *writer)
{
    sql_position_look(writer->connection, &writer->position);
    sql_run(writer->connection, on_looked);
}

static void on_log_switched(void *owner, const struct sql_fault *fault)
{
    struct sql_writer *writer = owner;
    struct sql_connection *connection = writer->connection;
    if (fault) {
        fail_by(writer, fault);
        return;
    }
    if (!bytes_equal(buffer_bytes(&sql_result(connection, 0)->rows), buffer_bytes(&sql_result(connection, 1)->rows)))
        log_info(writer->base.subject, "switched %s to write-ahead logging (write_ahead_log)",
                 connection->options.label);
    look(writer);
}

static void on_connected(void *owner, const struct sql_fault *fault)
{
    struct sql_writer *writer = owner;
    if (fault) {
        fail_by(writer, fault);
    } else if (writer->connection->dialect == &sql_sqlite_dialect && options_of(writer)->write_ahead_log) {
        sql_add_each(writer->connection, (const char *[]){ "PRAGMA journal_mode", "PRAGMA journal_mode = WAL" }, 2);
        sql_run(writer->connection, on_log_switched);
    } else {
        look(writer);
    }
}

void sql_writer_open(struct sink *base, const char *key)
{
    struct sql_writer *writer = writer_of(base);
    disconnect(writer);
    free(writer->position.key);
    writer->position.key = xstrdup(key);
    writer->connection = sql_connect(&options_of(writer)->sql, true, on_connected, writer);
}

/* Beginning a transaction, and planning for the table as it is then */

static void on_step_done(void *owner, const struct sql_fault *fault)
{
    if (fault)
        fail_by(owner, fault);
    else
        proceed(owner);
}

static void on_created(void *owner, const struct sql_fault *fault)
{
    struct sql_writer *writer = owner;
    if (!fault)
        log_info(writer->base.subject, "created the table %s", options_of(writer)->table);
    on_step_done(writer, fault);
}

/* No row has been sent in this transaction. The next begins when the table exists, as MySQL would insist. */
static void create_table(struct sql_writer *writer, const struct sql_fault *fault)
{
    const struct sql_table_options *options = options_of(writer);
    struct error err;
    error_set(&err, "%s; create the table, or set auto_create: true", fault->err.text);
    struct schema *shape = options->auto_create ? sql_table_shape(options, writer->unencoded->schema, &err) : NULL;
    end_transaction(writer);
    sql_add(writer->connection, STATEMENT_ROLL_BACK, NULL);
    if (shape && sql_table_create(writer->connection, options, shape, &err))
        sql_run(writer->connection, on_created);
    else
        fail(writer, &err);
    schema_release(shape);
}

static void on_described(void *owner, const struct sql_fault *fault)
{
    struct sql_writer *writer = owner;
    if (fault && fault->blame == BLAME_NO_TABLE && !writer->plan_is_current) {
        create_table(writer, fault);
        return;
    }
    if (fault) {
        fail_by(writer, fault);
        return;
    }
    struct error err;
    struct sql_table table = sql_table_described(writer->connection, options_of(writer));
    struct schema *rows = writer->unencoded->schema;
    if (!writer->plan || writer->plan->fingerprint != table.fingerprint || !schema_equal(writer->plan->rows, rows)) {
        table_plan_free(writer->plan);
        writer->plan = table_plan_new(options_of(writer), writer->connection->dialect, &table, rows, writer->warned,
                                      writer->base.subject, &err);
    }
    writer->plan_is_current = true;
    if (writer->plan)
        proceed(writer);
    else
        fail(writer, &err);
}

/* Another output of the job would keep the database locked until the commit, which waits for this one. */
static bool must_give_way(const struct sql_writer *writer)
{
    const struct sql_writer *other;
    LIST_FOREACH(other, &transactions, in_transaction)
    if (writer->connection->dialect->has_one_writer && other != writer && other->base.job == writer->base.job &&
        !other->checkpoint && strcmp(options_of(other)->sql.label, options_of(writer)->sql.label) == 0)
        return true;
    return false;
}

/* Adds what must come before the next statement. */
static void enter_transaction(struct sql_writer *writer)
{
    sender_tidy(&writer->sender, writer->connection);
    if (writer->is_in_transaction)
        return;
    writer->is_in_transaction = true;
    writer->is_careful = loop_now() < writer->careful_until;
    LIST_INSERT_HEAD(&transactions, writer, in_transaction);
    sql_add(writer->connection, STATEMENT_BEGIN, NULL);
    sql_add_each(writer->connection, &writer->connection->dialect->transaction_start, 1);
}

static void describe_table(struct sql_writer *writer)
{
    if (must_give_way(writer)) {
        start_over(writer);
        return;
    }
    enter_transaction(writer);
    sql_table_describe(writer->connection, options_of(writer));
    sql_run(writer->connection, on_described);
}

/* Writing */

static void encode_rows(struct sql_writer *writer)
{
    const struct rows *rows = writer->unencoded;
    struct error err;
    writer->unencoded = NULL;
    for (const struct row *row = rows->items; row < rows->items + rows->count; row++)
        if (row->kind != ROW_WINDOW && !sender_add(&writer->sender, writer->plan, row, &err))
            sink_reject(&writer->base, row, &err);
}

static void on_sent(void *owner, const struct sql_fault *fault)
{
    struct sql_writer *writer = owner;
    if (!fault)
        sender_accepted(&writer->sender, writer->connection);
    if (!fault || fault->blame != BLAME_VALUES || !writer->is_careful) {
        on_step_done(writer, fault);
        return;
    }
    const struct chunk_row *culprit = sender_refused(&writer->sender);
    if (culprit) {
        writer->careful_until = loop_now() + careful_time;
        sink_reject(&writer->base, culprit->row, &fault->err);
    }
    proceed(writer);
}

/* Committing */

static void on_committed(void *owner, const struct sql_fault *fault)
{
    struct sql_writer *writer = owner;
    if (fault) {
        fail_by(writer, fault);
        return;
    }
    end_transaction(writer);
    writer->statement_was_refused = false;
    writer->careful_until = MIN(writer->careful_until, loop_now() + careful_time);
    sink_done(&writer->base);
}

static void on_position_stored(void *owner, const struct sql_fault *fault)
{
    struct sql_writer *writer = owner;
    if (fault) {
        fail_by(writer, fault);
    } else if (sql_result(writer->connection, 0)->changed != 1) {
        fail_as_fenced(writer);
    } else {
        sql_add(writer->connection, STATEMENT_COMMIT, NULL);
        sql_run(writer->connection, on_committed);
    }
}

static void on_copy_overdue(void *context)
{
    struct sql_writer *writer = context;
    writer->copy_is_overdue = true;
    if (writer->sender.copy_is_open)
        proceed(writer);
}

static void send_rows(struct sql_writer *writer)
{
    struct sender *sender = &writer->sender;
    bool copy_was_open = sender->copy_is_open;
    (writer->is_careful ? sender_try : sender_pour)(sender, writer->plan, writer->connection);
    if (sender->copy_is_open && !copy_was_open) {
        writer->copy_is_overdue = false;
        timer_start(writer->copy_timer, longest_copy);
    }
    sql_run(writer->connection, on_sent);
}

static void keep_database_busy(struct sql_writer *writer)
{
    struct sender *sender = &writer->sender;
    bool must_flush = writer->checkpoint || writer->unencoded || writer->is_careful || sender_is_started(sender);
    if (sender->copy_is_open && writer->copy_is_overdue) {
        sender_tidy(sender, writer->connection);
        sql_run(writer->connection, on_step_done);
    } else if (sender_is_full(sender) || sender_can_pour(sender, writer->plan) ||
               (must_flush && !sender_is_empty(sender))) {
        send_rows(writer);
    } else if (writer->unencoded) {
        describe_table(writer);
    } else if (writer->checkpoint) {
        enter_transaction(writer);
        sql_position_store(writer->connection, &writer->position, writer->checkpoint);
        sql_run(writer->connection, on_position_stored);
    }
}

/* Does whatever can be done now towards the step that the engine awaits. */
static void proceed(struct sql_writer *writer)
{
    if (writer->unencoded && writer->plan_is_current && schema_equal(writer->plan->rows, writer->unencoded->schema))
        encode_rows(writer);
    if (!writer->connection->is_busy)
        keep_database_busy(writer);
    if (!writer->owes_write || writer->unencoded)
        return;
    /* A large row is not left in flight, so that the next does not join it in memory. */
    bool awaits_database = writer->is_careful || writer->connection->outgoing.size > SENDER_LARGE_CHUNK;
    if (awaits_database ? !writer->connection->is_busy : !sender_is_full(&writer->sender)) {
        writer->owes_write = false;
        sink_done(&writer->base);
    }
}

void sql_writer_write(struct sink *base, const struct rows *rows)
{
    struct sql_writer *writer = writer_of(base);
    writer->unencoded = rows;
    writer->owes_write = true;
    proceed(writer);
}

void sql_writer_commit(struct sink *base, const char *checkpoint)
{
    writer_of(base)->checkpoint = checkpoint;
    proceed(writer_of(base));
}

void sql_writer_create(struct sink *base)
{
    struct sql_writer *writer = writer_of(base);
    writer->position.options = base->options;
    arc4random_buf(&writer->position.writer, sizeof writer->position.writer);
    writer->copy_timer = timer_new(on_copy_overdue, writer);
    writer->warned = allocated(json_object());
}

void sql_writer_destroy(struct sink *base)
{
    struct sql_writer *writer = writer_of(base);
    disconnect(writer);
    timer_free(writer->copy_timer);
    table_plan_free(writer->plan);
    json_decref(writer->warned);
    free(writer->position.key);
}
