/* A row's origin is the offset at which its line ends, and its lane the offset at which it starts. */
#include "gateway/replay/source.h"

#include <stdio.h>

#include "codec/scalar/base64.h"
#include "gateway/input/options.h"
#include "gateway/rejects/reading.h"
#include "gateway/replay/round.h"

static struct replay_source *replay_of(struct source *source)
{
    return CONTAINER_OF(source, struct replay_source, base);
}

static void create(struct source *source)
{
}

static void drop_plan(struct replay_source *self)
{
    json_decref(self->plan);
    decoder_release(self->decoder);
    decoder_release(self->added);
    schema_release(self->schema);
    self->decoder = self->added = NULL;
    self->schema = NULL;
}

void replay_close(struct source *source)
{
    struct replay_source *self = replay_of(source);
    if (self->file)
        fclose(self->file);
    free(self->line);
    drop_plan(self);
}

void replay_open(struct source *source, const json_t *recorded)
{
    const struct round *round = source->options;
    struct error err;
    if (replay_of(source)->file || (replay_of(source)->file = fopen(round->rows_path, "re"))) {
        source_opened(source, round->identity);
        return;
    }
    error_errno(&err, "cannot read %s", round->rows_path);
    source_failed(source, &err);
}

static json_t *position_at(uint64_t offset)
{
    return allocated(json_pack("{s:I}", "offset", (json_int_t)offset));
}

json_t *replay_edge(struct source *source, enum source_edge which)
{
    return position_at(0);
}

json_t *replay_position(struct source *source)
{
    return position_at(replay_of(source)->cursor);
}

bool replay_seek(struct source *source, const json_t *from, const json_t *until, struct error *err)
{
    struct replay_source *self = replay_of(source);
    self->cursor = self->next = (uint64_t)json_integer_at(from, "offset");
    self->until = until ? (uint64_t)json_integer_at(until, "offset") : UINT64_MAX;
    return true;
}

void replay_advance(struct source *source, const struct batch *batch, size_t first, size_t count)
{
    if (count)
        replay_of(source)->cursor = batch->rows[first + count - 1].origin.offset;
}

bool replay_read_reject(struct replay_source *self, uint64_t offset, struct stored_reject *reject, size_t *size,
                        struct error *err)
{
    bool is_placed = ftello(self->file) == (off_t)offset || fseeko(self->file, (off_t)offset, SEEK_SET) == 0;
    ssize_t count = is_placed ? getline(&self->line, &self->capacity, self->file) : -1;
    *size = count > 0 ? (size_t)count : 0;
    if (!*size)
        return feof(self->file) || error_errno(err, "cannot read the copy of the rejects");
    return stored_reject_parse((struct bytes){ self->line, *size }, reject, err);
}

json_t *replay_locate(struct source *source, const struct row *row)
{
    struct stored_reject reject = { 0 };
    struct error err;
    size_t size;
    if (!replay_read_reject(replay_of(source), row->origin.lane, &reject, &size, &err) || !size)
        abort(); /* it was read a moment ago, and going on would clear a reject that is still owed */
    json_t *place = allocated(json_pack("{s:s, s:s*}", "key", reject.key, OWED_TO, owed_to(reject.members)));
    stored_reject_clear(&reject);
    return place;
}

/* What is configured goes first, as it may have been mended. But `bin` can only be read as it was written. */
static json_t *plan_of(const struct replay_source *self, const struct stored_reject *reject)
{
    const struct source_config *source = &self->base.job->source;
    const struct schema *configured = reject->row.size ? source->row_schema : source->schema;
    json_t *plan = reject->row.size ? json_pack("{s:s}", "format", format_json.name) : reading_of(reject->members);
    const struct format *format = format_find(json_text_at(plan, "format"));
    bool is_bin = format == &format_spl_bin;
    const char *schema = configured && !is_bin ? configured->text : json_text_at(reject->members, "schema");
    if (!format || !format->describes_itself || configured)
        json_object_set_new(plan, "schema", json_of_text(schema));
    char decimal_mark = input_decimal_mark(((const struct round *)self->base.options)->original);
    if (decimal_mark)
        json_object_set_new(plan, "decimal_mark", json_stringn(&decimal_mark, 1));
    if (!reject->row.size)
        json_object_set(plan, "added_schema", json_object_get(reject->members, "added_schema"));
    json_object_set(plan, OWED_TO, json_object_get(reject->members, OWED_TO));
    return plan;
}

/* A plan with no such schema has it in its header. */
static struct decoder *new_decoder(const struct replay_source *self, const json_t *reading, const char *schema_key,
                                   struct error *err)
{
    bool has_schema = json_object_get(self->plan, schema_key) != NULL;
    struct schema *schema = has_schema ? schema_parse(bytes_of(json_text_at(self->plan, schema_key)), err) : NULL;
    struct decoder *decoder = NULL;
    if (has_schema && !schema)
        error_wrap(err, "its \"%s\"", schema_key);
    else
        decoder = reading_new_decoder(reading, schema, (size_t)self->base.job->source.max_tuple_size, err);
    schema_release(schema);
    return decoder;
}

