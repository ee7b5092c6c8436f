#include "gateway/sql/content.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "codec/scalar/calendar.h"
#include "codec/scalar/utf8.h"
#include "gateway/core/blocking.h"
#include "gateway/core/files.h"

static const size_t large_content = MIB;

/* While it `is_loading`, another thread fills in the last row of `batch`. */
struct content_load {
    struct sql_reader *reader; /* NULL once it is given up */
    struct batch batch;
    bool is_loading, has_failed;
    const char *folder, *name, *staging_folder, *staged; /* in the batch's arena; the last two may be NULL */
    size_t max_size;
    struct value *content;
    int64_t read_at;
    bool is_loaded;
    struct error err; /* transient unless the row is at fault */
};

struct sweep {
    char *folder;
    int64_t read_at;
};

static int64_t nanoseconds_of(struct timespec time)
{
    return time.tv_sec * NANOS_PER_SECOND + time.tv_nsec;
}

static bool refuse_by_errno(struct content_load *load)
{
    int cause = errno;
    error_errno(&load->err, "cannot read %s in input_directory", excerpt_of(bytes_of(load->name)).text);
    load->err.transient =
        cause != ENOENT && cause != ENOTDIR && cause != ELOOP && cause != ENAMETOOLONG && cause != EACCES;
    return false;
}

static bool read_whole(struct content_load *load, int fd)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return refuse_by_errno(load);
    if (!S_ISREG(status.st_mode))
        return error_set(&load->err, "%s is not a file", excerpt_of(bytes_of(load->name)).text);
    size_t size = (size_t)status.st_size;
    if (size > load->max_size)
        return error_set(&load->err, "%s has %zu bytes, which is past max_tuple_size",
                         excerpt_of(bytes_of(load->name)).text, size);
    char *bytes = arena_alloc(&load->batch.arena, size);
    *load->content = value_of_bytes((struct bytes){ bytes, size });
    return read_at(fd, bytes, size, 0) || refuse_by_errno(load);
}

static bool read_path(struct content_load *load, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    bool is_read = read_whole(load, fd);
    if (fd >= 0)
        close(fd);
    return is_read;
}

/* A folder that is missing, as an unmounted share is, is no row's fault. */
static bool read_original(struct content_load *load)
{
    char *folder = realpath(load->folder, NULL);
    if (!folder || access(folder, X_OK) != 0) {
        error_errno(&load->err, "input_directory: cannot open %s", load->folder);
        load->err.transient = true;
        free(folder);
        return false;
    }
    char *path =
        realpath(*load->name == '/' ? load->name : arena_format(&load->batch.arena, "%s/%s", folder, load->name), NULL);
    bool is_read = !path ? refuse_by_errno(load)
                   : path_is_within(path, folder)
                       ? read_path(load, path)
                       : error_set(&load->err, "%s leaves input_directory", excerpt_of(bytes_of(load->name)).text);
    free(path);
    free(folder);
    return is_read;
}

static bool stage(struct content_load *load)
{
    bool is_staged = make_folders(load->staging_folder, S_IRWXU, &load->err) &&
                     replace_file(load->staged, value_bytes(load->content), &load->err);
    load->err.transient = true;
    return is_staged;
}

static void load_content(void *context)
{
    struct content_load *load = context;
    bool was_staged = load->staged && read_path(load, load->staged);
    load->is_loaded = was_staged || read_original(load);
    bool is_large = load->staged && load->is_loaded && load->content->size >= large_content;
    if (is_large && !was_staged)
        load->is_loaded = stage(load);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    load->read_at = nanoseconds_of(now);
    if (is_large)
        utimensat(AT_FDCWD, load->staged, (struct timespec[]){ now, now }, 0);
}

static void free_load(struct content_load *load)
{
    batch_free(&load->batch);
    free(load);
}

static void refuse_row(struct content_load *load)
{
    struct result_plan *plan = load->reader->plan;
    error_in_column(&load->err, plan->columns[plan->content_field].name);
    result_plan_spoil(plan, &load->batch, &load->err);
}

