#include "gateway/hdfs/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "gateway/core/files.h"
#include "gateway/core/json.h"
#include "gateway/core/loop.h"
#include "gateway/file_output/local.h"
#include "gateway/hdfs/session.h"

static const size_t max_record_size = 256 * MIB;

struct hdfs_files {
    struct file_system base;
    struct hdfs_session *session;
    struct hdfs_result result; /* of the last operation */
    bool is_streaming;         /* which that began */
};

static struct hdfs_files *hdfs_of(struct file_system *files)
{
    return CONTAINER_OF(files, struct hdfs_files, base);
}

static bool close_stream(struct hdfs_files *hdfs, struct error *err)
{
    bool ok = !hdfs->is_streaming || hdfs_end_stream(hdfs->session, err);
    hdfs->is_streaming = false;
    return ok;
}

/* `action` completes "cannot ... PATH". */
static bool perform(struct file_system *files, const char *action, struct hdfs_operation operation, struct error *err)
{
    struct hdfs_files *hdfs = hdfs_of(files);
    close_stream(hdfs, &(struct error){ 0 }); /* its file's length will tell how that went */
    return hdfs_perform(hdfs->session, &operation, &hdfs->result, err) ||
           error_wrap(err, "cannot %s %s", action, operation.path);
}

static bool was_not_found(struct file_system *files)
{
    return strcmp(hdfs_of(files)->result.exception, "FileNotFoundException") == 0;
}

static const json_t *reply_member(struct file_system *files, const char *name)
{
    return json_object_get(hdfs_of(files)->result.json, name);
}

static bool expect_member(struct file_system *files, const char *name, struct error *err)
{
    return reply_member(files, name) ||
           error_set(err, "expected a reply from WebHDFS with %s in it; url must be a NameNode's web address", name);
}

static char *resolve(struct file_system *files, const char *path, struct error *err)
{
    if (path[0] == '/')
        return xstrdup(path);
    if (!perform(files, "find the home folder under", (struct hdfs_operation){ "GET", "GETHOMEDIRECTORY", "/" }, err) ||
        !expect_member(files, "Path", err))
        return NULL;
    return xformat("%s/%s", json_text_at(hdfs_of(files)->result.json, "Path"), path);
}

static struct file_status status_from(const json_t *found)
{
    const char *type = json_text_at(found, "type");
    enum file_kind kind = strcmp(type, "FILE") == 0 ? FILE_REGULAR : FILE_SPECIAL;
    return (struct file_status){ strcmp(type, "DIRECTORY") == 0 ? FILE_FOLDER : kind,
                                 json_integer_at(found, "length") };
}

static bool get_status(struct file_system *files, const char *path, struct file_status *status, struct error *err)
{
    *status = (struct file_status){ FILE_ABSENT };
    if (!perform(files, "look at", (struct hdfs_operation){ "GET", "GETFILESTATUS", path }, err))
        return was_not_found(files);
    *status = status_from(reply_member(files, "FileStatus"));
    return expect_member(files, "FileStatus", err);
}

/* Leaves in `query` what asks for the next page, or nothing after the last. */
static void visit_page(const json_t *page, file_visitor *visit, void *context, struct buffer *query)
{
    const json_t *statuses = json_object_get(json_object_get(page, "partialListing"), "FileStatuses");
    const json_t *entries = json_object_get(statuses, "FileStatus");
    const char *name = NULL;
    query->size = 0;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        name = json_text_at(json_array_get(entries, i), "pathSuffix");
        if (!visit(context, name, status_from(json_array_get(entries, i))))
            return;
    }
    if (name && json_integer_at(page, "remainingEntries")) {
        buffer_append_text(query, "&startAfter=");
        http_escape(bytes_of(name), query);
    }
}

static bool list_folder(struct file_system *files, const char *folder, file_visitor *visit, void *context,
                        struct error *err)
{
    struct buffer query = { 0 };
    bool ok;
    do {
        ok = perform(files, "list", (struct hdfs_operation){ "GET", "LISTSTATUS_BATCH", folder, buffer_text(&query) },
                     err) &&
             expect_member(files, "DirectoryListing", err);
        visit_page(reply_member(files, "DirectoryListing"), visit, context, &query);
    } while (ok && query.size);
    buffer_free(&query);
    return ok || was_not_found(files);
}

static bool read_range(struct file_system *files, const char *path, int64_t offset, size_t size, struct buffer *out,
                       struct error *err)
{
    char *query = xformat("&offset=%" PRId64 "&length=%zu", offset, size);
    struct http_request transfer = { .max_reply_size = size + MIB };
    bool ok = perform(files, "read", (struct hdfs_operation){ "GET", "OPEN", path, query, &transfer }, err);
    struct bytes body = hdfs_of(files)->result.body;
    ok = ok && (body.size == size || error_transient(err, "asked for %zu bytes of %s, got %zu", size, path, body.size));
    buffer_append(out, body.data, ok ? size : 0);
    free(query);
    return ok;
}

