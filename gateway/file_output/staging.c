#include "gateway/file_output/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "gateway/core/files.h"
#include "gateway/core/loop.h"
#include "gateway/file_output/file_table.h"
#include "gateway/file_output/local.h"

/* Rows are written when all files have this much together, or one has a run that is worth a write of its own. Neither
 * depends on timing, so the same bundle always gives the same compressed bytes. */
static const size_t max_gathered = 4 * MIB;
static const size_t worthwhile_run = 256 * KIB;

/* An upload costs up to half a second, however small it is. */
static const int64_t worthwhile_upload = 8 * MIB;

struct staged_file {
    struct file_plan plan;
    bool exists;
    int64_t size, uploaded;
};

struct staging {
    const struct staging_site *site;
    struct spool_cursor *cursor;
    struct layout layout;
    json_t *record;
    struct history history;
    json_t *previous;
    bool repeats;      /* the record is complete already */
    bool only_appends; /* are written */
    size_t first;      /* of the files that are written */
    int64_t rows_start;

    struct file_table table;
    struct staged_file *files; /* as in the table */
    size_t gathered;
    struct compressor *compressor;
    struct buffer packed;
    struct arena arena;
};

static bool is_remote(const struct staging_site *site)
{
    return file_system_is_remote(site->destination->files);
}

/* Where the file is written on this machine. */
static char *local_path(const struct staging *staging, size_t index)
{
    const struct staging_site *site = staging->site;
    return is_remote(site) ? scratch_path(site, staging->record, index) : staged_path(site, staging->record, index);
}

static struct bytes pack(struct staging *staging, struct bytes plain)
{
    if (!staging->compressor)
        return plain;
    staging->packed.size = 0;
    compressor_write(staging->compressor, plain, COMPRESS_END_MEMBER, &staging->packed);
    return buffer_bytes(&staging->packed);
}

/* A bundle's only file goes straight to a remote file system. Several would need a connection each. */
static bool streams(const struct staging *staging)
{
    const struct layout *layout = &staging->layout;
    return is_remote(staging->site) && !staging->repeats && !layout->has_folders && layout_file_count(layout) == 1;
}

/* No bytes end the stream. */
static bool stream(struct staging *staging, struct bytes bytes, struct error *err)
{
    struct file_system *files = staging->site->destination->files;
    struct staged_file *file = &staging->files[0];
    char *path = staged_path(staging->site, staging->record, 0);
    bool ok = bytes.size ? files->type->stream(files, path, file->size, bytes, err)
                         : files->type->end_stream(files, path, file->size, err);
    free(path);
    file->exists = true;
    file->uploaded = file->size += (int64_t)bytes.size;
    return ok;
}

static bool write_to(struct staging *staging, size_t index, struct bytes bytes, struct error *err)
{
    struct staged_file *file = &staging->files[index];
    if (index < staging->first || (staging->only_appends && file->plan.action != ACTION_APPEND))
        return true;
    if (bytes.size && streams(staging))
        return stream(staging, bytes, err);
    bool is_hidden = !is_remote(staging->site) && file->plan.action != ACTION_APPEND;
    if (is_hidden && !file->exists && !local_files.type->make_folder(&local_files, staging->site->hidden_folder, err))
        return false;
    char *path = local_path(staging, index);
    int64_t offset = file->size - file->uploaded;
    int fd = open(path, O_WRONLY | O_CLOEXEC | (offset ? 0 : O_CREAT), 0666);
    bool ok = (fd >= 0 && write_at(fd, bytes, offset)) || disk_error(err, "write", path);
    err->transient |= fd < 0 && errno == ENOENT; /* its folder was moved away, so staging starts again */
    if (fd >= 0)
        close(fd);
    free(path);
    file->exists = true;
    file->size += (int64_t)bytes.size;
    return ok;
}

static bool write_gathered(struct staging *staging, struct gathered_file *file, struct error *err)
{
    if (!file->rows.size)
        return true;
    bool ok = write_to(staging, file->index, pack(staging, buffer_bytes(&file->rows)), err);
    staging->gathered -= file->rows.size;
    file_table_drop_rows(&staging->table, file);
    return ok;
}

