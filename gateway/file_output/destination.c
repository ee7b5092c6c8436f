#include "gateway/file_output/destination.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <sys/param.h>
#include <time.h>

#include "gateway/file_output/options.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* What may stand between the stem of a name and its extension, as an extended glob. */
#define NAME_NUMBERS "?(-+([0-9])T+([0-9])Z-+([0-9]))?(-part[0-9][0-9][0-9])"

bool destination_locate(struct destination *destination, struct error *err)
{
    struct file_system *files = destination->files;
    char *path = files->type->resolve(files, destination->path, err);
    struct file_status status;
    if (!path || !files->type->status(files, path, &status, err)) {
        free(path);
        return false;
    }
    destination_free(destination);
    destination->folder = path;
    while (text_ends_with(path, "/"))
        path[strlen(path) - 1] = '\0';
    destination->is_folder |= status.kind == FILE_FOLDER;
    if (destination->is_folder)
        return status.kind == FILE_ABSENT || status.kind == FILE_FOLDER ||
               error_set(err, "%s is a file, and these options need a folder", path);
    char *slash = strrchr(path, '/');
    destination->name = xstrdup(slash + 1);
    *slash = '\0';
    return true;
}

void destination_free(struct destination *destination)
{
    free(destination->folder);
    free(destination->name);
    destination->folder = destination->name = NULL;
}

/* A file's name is the stem, a serial number, a part number and the extension. */
struct name_ends {
    struct bytes stem;
    const char *extension;
};

static struct name_ends name_ends_of(const struct destination *destination, const struct layout *layout)
{
    if (destination->is_folder)
        return (struct name_ends){ bytes_of(destination->generated_stem), layout->extension };
    const char *name = destination->name;
    const char *suffix = compression_suffix(layout->compression);
    size_t size = strlen(name) - (text_ends_with(name, suffix) ? strlen(suffix) : 0);
    const char *dot = size ? memrchr(name + 1, '.', size - 1) : NULL;
    size = dot ? (size_t)(dot - name) : size;
    return (struct name_ends){ { name, size }, name + size };
}

char *destination_file_name(const struct destination *destination, const struct layout *layout, int64_t number,
                            const char *partition_folder, uint32_t part)
{
    struct name_ends ends = name_ends_of(destination, layout);
    struct buffer name = { 0 };
    buffer_append_text(&name, partition_folder);
    buffer_append(&name, ends.stem.data, ends.stem.size);
    if (layout->is_serial) {
        char stamp[32];
        struct tm utc;
        strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){ layout->began_at / 1000 }, &utc));
        buffer_printf(&name, "-%s-%06" PRId64, stamp, number);
    }
    if (layout_file_count(layout) > 1)
        buffer_printf(&name, "-part%03" PRIu32, part + 1);
    buffer_append_text(&name, ends.extension);
    buffer_text(&name);
    return name.data;
}

static bool has_one_name(const struct layout *layout)
{
    return !layout->is_serial && layout_file_count(layout) == 1;
}

/* Whether the name is one that this output could give, also with other numbers of parts. */
static bool is_own_name(const struct destination *destination, const struct layout *layout, const char *name)
{
    struct name_ends ends = name_ends_of(destination, layout);
    size_t ends_size = ends.stem.size + strlen(ends.extension);
    if (strlen(name) < ends_size || memcmp(name, ends.stem.data, ends.stem.size) != 0 ||
        !text_ends_with(name, ends.extension))
        return false;
    char *middle = xformat("%.*s", (int)(strlen(name) - ends_size), name + ends.stem.size);
    bool is_own = has_one_name(layout) ? !*middle : *middle && fnmatch(NAME_NUMBERS, middle, FNM_EXTMATCH) == 0;
    free(middle);
    return is_own;
}

void destination_add_own_files(const char *path, const char *generated_stem, enum compression compression,
                               struct own_files *own)
{
    struct arena *arena = &own->arena;
    struct destination as_file = { .name = basename(path) };
    struct name_ends ends = name_ends_of(&as_file, &(struct layout){ .compression = compression });
    own_files_add(own, path, "");
    own_files_add(own, arena_copy(arena, (struct bytes){ path, (size_t)(ends.extension - path) }),
                  arena_format(arena, NAME_NUMBERS "%s", ends.extension));
    own_files_add(own, path, arena_format(arena, "?(/)?(*=*/)%s" NAME_NUMBERS "?(.*)", generated_stem));
}