static bool make_folder(struct file_system *files, const char *path, struct error *err)
{
    return perform(files, "create the folder", (struct hdfs_operation){ "PUT", "MKDIRS", path }, err);
}

static bool remove_path(struct file_system *files, const char *path, struct error *err)
{
    return perform(files, "remove", (struct hdfs_operation){ "DELETE", "DELETE", path, "&recursive=true" }, err);
}

static bool write_data(struct file_system *files, const char *path, int64_t offset, const struct http_request *data,
                       struct error *err)
{
    struct hdfs_operation create = { "PUT", "CREATE", path, "&overwrite=false", data };
    struct hdfs_operation append = { "POST", "APPEND", path, NULL, data };
    return perform(files, "write", offset ? append : create, err);
}

/* An upload that is cut short stays as an ordinary file, so only its length shows that it is whole. */
static bool check_length(struct file_system *files, const char *path, int64_t expected, struct error *err)
{
    struct file_status status;
    return get_status(files, path, &status, err) &&
           ((status.kind == FILE_REGULAR && status.size == expected) ||
            error_transient(err, "%s has %" PRId64 " of the %" PRId64 " bytes sent", path, status.size, expected));
}

static bool send_data(struct file_system *files, const char *path, int64_t offset, const struct http_request *data,
                      struct error *err)
{
    return write_data(files, path, offset, data, err) &&
           check_length(files, path, offset + (int64_t)(data->file.size + data->body.size), err);
}

static bool end_stream(struct file_system *files, const char *path, int64_t size, struct error *err)
{
    return (close_stream(hdfs_of(files), err) || error_wrap(err, "cannot write %s", path)) &&
           check_length(files, path, size, err);
}

/* One request takes the pieces for as long as they keep coming, since each can take 400 ms to close. */
static bool stream(struct file_system *files, const char *path, int64_t offset, struct bytes piece, struct error *err)
{
    struct hdfs_files *hdfs = hdfs_of(files);
    if (offset && hdfs->is_streaming && hdfs_stream(hdfs->session, piece))
        return true;
    if ((offset && !end_stream(files, path, offset, err)) ||
        !write_data(files, path, offset, &(struct http_request){ .is_streamed = true }, err))
        return false;
    hdfs->is_streaming = true;
    return hdfs_stream(hdfs->session, piece) || end_stream(files, path, offset + (int64_t)piece.size, err);
}