static bool write_all_gathered(struct staging *staging, struct error *err)
{
    for (size_t i = 0; i < staging->table.count; i++)
        if (!write_gathered(staging, staging->table.files[i], err))
            return false;
    return true;
}

static void gather(struct staging *staging, struct gathered_file *file, struct bytes bytes)
{
    buffer_append(&file->rows, bytes.data, bytes.size);
    staging->gathered += bytes.size;
}

/* A file in transit has a number in place of its partition's folder, which LOAD DATA could misread. */
static char *name_file(const struct staging *staging, const struct gathered_file *file, int64_t number)
{
    const struct destination *destination = staging->site->destination;
    char *start = destination->is_transit && file->folder.size ? xformat("%" PRIu32 "-", file->index + 1)
                                                               : xstrdup(file->folder.data);
    char *name = destination_file_name(destination, &staging->layout, number, start, file->part);
    free(start);
    return name;
}

static bool plan_and_record(struct staging *staging, const struct gathered_file *file, struct file_plan *plan,
                            struct error *err)
{
    const struct destination *destination = staging->site->destination;
    int64_t number = json_integer_at(staging->previous, "number") + 1;
    char *name = name_file(staging, file, number);
    bool ok = destination_plan_file(destination, &staging->layout, &staging->history, name, plan, err);
    bool is_partition = staging->layout.table && file->folder.size;
    record_file(staging->record, name, plan, bytes_first(file->folder, is_partition ? file->folder.size - 1 : 0));
    json_object_set_new(staging->record, "number", json_integer(number));
    free(name);
    return ok;
}

/* NULL on failure. */
static struct gathered_file *find_file(struct staging *staging, struct bytes folder, uint32_t part, struct error *err)
{
    size_t count = staging->table.count;
    struct gathered_file *file = file_table_get(&staging->table, folder, part);
    if (file->index < count)
        return file;
    staging->files = xrealloc(staging->files, staging->table.capacity, sizeof *staging->files);
    staging->files[count] = (struct staged_file){ 0 };
    struct file_plan *plan = &staging->files[count].plan;
    if (staging->repeats)
        recorded_file(staging->record, count, plan);
    else if (!plan_and_record(staging, file, plan, err))
        return NULL;
    gather(staging, file, !plan->offset ? staging->layout.header : bytes_of(plan->ends_line ? "\n" : ""));
    return file;
}

static bool take_rows(struct staging *staging, const struct spool_frame *frame, struct error *err)
{
    struct gathered_file *file = find_file(staging, frame->folder, staging->layout.merges ? 0 : frame->part, err);
    if (!file)
        return false;
    if (frame->payload.size >= worthwhile_run)
        return write_gathered(staging, file, err) && write_to(staging, file->index, pack(staging, frame->payload), err);
    gather(staging, file, frame->payload);
    return staging->gathered < max_gathered || write_all_gathered(staging, err);
}

/* Takes the rows before `limit` or the bundle's end, and leaves the cursor there. A merge takes one part at a time. */
static bool take_frames(struct staging *staging, int64_t limit, uint32_t merged_part, struct error *err)
{
    struct spool_frame frame;
    for (int64_t start; (start = staging->cursor->offset) < limit;) {
        if (!spool_read(staging->cursor, limit, &frame, err))
            return false;
        if (frame.type == SPOOL_END) {
            staging->cursor->offset = start;
            break;
        }
        if ((!staging->layout.merges || frame.part == merged_part) && !take_rows(staging, &frame, err))
            return false;
    }
    return true;
}

static bool take_all_frames(struct staging *staging, int64_t limit, struct error *err)
{
    bool ok = take_frames(staging, limit, 0, err);
    for (uint32_t part = 1; ok && staging->layout.merges && part < staging->layout.parts; part++) {
        staging->cursor->offset = staging->rows_start;
        ok = take_frames(staging, limit, part, err);
    }
    return ok && write_all_gathered(staging, err);
}

