/* Rows from a file or from all that match a pattern. gateway/input has the workings. */
#include "gateway/core/blocking.h"
#include "gateway/input/files.h"

extern const struct source_type standard_input_source_type;

struct listing {
    struct probe *probe;
    struct matches *matches;
    bool ok;
    struct error err;
};

static bool check(void *options, const struct job_config *job, const struct section *section, struct error *err)
{
    return input_options_check(options, job, section, err);
}

static const struct source_type *variant(const void *options)
{
    return strcmp(((const struct input_options *)options)->path, "-") == 0 ? &standard_input_source_type : NULL;
}

static void list(void *context)
{
    struct listing *listing = context;
    listing->ok = matches_list(listing->matches, &listing->err);
}

static void on_listed(void *context)
{
    struct listing *listing = context;
    const struct matches *matches = listing->matches;
    if (listing->ok)
        probe_passed(listing->probe, "%zu %s of %ju bytes", matches->count, matches->count == 1 ? "file" : "files",
                     (uintmax_t)matches->size);
    else
        probe_failed(listing->probe, &listing->err);
    matches_free(listing->matches);
    free(listing);
}

static void probe_path(const struct job_config *job, struct probe *probe)
{
    struct listing *listing = NEW(struct listing);
    *listing = (struct listing){ probe, matches_new(job) };
    blocking_call(list, on_listed, listing);
}

static void create(struct source *source)
{
}

static void name_position(struct source *source, const json_t *position, struct buffer *out)
{
    struct place place = place_from_json(position);
    if (!place.file)
        buffer_append_text(out, "the beginning");
    else if (place.is_at_end)
        buffer_printf(out, "the end of %s (byte %ju)", place.name, (uintmax_t)place.offset);
    else
        buffer_printf(out, "byte %ju of %s", (uintmax_t)place.offset, place.name);
}

const struct source_type file_source_type = {
    .name = "file",
    .help = "Rows from a file, from all the files that match a pattern, or from standard input.",
    .options = input_option_specs,
    .options_size = sizeof(struct input_options),
    .check = check,
    .variant = variant,
    .probe = probe_path,
    .size = sizeof(struct file_source),
    .create = create,
    .destroy = files_close,
    .open = files_open,
    .edge = files_edge,
    .name_position = name_position,
    .seek = files_seek,
    .read = files_read,
    .advance = files_advance,
    .position = files_position,
    .locate = files_locate,
    .sync = files_sync,
    .release = files_release,
    .progress = files_progress,
};