static bool upload(struct file_system *files, const char *local, const char *path, int64_t offset, struct error *err)
{
    int fd = open(local, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return disk_error(err, "read", local);
    struct http_request data = { .file = { fd, 0, (size_t)lseek(fd, 0, SEEK_END) } };
    bool ok = send_data(files, path, offset, &data, err);
    close(fd);
    return ok;
}

/* The caller frees it. */
static char *path_parameter(const char *name, const char *path, const char *more)
{
    struct buffer query = { 0 };
    buffer_printf(&query, "&%s=", name);
    hdfs_escape_path(path, &query);
    buffer_append_text(&query, more);
    buffer_text(&query);
    return query.data;
}

/* A refusal is the answer `false` or, when replacing, an exception. It may also mean that an earlier attempt worked. */
static bool try_rename(struct file_system *files, const char *from, const char *to, bool replaces, struct error *err)
{
    char *query = path_parameter("destination", to, replaces ? "&renameoptions=OVERWRITE" : "");
    bool ok = perform(files, "rename", (struct hdfs_operation){ "PUT", "RENAME", from, query }, err);
    free(query);
    bool is_done = json_is_true(reply_member(files, "boolean")) || (replaces && !hdfs_of(files)->result.body.size);
    return ok && (is_done || error_transient(err, "the NameNode did not rename %s to %s", from, to));
}

/* HttpFS cannot replace in one step. */
static bool clear_the_way(struct file_system *files, const char *target, bool replaces, struct error *err)
{
    struct file_status status;
    if (!get_status(files, target, &status, err))
        return false;
    if (status.kind != FILE_ABSENT)
        return replaces && status.kind == FILE_REGULAR ? remove_path(files, target, err)
                                                       : error_target_exists(err, target);
    char *parent = parent_folder(target);
    bool ok = make_folder(files, parent, err);
    free(parent);
    return ok;
}

static bool move_file(struct file_system *files, const char *staged, const char *target, bool replaces,
                      struct error *err)
{
    if (try_rename(files, staged, target, replaces, err))
        return true;
    struct file_status status;
    if ((!reply_member(files, "boolean") && !was_not_found(files)) || !get_status(files, staged, &status, err))
        return false;
    return status.kind == FILE_ABSENT ||
           (clear_the_way(files, target, replaces, err) && try_rename(files, staged, target, replaces, err));
}

/* A hidden name in the same folder. The caller frees it. */
static char *hidden_beside(const char *path, const char *name)
{
    return xformat("%.*s/.wavegate-%s", (int)(strrchr(path, '/') - path), path, name);
}

typedef bool create_fn(struct file_system *files, const char *path, struct bytes contents, struct error *err);

static bool create_closed(struct file_system *files, const char *path, struct bytes contents, struct error *err)
{
    return send_data(files, path, 0, &(struct http_request){ .body = contents }, err);
}

/* The NameNode shows the length once every DataNode has stored the data. The file can then be read and renamed, while
 * closing it often takes another 400 ms. */
static bool create_readable(struct file_system *files, const char *path, struct bytes contents, struct error *err)
{
    struct hdfs_files *hdfs = hdfs_of(files);
    if (!write_data(files, path, 0, &(struct http_request){ .is_streamed = true }, err))
        return false;
    bool is_sent = hdfs_stream(hdfs->session, contents);
    for (int64_t pause = 10; is_sent && !hdfs_await_answer(hdfs->session, pause); pause += pause / 2)
        if (check_length(files, path, (int64_t)contents.size, err))
            return true;
    hdfs->is_streaming = true;
    return end_stream(files, path, (int64_t)contents.size, err);
}

/* Each draft has a new name, since a writer that was cut off can hold the lease on the last for an hour. */
static bool replace_whole(struct file_system *files, const char *path, struct bytes contents, create_fn *create,
                          struct error *err)
{
    char *drafts = hidden_beside(path, strrchr(path, '/') + 1);
    char *draft = xformat("%s/%" PRId64, drafts, wall_clock());
    bool ok = create(files, draft, contents, err) && move_file(files, draft, path, true, err) &&
              remove_path(files, drafts, err);
    free(draft);
    free(drafts);
    return ok;
}

static bool write_record(struct file_system *files, const char *path, struct bytes contents, struct error *err)
{
    return replace_whole(files, path, contents, create_readable, err);
}

/* A crash of the whole cluster can leave it open, and then only the DataNodes know its length. */
static bool read_record(struct file_system *files, const char *path, struct buffer *out, struct error *err)
{
    struct http_request transfer = { .max_reply_size = max_record_size };
    bool ok = perform(files, "read", (struct hdfs_operation){ "GET", "OPEN", path, NULL, &transfer }, err);
    struct bytes body = hdfs_of(files)->result.body;
    buffer_append(out, body.data, ok ? body.size : 0);
    return ok;
}

static bool join(struct file_system *files, const char *piece, const struct file_addition *addition, struct error *err)
{
    struct file_status target;
    if (!get_status(files, addition->target, &target, err))
        return false;
    if (!target.size && !(addition->offset && addition->header.size))
        return move_file(files, piece, addition->target, true, err);
    if (!target.size && !replace_whole(files, addition->target, addition->header, create_closed, err))
        return false;
    if (strchr(piece, ','))
        return error_set(err, "WebHDFS cannot append to %s, whose folder has a comma; move it away", addition->target);
    char *query = path_parameter("sources", piece, "");
    bool ok = perform(files, "append to", (struct hdfs_operation){ "POST", "CONCAT", addition->target, query }, err);
    free(query);
    return ok;
}

/* CONCAT adds a file from the same folder in one step and uses it up, where APPEND could be cut short or repeated. */
static bool append_file(struct file_system *files, const struct file_addition *addition, struct error *err)
{
    char *piece = hidden_beside(addition->target, strrchr(addition->staged, '/') + 1);
    struct file_status status;
    bool ok = move_file(files, addition->staged, piece, false, err) && get_status(files, piece, &status, err) &&
              (status.kind == FILE_ABSENT || join(files, piece, addition, err));
    free(piece);
    return ok;
}

static void free_files(struct file_system *files)
{
    hdfs_session_free(hdfs_of(files)->session);
    free(hdfs_of(files));
}

static const struct file_system_type hdfs_type = {
    .resolve = resolve,
    .status = get_status,
    .list = list_folder,
    .read = read_range,
    .write = write_record,
    .read_back = read_record,
    .make_folder = make_folder,
    .upload = upload,
    .stream = stream,
    .end_stream = end_stream,
    .move = move_file,
    .append = append_file,
    .remove = remove_path,
    .free = free_files,
};

struct file_system *hdfs_files_new(const struct hdfs_options *options)
{
    struct hdfs_files *hdfs = NEW(struct hdfs_files);
    *hdfs = (struct hdfs_files){ { &hdfs_type }, hdfs_session_new(options) };
    return &hdfs->base;
}