static bool read_layout(struct staging *staging, int64_t limit, struct error *err)
{
    struct layout *layout = &staging->layout;
    struct spool_frame frame;
    if (!spool_read(staging->cursor, limit, &frame, err) || !layout_decode(frame.payload, &staging->arena, layout, err))
        return false;
    staging->rows_start = staging->cursor->offset;
    staging->cursor->reads_once = is_remote(staging->site) && !layout->merges;
    if (layout->compression != COMPRESSION_NONE)
        staging->compressor = compressor_new(layout->compression);
    if (!staging->repeats && !destination_check_columns(staging->site->destination, layout, &staging->history, err))
        return false;
    bool makes_every_part = layout->is_first && !layout->is_serial && !layout->has_folders;
    for (uint32_t part = 0; makes_every_part && part < layout_file_count(layout); part++)
        if (!find_file(staging, bytes_of(""), part, err))
            return false;
    return true;
}

struct staging *staging_begin(const struct staging_site *site, const json_t *previous, struct spool_cursor *cursor,
                              int64_t limit, struct error *err)
{
    struct staging *staging = NEW(struct staging);
    *staging = (struct staging){ site, cursor, .previous = json_incref((json_t *)previous) };
    staging->history = history_of(previous);
    staging->record = allocated(json_pack("{s:I, s:I, s:I, s:[]}", "attempt", (json_int_t)wall_clock(), "start",
                                          (json_int_t)cursor->offset, "number",
                                          (json_int_t)json_integer_at(previous, "number"), "files"));
    if (read_layout(staging, limit, err))
        return staging;
    staging_free(staging);
    return NULL;
}

void staging_free(struct staging *staging)
{
    if (!staging)
        return;
    json_decref(staging->record);
    json_decref(staging->previous);
    file_table_free(&staging->table);
    free(staging->files);
    compressor_free(staging->compressor);
    buffer_free(&staging->packed);
    arena_free(&staging->arena);
    free(staging);
}

static bool upload(struct staging *staging, size_t index, struct error *err)
{
    struct file_system *files = staging->site->destination->files;
    struct staged_file *file = &staging->files[index];
    char *local = local_path(staging, index);
    char *remote = staged_path(staging->site, staging->record, index);
    bool ok = files->type->upload(files, local, remote, file->uploaded, err) && remove_tree(local, err);
    file->uploaded = file->size;
    free(remote);
    free(local);
    return ok;
}

bool staging_advance(struct staging *staging, int64_t limit, struct error *err)
{
    bool ok = take_frames(staging, limit, 0, err);
    for (size_t i = 0; ok && is_remote(staging->site) && i < staging->table.count; i++)
        if (staging->files[i].size - staging->files[i].uploaded >= worthwhile_upload)
            ok = upload(staging, i, err);
    return ok;
}

/* A new file with no rows is still made, and is still a compressed file. */
static bool write_empty(struct staging *staging, size_t index, struct error *err)
{
    compressor_free(staging->compressor);
    staging->compressor = staging->compressor ? compressor_new(staging->layout.compression) : NULL;
    return write_to(staging, index, pack(staging, bytes_of("")), err);
}

static bool make_durable(struct staging *staging, size_t index, struct error *err)
{
    const struct staged_file *file = &staging->files[index];
    if (!file->exists && file->plan.action != ACTION_APPEND && !write_empty(staging, index, err))
        return false;
    if (file->size && streams(staging))
        return stream(staging, bytes_of(""), err);
    if (is_remote(staging->site))
        return !file->exists || (file->size && file->size == file->uploaded) || upload(staging, index, err);
    if (file->plan.action == ACTION_APPEND)
        return true;
    char *path = local_path(staging, index);
    bool ok = sync_path(path, err) || classify_disk_error(err);
    err->transient |= !ok && errno == ENOENT;
    free(path);
    return ok;
}

static bool count_down(void *missing, const char *name, struct file_status status)
{
    --*(int64_t *)missing;
    return true;
}

/* Once there is a record, a staged file that is gone counts as placed. So none may have gone with its folder. */
static bool check_uploads_remain(const struct staging *staging, struct error *err)
{
    struct file_system *files = staging->site->destination->files;
    const char *folder = staging->site->hidden_folder;
    int64_t missing = 0;
    for (size_t i = 0; is_remote(staging->site) && i < staging->table.count; i++)
        missing += staging->files[i].exists;
    return !missing || (files->type->list(files, folder, count_down, &missing, err) &&
                        (missing <= 0 || error_transient(err, "files that were staged in %s have gone", folder)));
}