struct search {
    const struct destination *destination;
    const struct layout *layout;
    size_t limit;
    json_t *names;
};

static bool is_data(const struct search *search, const char *name, struct file_status status)
{
    const struct destination *destination = search->destination;
    bool is_hidden = name[0] == '.' || (name[0] == '_' && !strchr(name, '='));
    if (status.kind == FILE_FOLDER)
        return destination->is_folder && !is_hidden && strchr(name, '=') &&
               (search->layout->has_folders || !destination->is_merge_folder);
    if (destination->is_folder && !destination->is_merge_folder)
        return !is_hidden;
    return is_own_name(destination, search->layout, name);
}

static bool note_data(void *context, const char *name, struct file_status status)
{
    struct search *search = context;
    bool counts = status.kind == FILE_FOLDER || status.size || search->layout->replaces;
    if (counts && is_data(search, name, status))
        json_array_append_new(search->names, json_of_text(name));
    return json_array_size(search->names) < search->limit;
}

bool destination_find_data(const struct destination *destination, const struct layout *layout, size_t limit,
                           json_t *names, struct error *err)
{
    struct file_system *files = destination->files;
    struct search search = { destination, layout, limit, names };
    if (destination->is_folder || !has_one_name(layout))
        return files->type->list(files, *destination->folder ? destination->folder : "/", note_data, &search, err);
    char *path = xformat("%s/%s", destination->folder, destination->name);
    struct file_status status;
    bool ok = files->type->status(files, path, &status, err);
    if (ok && status.kind == FILE_REGULAR)
        note_data(&search, destination->name, status);
    free(path);
    return ok;
}

/* Sets `*path` to some data that is there, or to NULL. */
static bool find_any_data(const struct destination *destination, const struct layout *layout, char **path,
                          struct error *err)
{
    json_t *names = allocated(json_array());
    bool ok = destination_find_data(destination, layout, 1, names, err);
    const char *name = json_string_value(json_array_get(names, 0));
    *path = name ? xformat("%s/%s", destination->folder, name) : NULL;
    json_decref(names);
    return ok;
}

static bool refuse_foreign(const struct destination *destination, const char *path, struct error *err)
{
    if (destination->overwrites)
        return error_set(err,
                         "%s holds data that this job did not write, and overwrite acts only when a run starts from "
                         "the beginning; move it away, or start again with `wavegate reset --to earliest`",
                         path);
    return error_set(
        err, "%s holds data that this job did not write; move it away, or set append_if_exists or overwrite", path);
}

bool destination_check_vacant(const struct destination *destination, const struct layout *layout, struct error *err)
{
    char *path = NULL;
    bool ok = find_any_data(destination, layout, &path, err) && (!path || refuse_foreign(destination, path, err));
    free(path);
    return ok;
}

static bool shape_has_changed(const struct layout *layout, const struct history *history)
{
    return *layout->shape && *history->shape && strcmp(layout->shape, history->shape) != 0;
}

static bool refuse_shape(const char *path, const struct layout *layout, const struct history *history,
                         struct error *err)
{
    return error_set(err,
                     "%s holds %s, and the new rows are %s; move the old data away, or keep the columns as they were "
                     "with select",
                     path, history->shape, layout->shape);
}

bool destination_check_columns(const struct destination *destination, const struct layout *layout,
                               const struct history *history, struct error *err)
{
    if (layout->replaces || !shape_has_changed(layout, history))
        return true;
    size_t old_size = strlen(history->shape);
    bool only_adds =
        layout->has_lines && strncmp(layout->shape, history->shape, old_size) == 0 && layout->shape[old_size] == ',';
    if (layout->is_serial && (only_adds || !layout->is_positional))
        return true;
    char *path = NULL;
    bool ok = find_any_data(destination, layout, &path, err) && (!path || refuse_shape(path, layout, history, err));
    free(path);
    return ok;
}

/* A header may have been saved with a byte-order mark, and with either line end. */
static struct bytes first_line(struct bytes text)
{
    size_t mark_size = strlen(BYTE_ORDER_MARK);
    if (text.size >= mark_size && memcmp(text.data, BYTE_ORDER_MARK, mark_size) == 0)
        text = bytes_after(text, mark_size);
    const char *end = memchr(text.data, '\n', text.size);
    text.size = end ? (size_t)(end - text.data) : text.size;
    text.size -= text.size && text.data[text.size - 1] == '\r';
    return text;
}