static bool plan_added(struct replay_source *self, struct error *err)
{
    if (!json_object_get(self->plan, "added_schema"))
        return true;
    json_t *as_json = json_pack("{s:s}", "format", format_json.name);
    self->added = new_decoder(self, as_json, "added_schema", err);
    json_decref(as_json);
    return self->added != NULL;
}

static void adopt_plan(struct replay_source *self, json_t *plan)
{
    struct error *err = &self->plan_error;
    drop_plan(self);
    self->plan = json_incref(plan);
    struct decoder *decoder = plan_added(self, err) ? new_decoder(self, plan, "schema", err) : NULL;
    if (decoder)
        self->schema = self->added ? schema_extend(decoder->schema, self->added->schema->tuple, err)
                                   : schema_retain(decoder->schema);
    if (self->schema && source_can_route(&self->base, self->schema, err))
        self->decoder = decoder_retain(decoder);
    decoder_release(decoder);
}

static bool find_record(const struct stored_reject *reject, struct arena *arena, struct bytes *record,
                        struct error *err)
{
    const json_t *text = json_object_get(reject->members, "text");
    if (!reject->row.size && json_is_true(json_object_get(reject->members, "inexact")))
        return error_set(err, "the reject does not hold the record as it was; mend it, and remove \"inexact\"");
    if (reject->row.size || json_is_string(text)) {
        *record = reject->row.size ? reject->row : (struct bytes){ json_string_value(text), json_string_length(text) };
        record->data = arena_copy(arena, *record);
        return true;
    }
    struct bytes base64 = bytes_of(json_text_at(reject->members, "bytes"));
    char *start = arena_alloc(arena, base64.size), *end = base64_parse(base64, start, err);
    *record = (struct bytes){ start, end ? (size_t)(end - start) : 0 };
    return record->size ||
           (end ? error_set(err, "the reject holds no record; give it a \"row\"") : error_wrap(err, "its \"bytes\""));
}

static bool restore_added(struct replay_source *self, const struct stored_reject *reject, struct arena *arena,
                          struct row *row, struct error *err)
{
    struct buffer text = { 0 };
    if (json_is_object(json_object_get(reject->members, "added")))
        json_append(json_object_get(reject->members, "added"), &text);
    struct bytes json = { arena_copy(arena, buffer_bytes(&text)), text.size };
    buffer_free(&text);
    struct row added;
    if (decode_row(self->added, json, INPUT_IS_MESSAGE, arena, &added, err) != DECODE_ROW || added.kind != ROW_DATA)
        return error_set(err, "its \"added\" does not hold the columns of \"added_schema\"; mend it");
    size_t count = self->added->schema->tuple->count;
    memcpy(row_add_values(row, self->decoder->schema->tuple->count, count, arena), added.values,
           count * sizeof *added.values);
    return true;
}

static bool decode(struct replay_source *self, const struct stored_reject *reject, struct arena *arena, struct row *row,
                   struct error *err)
{
    struct bytes record;
    *err = self->plan_error;
    if (!self->decoder || !find_record(reject, arena, &record, err) ||
        decode_row(self->decoder, record, INPUT_IS_MESSAGE, arena, row, err) != DECODE_ROW)
        return false;
    if (!row_counts(row))
        return error_set(err, "the record holds no row");
    return !self->added || row->kind == ROW_BAD || restore_added(self, reject, arena, row, err);
}

/* False if it belongs in another batch. */
static bool add_row(struct replay_source *self, const struct stored_reject *reject, size_t size, struct batch *batch)
{
    json_t *plan = plan_of(self, reject);
    bool is_same = json_equal(plan, self->plan);
    if (!is_same && !batch->count)
        adopt_plan(self, plan);
    json_decref(plan);
    if (!is_same && batch->count)
        return false;
    if (!batch->count && self->decoder)
        source_use_decoder_within(&self->base, batch, self->decoder, self->schema);
    if (!batch->count && owed_to(self->plan))
        batch->only_output = arena_copy(&batch->arena, bytes_of(owed_to(self->plan)));

    struct row *row = batch_next_row(batch);
    struct error err;
    *row = (struct row){ 0 };
    if (!decode(self, reject, &batch->arena, row, &err))
        row_set_bad(row, &batch->arena, &err);
    row->origin = (struct origin){ self->next, self->next + size };
    self->next += size;
    batch->count++;
    return true;
}

static enum read_result read_rows(struct source *source, struct batch *batch, struct error *err)
{
    struct replay_source *self = replay_of(source);
    bool ok = true;
    for (bool more = true; more && self->next < self->until && !batch_is_full(batch);) {
        struct stored_reject reject = { 0 };
        size_t size;
        ok = replay_read_reject(self, self->next, &reject, &size, err);
        more = ok && size && add_row(self, &reject, size, batch);
        stored_reject_clear(&reject);
    }
    return !ok ? READ_FAILED : batch->count ? READ_ROWS : READ_END;
}

const struct source_type replay_source_type = {
    .size = sizeof(struct replay_source),
    .create = create,
    .destroy = replay_close,
    .seek = replay_seek,
    .read = read_rows,
    REPLAY_SOURCE_OPERATIONS,
};
