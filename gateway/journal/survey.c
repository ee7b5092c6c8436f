#include "gateway/journal/survey.h"

#include <errno.h>
#include <unistd.h>

#include "gateway/core/files.h"

struct survey {
    const char *folder;
    surveyed_file_fn *visit;
    void *context;
    struct segment_name last;
    bool has_last;
};

/* A running job may delete the file meanwhile. */
static bool visit_file(void *context, const char *text, struct segment_name name, struct error *err)
{
    struct survey *survey = context;
    if (survey->has_last && name.journal_id == survey->last.journal_id &&
        name.first_sequence == survey->last.first_sequence)
        return true;
    char *path = xformat("%s/%s", survey->folder, text);
    struct buffer contents = { 0 };
    survey->last = name;
    survey->has_last = read_file(path, &contents, err);
    bool ok = survey->has_last || errno == ENOENT;
    if (survey->has_last)
        survey->visit(survey->context, &(struct surveyed_file){ text, name, buffer_bytes(&contents) });
    buffer_free(&contents);
    free(path);
    return ok;
}

bool survey_files(const char *folder, surveyed_file_fn *visit, void *context, struct error *err)
{
    return segments_list(folder, visit_file, &(struct survey){ folder, visit, context }, err);
}

bool survey_next_piece(const struct surveyed_file *file, struct piece *piece)
{
    piece->offset += (off_t)piece->bytes.size;
    struct bytes rest = bytes_after(file->contents, (size_t)piece->offset);
    uint64_t id = file->name.journal_id;
    piece->is_sound = frame_parse(rest, id, &piece->frame);
    size_t size = piece->is_sound ? frame_size(&piece->frame) : 0;
    for (struct frame next; !piece->is_sound && size < rest.size && !frame_parse(bytes_after(rest, size), id, &next);)
        size += frame_next_candidate(bytes_after(rest, size));
    piece->bytes = (struct bytes){ rest.data, size };
    return size > 0;
}