static bool check_header(const char *path, const struct layout *layout, struct bytes start, struct error *err)
{
    struct bytes header = layout->header;
    if (start.size >= header.size && bytes_equal((struct bytes){ start.data, header.size }, header))
        return true;
    if (!layout->has_lines)
        return error_set(err, "%s starts with another header than %s has; move it away", path, layout->shape);
    struct bytes expected = first_line(header);
    struct bytes found = first_line(start);
    return bytes_equal(expected, found) ||
           error_set(err,
                     "cannot append to %s: expected the header \"%.*s\", found \"%.*s\"; move the file away, or match "
                     "its columns with select",
                     path, (int)MIN(expected.size, 200), expected.data, (int)MIN(found.size, 200), found.data);
}

static bool check_start(const char *path, const struct layout *layout, struct bytes start, struct error *err)
{
    enum compression found = compression_detect(start);
    if (found != layout->compression)
        return error_set(err, "cannot append to %s: expected the compression %s, found %s", path,
                         compression_names[layout->compression], compression_names[found]);
    if (!layout->header.size || found == COMPRESSION_NONE)
        return check_header(path, layout, start, err);
    struct decompressor *decompressor = decompressor_new(found);
    struct buffer plain = { 0 };
    bool ok = decompress(decompressor, &start, layout->header.size + KIB, &plain, err) || error_wrap(err, "%s", path);
    ok = ok && check_header(path, layout, buffer_bytes(&plain), err);
    buffer_free(&plain);
    decompressor_free(decompressor);
    return ok;
}

/* Looks at both ends of a file that someone else may have written. */
static bool inspect(struct file_system *files, const char *path, const struct layout *layout, struct file_plan *plan,
                    struct error *err)
{
    /* bzip2 gives nothing before the end of a block, which can take 900 kB. */
    size_t enough = layout->header.size + (layout->compression == COMPRESSION_BZIP2 ? 920 * KIB : 4 * KIB);
    struct buffer bytes = { 0 };
    bool ok = files->type->read(files, path, 0, MIN(enough, (size_t)plan->offset), &bytes, err) &&
              check_start(path, layout, buffer_bytes(&bytes), err);
    if (ok && layout->has_lines && layout->compression == COMPRESSION_NONE) {
        ok = files->type->read(files, path, plan->offset - 1, 1, &bytes, err);
        plan->ends_line = ok && bytes.data[bytes.size - 1] != '\n';
    }
    buffer_free(&bytes);
    return ok;
}

static bool plan_append(const struct destination *destination, const struct layout *layout,
                        const struct history *history, const char *name, const char *path, struct file_plan *plan,
                        struct error *err)
{
    const json_t *sizes = json_object_get(history->sizes, name);
    bool is_as_left = plan->offset == json_integer_value(json_array_get(sizes, 0)) ||
                      plan->offset == json_integer_value(json_array_get(sizes, 1));
    if (is_as_left && !shape_has_changed(layout, history))
        return true;
    if (!is_as_left && !destination->appends && !layout->has_folders)
        return refuse_foreign(destination, path, err);
    return inspect(destination->files, path, layout, plan, err);
}

bool destination_plan_file(const struct destination *destination, const struct layout *layout,
                           const struct history *history, const char *name, struct file_plan *plan, struct error *err)
{
    *plan = (struct file_plan){ layout->replaces ? ACTION_REPLACE : ACTION_CREATE };
    if (layout->is_serial)
        return true;
    struct file_system *files = destination->files;
    char *path = xformat("%s/%s", destination->folder, name);
    struct file_status status;
    bool ok = files->type->status(files, path, &status, err);
    if (ok && status.kind != FILE_ABSENT && status.kind != FILE_REGULAR) {
        ok = error_set(err, "%s is not an ordinary file", path);
    } else if (ok && status.kind == FILE_REGULAR && !layout->replaces) {
        *plan = (struct file_plan){ ACTION_APPEND, status.size };
        ok = !status.size || plan_append(destination, layout, history, name, path, plan, err);
    }
    free(path);
    return ok;
}
