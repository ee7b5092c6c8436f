#include "gateway/streams/tuple_writer.h"

#include "codec/stream/row_writer.h"
#include "gateway/core/log.h"

struct tuple_writer {
    const struct tuple_rules *rules;
    const char *subject;
    struct reconciler *reconciler;
    struct row_writer *stream;
    struct arena scratch;
    uint64_t stand_ins;
    uint64_t stand_ins_seen; /* of the reconciler's own total */
    json_t *unmatched_logged;
    json_t *stand_ins_logged;
};

static bool judge_unmatched(const struct tuple_rules *rules, const struct reconciler *reconciler, json_t *warned,
                            const char *subject, struct error *err)
{
    const struct unmatched_rule attributes = { rules->unmatched_attribute, "unmatched_attribute", "attribute",
                                               "of the Streams tuple matches no column", "it counts as null" };
    const struct unmatched_rule columns = { rules->unmatched_column, "unmatched_column", "column",
                                            "matches no attribute of the Streams tuple", "it is not sent" };
    return unmatched_judge(&attributes, reconciler->unmatched_to, warned, subject, err) &&
           unmatched_judge(&columns, reconciler->unmatched_from, warned, subject, err);
}

static bool blame_column(struct error *err)
{
    return error_wrap(err, "the rows do not suit the Streams tuple%s%s", err->column[0] ? " in column " : "",
                      err->column);
}

bool tuple_rules_allow(const struct tuple_rules *rules, struct schema *rows, struct schema *tuples, struct error *err)
{
    struct reconciler *reconciler = reconciler_new(rows, tuples, NULL, NULL, err);
    bool is_allowed = reconciler ? judge_unmatched(rules, reconciler, NULL, NULL, err) : blame_column(err);
    reconciler_free(reconciler);
    return is_allowed;
}

static bool choose_stand_in(void *context, const struct field *column, struct arena *arena, struct value *out)
{
    struct tuple_writer *writer = context;
    struct error err;
    if (writer->rules->null_values.action == NULL_REJECT)
        return false;
    if (null_values_stand_in(&writer->rules->null_values, column->type, arena, out, &err))
        return true;
    log_warning(writer->subject,
                "attribute %s cannot hold its stand-in from null_values, so a null there is a reject: %s", column->name,
                err.text);
    return false;
}

static void forget_plan(struct tuple_writer *writer)
{
    reconciler_free(writer->reconciler);
    writer->reconciler = NULL;
    writer->stand_ins_seen = 0;
}

static bool plan_columns(struct tuple_writer *writer, struct schema *rows, struct schema *tuples, struct error *err)
{
    if (writer->reconciler && writer->reconciler->from == rows && writer->reconciler->to == tuples)
        return true;
    forget_plan(writer);
    writer->reconciler = reconciler_new(rows, tuples, choose_stand_in, writer, err);
    if (!writer->reconciler)
        return blame_column(err);
    if (judge_unmatched(writer->rules, writer->reconciler, writer->unmatched_logged, writer->subject, err))
        return true;
    forget_plan(writer);
    return false;
}

bool tuple_writer_plan(struct tuple_writer *writer, struct schema *rows, const struct link_layout *layout,
                       struct error *err)
{
    if (!plan_columns(writer, rows, layout->schema, err))
        return false;
    if (!writer->stream)
        writer->stream = row_writer_new(layout->format, layout->schema, &layout->options, &layout->packing, err);
    return writer->stream != NULL;
}

static void note_stand_ins(struct tuple_writer *writer)
{
    const struct reconciler *reconciler = writer->reconciler;
    const struct type *tuple = reconciler->to->tuple;
    writer->stand_ins += reconciler->stand_in_total - writer->stand_ins_seen;
    writer->stand_ins_seen = reconciler->stand_in_total;
    for (uint32_t i = 0; i < tuple->count; i++) {
        const char *name = tuple->fields[i].name;
        if (reconciler->stand_in_uses[i] != 1 || json_object_get(writer->stand_ins_logged, name))
            continue;
        json_object_set_new_nocheck(writer->stand_ins_logged, name, json_true());
        log_warning(writer->subject,
                    "attribute %s is not optional, so it gets a stand-in from null_values for each null; further uses "
                    "are only counted",
                    name);
    }
}

bool tuple_writer_write(struct tuple_writer *writer, const struct value *values, struct buffer *out, struct error *err)
{
    if (writer->reconciler->identity)
        return row_writer_write(writer->stream, values, out, err);
    arena_reset(&writer->scratch);
    values = reconcile_row(writer->reconciler, values, &writer->scratch, err);
    if (writer->reconciler->stand_in_total != writer->stand_ins_seen)
        note_stand_ins(writer);
    return values && row_writer_write(writer->stream, values, out, err);
}

void tuple_writer_punctuate(struct tuple_writer *writer, enum row_kind kind, struct buffer *out)
{
    row_writer_punctuate(writer->stream, kind, out);
}

void tuple_writer_flush(struct tuple_writer *writer, struct buffer *out)
{
    row_writer_flush(writer->stream, out);
}

void tuple_writer_end_stream(struct tuple_writer *writer, struct buffer *out)
{
    if (writer->stream)
        row_writer_end_member(writer->stream, out);
    row_writer_free(writer->stream);
    writer->stream = NULL;
}

uint64_t tuple_writer_stand_in_count(const struct tuple_writer *writer)
{
    return writer->stand_ins;
}

struct tuple_writer *tuple_writer_new(const struct tuple_rules *rules, const char *subject)
{
    struct tuple_writer *writer = NEW(struct tuple_writer);
    *writer = (struct tuple_writer){ rules, subject, .unmatched_logged = allocated(json_object()),
                                     .stand_ins_logged = allocated(json_object()) };
    return writer;
}

void tuple_writer_free(struct tuple_writer *writer)
{
    forget_plan(writer);
    row_writer_free(writer->stream);
    arena_free(&writer->scratch);
    json_decref(writer->unmatched_logged);
    json_decref(writer->stand_ins_logged);
    free(writer);
}
