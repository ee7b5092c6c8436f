#include "gateway/journal/inspect.h"

#include <inttypes.h>
#include <sys/param.h>

#include "gateway/core/json.h"
#include "gateway/journal/survey.h"

struct inspection {
    struct buffer *out;
    bool has_begun; /* with the files that are not set aside */
    uint64_t next;  /* the record after the last that is accounted for */
    uint64_t lost;
    uint32_t layout;  /* the last that the file has shown */
    struct frame run; /* the sound records that are not printed yet, as one frame */
};

static void print_run(struct inspection *self)
{
    const struct frame *run = &self->run;
    if (run->records)
        buffer_printf(self->out, "  records %" PRIu64 " to %" PRIu64 ": %" PRIu32 " rows\n", run->sequence,
                      run->sequence + run->records - 1, run->rows);
    self->run = (struct frame){ 0 };
}

static void lose_up_to(struct inspection *self, uint64_t end, const char *how)
{
    if (end <= self->next)
        return;
    print_run(self);
    buffer_printf(self->out, "  records %" PRIu64 " to %" PRIu64 ": %s\n", self->next, end - 1, how);
    self->lost += end - self->next;
    self->next = end;
}

static void note_layout(struct inspection *self, struct bytes text)
{
    if (!text.size || layout_hash(text) == self->layout)
        return;
    print_run(self);
    json_t *layout = json_loadb(text.data, text.size, 0, NULL);
    buffer_printf(self->out, "  schema %s\n", json_text_at(layout, "schema"));
    json_decref(layout);
    self->layout = layout_hash(text);
}

static void note_frame(struct inspection *self, const struct frame *frame)
{
    lose_up_to(self, frame->sequence, "lost");
    if (frame->kind == FRAME_LAYOUT) {
        note_layout(self, frame->payload);
    } else if (frame->kind == FRAME_RECORDS && frame->layout != self->layout) {
        lose_up_to(self, frame_end(frame).sequence, "their schema is lost");
    } else if (frame->kind == FRAME_GAP) {
        print_run(self);
    } else {
        self->run.sequence = self->run.records ? self->run.sequence : frame->sequence;
        self->run.records += frame->records;
        self->run.rows += frame->rows;
    }
    self->next = MAX(self->next, frame_end(frame).sequence);
}

static void inspect_file(void *context, const struct surveyed_file *file)
{
    struct inspection *self = context;
    if (self->has_begun)
        lose_up_to(self, file->name.first_sequence, "lost");
    self->has_begun = !file->name.is_set_aside;
    self->next = file->name.first_sequence;
    self->layout = 0;
    buffer_printf(self->out, "%s: %zu bytes\n", file->text, file->contents.size);
    for (struct piece piece = { 0 }; survey_next_piece(file, &piece);) {
        if (piece.is_sound) {
            note_frame(self, &piece.frame);
            continue;
        }
        print_run(self);
        buffer_printf(self->out, "  %zu bytes at %jd: damaged or unfinished\n", piece.bytes.size,
                      (intmax_t)piece.offset);
    }
    print_run(self);
}

bool journal_inspect(const char *folder, struct buffer *out, struct error *err)
{
    struct inspection self = { out };
    struct journal_mark mark;
    bool has_mark = mark_read(folder, &mark); /* first, so that a running job cannot move it past the files */
    buffer_printf(out, "The journal in %s\n", folder);
    if (!survey_files(folder, inspect_file, &self, err))
        return false;
    if (has_mark && self.has_begun)
        lose_up_to(&self, mark.end.sequence, "lost");
    if (has_mark)
        buffer_printf(out, "The records before %" PRIu64 " were synced.\n", mark.end.sequence);
    if (self.lost)
        buffer_printf(out, "%" PRIu64 " records are lost. `wavegate journal salvage` prints what is left of them.\n",
                      self.lost);
    else
        buffer_append_text(out, "No record is lost from these files.\n");
    return true;
}