static void on_loaded(void *context)
{
    struct content_load *load = context;
    load->is_loading = false;
    if (!load->reader) {
        free_load(load);
        return;
    }
    load->has_failed = !load->is_loaded && load->err.transient;
    if (!load->is_loaded && !load->has_failed)
        refuse_row(load);
    row_label_of(&load->batch.rows[load->batch.count - 1])->read_at = load->read_at;
    load->reader->on_news(load->reader->source);
}

static char *staging_folder_of(const struct source *source)
{
    const struct sql_query_options *options = source->options;
    return options->output_directory ? xformat("%s/%s.staged", options->output_directory, source->job->name) : NULL;
}

static void choose_staged_name(struct content_load *load, const struct row *row)
{
    struct arena *arena = &load->batch.arena;
    char *folder =
        load->reader->plan->id_count && load->reader->goal != GOAL_ONE ? staging_folder_of(load->reader->source) : NULL;
    load->staging_folder = folder ? arena_copy(arena, bytes_of(folder)) : NULL;
    load->staged = folder ? arena_format(arena, "%s/%016" PRIx64 "%016" PRIx64, folder, row->origin.lane,
                                         XXH64(load->name, strlen(load->name), row->origin.offset))
                          : NULL;
    free(folder);
}

/* For the row just read. One that names no file has null for its content. */
static void start_loading(struct content_load *load)
{
    const struct source *source = load->reader->source;
    const struct result_plan *plan = load->reader->plan;
    const struct row *row = &load->batch.rows[load->batch.count - 1];
    struct bytes name = plan->fields[plan->content_field];
    row_label_of(row)->read_at = load->read_at;
    if (row->kind != ROW_DATA)
        return;
    load->content = (struct value *)&row->values[plan->schema->tuple->count - 1];
    *load->content = VALUE_NULL;
    if (!name.data)
        return;
    if (memchr(name.data, '\0', name.size)) {
        error_set(&load->err, "the name of a file cannot hold a NUL");
        refuse_row(load);
        return;
    }
    load->name = arena_copy(&load->batch.arena, name);
    load->folder = arena_copy(&load->batch.arena, bytes_of(load->reader->options->input_directory));
    load->max_size = (size_t)source->job->source.max_tuple_size;
    choose_staged_name(load, row);
    load->is_loading = true;
    blocking_call(load_content, on_loaded, load);
}

enum read_result sql_content_read(struct sql_content *content, struct sql_reader *reader, struct batch *batch,
                                  struct error *err)
{
    if (!reader->options->include_content)
        return sql_reader_read(reader, batch, SIZE_MAX, err);
    struct content_load *load = content->load = content->load ? content->load : NEW(struct content_load);
    enum read_result result = READ_WAIT;
    load->reader = reader;
    while (!load->is_loading && !load->has_failed && !batch_is_full(&load->batch) &&
           (result = sql_reader_read(reader, &load->batch, 1, err)) == READ_ROWS)
        start_loading(load);
    if (load->is_loading)
        return READ_WAIT;
    if (load->has_failed) {
        *err = load->err;
        return READ_FAILED;
    }
    if (!load->batch.count)
        return result;
    struct batch empty = *batch;
    *batch = load->batch;
    load->batch = empty;
    return READ_ROWS;
}

void sql_content_stop(struct sql_content *content)
{
    if (content->load && content->load->is_loading)
        content->load->reader = NULL;
    else if (content->load)
        free_load(content->load);
    content->load = NULL;
}

static void remove_staged(void *context)
{
    struct sweep *sweep = context;
    DIR *folder = opendir(sweep->folder);
    struct stat status;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 && S_ISREG(status.st_mode) &&
            nanoseconds_of(status.st_mtim) <= sweep->read_at && !strchr(entry->d_name, '.'))
            unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder)
        closedir(folder);
    free(sweep->folder);
    free(sweep);
}

void sql_content_release(const struct source *source, int64_t read_at)
{
    char *folder = read_at ? staging_folder_of(source) : NULL;
    if (!folder)
        return;
    struct sweep *sweep = NEW(struct sweep);
    *sweep = (struct sweep){ folder, read_at };
    blocking_call(remove_staged, NULL, sweep);
}