static bool sync_hidden_folder(const struct staging_site *site, struct error *err)
{
    return is_remote(site) || access(site->hidden_folder, F_OK) != 0 || sync_path(site->hidden_folder, err) ||
           classify_disk_error(err);
}

static bool make_all_durable(struct staging *staging, struct error *err)
{
    for (size_t i = staging->first; i < staging->table.count; i++)
        if (!make_durable(staging, i, err))
            return false;
    return check_uploads_remain(staging, err) && sync_hidden_folder(staging->site, err);
}

static json_t *sizes_afterwards(const struct staging *staging, size_t header_size)
{
    const struct layout *layout = &staging->layout;
    json_t *sizes = allocated(json_object());
    if (layout->is_serial || layout->has_folders)
        return sizes;
    if (!layout->replaces)
        json_object_update(sizes, (json_t *)staging->history.sizes);
    for (size_t i = 0; i < staging->table.count; i++) {
        struct file_plan plan;
        const char *name = recorded_file(staging->record, i, &plan);
        json_int_t added = staging->files[i].size;
        json_int_t before_in_new_file = plan.offset ? (json_int_t)header_size : 0;
        json_object_set_new(sizes, name, json_pack("[I, I]", plan.offset + added, before_in_new_file + added));
    }
    return sizes;
}

static bool complete_record(struct staging *staging, int64_t limit, struct error *err)
{
    const struct layout *layout = &staging->layout;
    json_t *record = staging->record;
    struct spool_frame end;
    if (!spool_read(staging->cursor, limit, &end, err))
        return false;
    bool keeps_shape = !layout->replaces && (!staging->table.count || !*layout->shape);
    json_object_set_new(record, "end", json_integer(staging->cursor->offset));
    json_object_set_new(record, "checkpoint", json_stringn(end.payload.data, end.payload.size));
    json_object_set_new(record, "shape", json_string(keeps_shape ? staging->history.shape : layout->shape));
    struct bytes header = layout->header.size && !layout->is_serial ? pack(staging, layout->header) : bytes_of("");
    json_object_set_new(record, "header", json_of_hex(header));
    json_object_set_new(record, "sizes", sizes_afterwards(staging, header.size));
    if (layout->table)
        json_object_set_new(record, "table", json_loads(layout->table, 0, NULL));
    if (!layout->replaces)
        return true;
    json_object_set_new(record, "removals", json_array());
    return staging->site->destination->is_transit || destination_find_data(staging->site->destination, layout, SIZE_MAX,
                                                                           json_object_get(record, "removals"), err);
}

json_t *staging_finish(struct staging *staging, int64_t limit, struct error *err)
{
    bool ok =
        take_all_frames(staging, limit, err) && make_all_durable(staging, err) && complete_record(staging, limit, err);
    return ok ? json_incref(staging->record) : NULL;
}

static bool take_again(struct staging *staging, struct error *err)
{
    int64_t limit = json_integer_at(staging->record, "end");
    staging->repeats = true;
    staging->cursor->offset = json_integer_at(staging->record, "start");
    return read_layout(staging, limit, err) && take_all_frames(staging, limit, err);
}

bool staging_repeat(const struct staging_site *site, const json_t *record, struct spool_cursor *cursor,
                    struct error *err)
{
    struct staging *staging = NEW(struct staging);
    *staging = (struct staging){ site, cursor, .record = json_incref((json_t *)record) };
    staging->only_appends = !is_remote(site);
    bool ok = take_again(staging, err);
    staging_free(staging);
    return ok;
}

bool staging_restore(const struct staging_site *site, const json_t *record, size_t first, struct spool_cursor *cursor,
                     struct error *err)
{
    struct staging *staging = NEW(struct staging);
    *staging = (struct staging){ site, cursor, .record = json_incref((json_t *)record), .first = first };
    bool ok = take_again(staging, err) && make_all_durable(staging, err);
    staging_free(staging);
    return ok;
}
