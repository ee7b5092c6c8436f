#include "gateway/file_output/probe.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "gateway/core/blocking.h"
#include "gateway/core/files.h"

struct look {
    struct file_system *files;
    const char *path;
    struct probe *probe;
    char *absolute;
    struct file_status status;
    bool ok;
    struct error err;
};

static bool check_writable(const char *path, struct error *err)
{
    if (access(path, W_OK) == 0)
        return true;
    if (errno != ENOENT)
        return error_errno(err, "cannot write to %s", path);
    char *parent = parent_folder(path);
    bool ok = check_writable(parent, err);
    free(parent);
    return ok;
}

static void take_look(void *context)
{
    struct look *look = context;
    look->absolute = look->files->type->resolve(look->files, look->path, &look->err);
    look->ok = look->absolute && look->files->type->status(look->files, look->absolute, &look->status, &look->err) &&
               (file_system_is_remote(look->files) || check_writable(look->absolute, &look->err));
}

static void report(void *context)
{
    struct look *look = context;
    if (!look->ok)
        probe_failed(look->probe, &look->err);
    else if (look->status.kind == FILE_ABSENT)
        probe_passed(look->probe, "%s does not exist yet", look->absolute);
    else if (look->status.kind == FILE_FOLDER)
        probe_passed(look->probe, "%s is a folder", look->absolute);
    else
        probe_passed(look->probe, "%s has %" PRId64 " bytes", look->absolute, look->status.size);
    file_system_free(look->files);
    free(look->absolute);
    free(look);
}

void file_output_probe(struct file_system *files, const char *path, struct probe *probe)
{
    struct look *look = NEW(struct look);
    *look = (struct look){ files, path, probe };
    blocking_call(take_look, report, look);
}
