#include "gateway/journal/salvage.h"

#include <sys/param.h>

#include "gateway/journal/reader.h"
#include "gateway/journal/survey.h"
#include "gateway/rejects/line.h"

static const struct fault checked = { .reason = "salvaged from the journal, and its checksum holds" };
static const struct fault unchecked = { .reason = "salvaged from a damaged part of the journal, so it may be wrong" };

struct known_layout {
    uint32_t hash;
    struct decoder *decoder;
};

struct salvage {
    const struct job_config *job;
    FILE *out;
    uint64_t count;
    struct known_layout *layouts; /* of every file, after those that the configuration suggests */
    size_t layout_count;
    struct arena values;
    const struct surveyed_file *file;
};

static struct decoder *find_layout(const struct salvage *self, uint32_t hash)
{
    for (size_t i = 0; i < self->layout_count; i++)
        if (self->layouts[i].hash == hash)
            return self->layouts[i].decoder;
    return NULL;
}

static void learn_layout(struct salvage *self, struct bytes text)
{
    struct error ignored;
    struct decoder *decoder =
        !text.size || find_layout(self, layout_hash(text)) ? NULL : layout_decoder(text, &ignored);
    if (!decoder)
        return;
    self->layouts = xrealloc(self->layouts, self->layout_count + 1, sizeof *self->layouts);
    self->layouts[self->layout_count++] = (struct known_layout){ layout_hash(text), decoder };
}

/* The likeliest comes last. */
static void learn_from_configuration(struct salvage *self)
{
    static const struct format_options choices[] = {
        { .delay_field = true }, { .delay_field = true, .punctuations = true }, { 0 }, { .punctuations = true }
    };
    for (size_t i = 0; self->job->source.schema && i < COUNT_OF(choices); i++) {
        struct buffer text = { 0 };
        layout_print(self->job->source.schema, &choices[i], &text);
        learn_layout(self, buffer_bytes(&text));
        buffer_free(&text);
    }
}

static void learn_from_file(void *context, const struct surveyed_file *file)
{
    for (struct piece piece = { 0 }; survey_next_piece(file, &piece);)
        if (piece.is_sound && piece.frame.kind == FRAME_LAYOUT)
            learn_layout(context, piece.frame.payload);
}

static void print_row(struct salvage *self, const struct decoder *decoder, const struct row *row,
                      const struct fault *fault)
{
    const struct segment_name *name = &self->file->name;
    uint64_t offset = (uint64_t)(row->raw.data - self->file->contents.data);
    json_t *position = allocated(json_pack("{s:s, s:I}", "file", self->file->text, "byte", (json_int_t)offset));
    struct reject reject = { .key = { name->journal_id, { name->first_sequence, offset } },
                             .job = self->job->name,
                             .position = position,
                             .fault = fault,
                             .schema = decoder->schema,
                             .values = row->values,
                             .raw = row->raw };
    struct buffer line = { 0 };
    reject_print(&reject, &line);
    fwrite(line.data, 1, line.size, self->out);
    self->count++;
    buffer_free(&line);
    json_decref(position);
}

/* Decodes for as long as that works, and returns the rest. Prints the rows if there is a `fault`. */
static struct bytes decode_run(struct salvage *self, struct decoder *decoder, struct bytes records,
                               const struct fault *fault)
{
    struct row row;
    struct error ignored;
    while (records.size) {
        arena_reset(&self->values);
        if (decode_row(decoder, records, INPUT_CONTINUES, &self->values, &row, &ignored) != DECODE_ROW || !row.raw.size)
            break;
        if (fault && row.kind == ROW_DATA)
            print_row(self, decoder, &row, fault);
        records = bytes_after(records, row.raw.size);
    }
    return records;
}

/* After a record that makes no sense, the next is taken to start where decoding first runs exactly to the end. */
static void salvage_payload(struct salvage *self, struct decoder *decoder, struct bytes records)
{
    struct bytes rest = decode_run(self, decoder, records, &unchecked);
    while (rest.size && decode_run(self, decoder, rest, NULL).size)
        rest = bytes_after(rest, 1);
    decode_run(self, decoder, rest, &unchecked);
}

static void salvage_damage(struct salvage *self, struct decoder *decoder, struct bytes damage)
{
    while (damage.size > FRAME_HEADER_SIZE) {
        struct bytes payload = frame_guess_payload(damage);
        if (frame_guess_kind(damage) != FRAME_LAYOUT)
            salvage_payload(self, decoder, payload);
        damage = bytes_after(damage, FRAME_HEADER_SIZE + payload.size);
    }
}

static void salvage_file(void *context, const struct surveyed_file *file)
{
    struct salvage *self = context;
    struct decoder *likeliest = self->layout_count ? self->layouts[self->layout_count - 1].decoder : NULL;
    uint32_t shown = 0;
    self->file = file;
    for (struct piece piece = { 0 }; survey_next_piece(file, &piece);) {
        const struct frame *frame = &piece.frame;
        if (!piece.is_sound && likeliest)
            salvage_damage(self, likeliest, piece.bytes);
        if (!piece.is_sound)
            continue;
        shown = frame->kind == FRAME_LAYOUT ? layout_hash(frame->payload) : shown;
        struct decoder *decoder = find_layout(self, frame->kind == FRAME_LAYOUT ? shown : frame->layout);
        likeliest = decoder ? decoder : likeliest;
        if (frame->kind == FRAME_RECORDS && frame->layout != shown && likeliest)
            decode_run(self, likeliest, frame->payload, decoder ? &checked : &unchecked);
    }
}

bool journal_salvage(const char *folder, const struct job_config *job, FILE *out, uint64_t *count, struct error *err)
{
    struct salvage self = { job, out };
    learn_from_configuration(&self);
    bool ok = survey_files(folder, learn_from_file, &self, err) && survey_files(folder, salvage_file, &self, err);
    for (size_t i = 0; i < self.layout_count; i++)
        decoder_release(self.layouts[i].decoder);
    free(self.layouts);
    arena_free(&self.values);
    *count = self.count;
    return ok;
}
