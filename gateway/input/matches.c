#include "gateway/input/matches.h"

#include <errno.h>
#include <glob.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "gateway/engine/sink.h"
#include "gateway/input/options.h"
#include "gateway/rejects/file.h"

static const char wildcards[] = "*?[";

static void add_reject_file(struct own_files *own, const char *path)
{
    own_files_add(own, path, "");
    own_files_add(own, path, ROTATED_SUFFIX);
}

struct matches *matches_new(const struct job_config *job)
{
    const struct input_options *options = job->source.options;
    const char *encoding = options->encoding ? options->encoding : "";
    struct matches *matches = NEW(struct matches);
    matches->pattern = arena_copy(&matches->arena, bytes_of(options->path));
    matches->packing_hash = XXH64(encoding, strlen(encoding), (uint64_t)options->compression);
    own_files_add(&matches->own, job->state_dir, "/*");
    add_reject_file(&matches->own, job->reject_file_path);
    for (const struct output_config *output = job->outputs; output < job->outputs + job->output_count; output++) {
        add_reject_file(&matches->own, output->reject_file_path);
        if (output->type->own_files)
            output->type->own_files(output, job, &matches->own);
    }
    return matches;
}

void matches_free(struct matches *matches)
{
    if (!matches)
        return;
    own_files_free(&matches->own);
    arena_free(&matches->arena);
    free(matches);
}

/* As much of the path as exists is taken as it stands, so that a folder such as "data [old]" needs no escapes. */
static const char *escape_what_exists(const char *path, struct arena *arena)
{
    struct stat status;
    char *existing = arena_copy(arena, bytes_of(path));
    for (char *slash; lstat(existing, &status) != 0 && (slash = strrchr(existing, '/'));)
        *slash = '\0';
    char *pattern = arena_alloc(arena, 2 * strlen(path) + 1), *to = pattern;
    for (const char *at = existing; *at; *to++ = *at++)
        if (*at == '\\' || strchr(wildcards, *at))
            *to++ = '\\';
    memcpy(to, path + strlen(existing), strlen(path + strlen(existing)) + 1);
    return pattern;
}

static void add_match(struct matches *matches, const char *path, const struct stat *status)
{
    int64_t facts[] = { (int64_t)status->st_ino, status->st_size,        status->st_mtim.tv_sec,
                        status->st_mtim.tv_nsec, status->st_ctim.tv_sec, status->st_ctim.tv_nsec };
    matches->size += (uint64_t)status->st_size;
    matches->items[matches->count++] = (struct match){
        .path = arena_copy(&matches->arena, bytes_of(path)),
        .id = XXH64(path, strlen(path), 0) >> 1 | 1,
        .stamp = XXH64(facts, sizeof facts, matches->packing_hash) >> 1,
        .size = (uint64_t)status->st_size,
    };
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct match *)a)->path, ((const struct match *)b)->path);
}

static int by_id(const void *a, const void *b)
{
    uint64_t first = (*(struct match *const *)a)->id, second = (*(struct match *const *)b)->id;
    return (first > second) - (first < second);
}

static void sort(struct matches *matches)
{
    qsort(matches->items, matches->count, sizeof *matches->items, by_path);
    matches->by_id = (struct match **)arena_calloc(&matches->arena, matches->count, sizeof(struct match *));
    for (size_t i = 0; i < matches->count; i++)
        matches->by_id[i] = &matches->items[i];
    qsort((void *)matches->by_id, matches->count, sizeof(struct match *), by_id);
}

static bool explain_none(const char *pattern, size_t own_count, struct error *err)
{
    struct stat status;
    if (own_count)
        return error_set(err, "path: %s matches only files that this job writes", pattern);
    if (stat(pattern, &status) != 0)
        return strpbrk(pattern, wildcards) ? error_set(err, "path: no file matches %s", pattern)
                                           : error_errno(err, "path: cannot read %s", pattern);
    if (S_ISDIR(status.st_mode))
        return error_set(err, "path: %s is a folder; to read its files, write %s/*", pattern, pattern);
    return error_set(err, "path: %s is not a regular file; to read a pipe, give it as standard input with path: \"-\"",
                     pattern);
}

/* Passing over a folder that cannot be read would lose its rows. */
static int stops_listing(const char *folder, int cause)
{
    return cause != ENOENT && cause != ENOTDIR;
}

bool matches_list(struct matches *matches, struct error *err)
{
    glob_t found = { 0 };
    int result = glob(escape_what_exists(matches->pattern, &matches->arena), GLOB_NOSORT, stops_listing, &found);
    bool ok = !result || result == GLOB_NOMATCH || error_errno(err, "path: cannot list %s", matches->pattern);
    matches->items = arena_calloc(&matches->arena, found.gl_pathc + 1, sizeof *matches->items);
    size_t own_count = 0;
    for (size_t i = 0; ok && i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        struct stat status;
        if (stat(path, &status) != 0)
            ok = errno == ENOENT || error_errno(err, "path: cannot read %s", path);
        else if (S_ISREG(status.st_mode) && own_files_include(&matches->own, path))
            own_count++;
        else if (S_ISREG(status.st_mode))
            add_match(matches, path, &status);
    }
    globfree(&found);
    sort(matches);
    return ok && (matches->count || explain_none(matches->pattern, own_count, err));
}

struct match *matches_find(const struct matches *matches, uint64_t id)
{
    const struct match *wanted = &(struct match){ .id = id };
    struct match **found = (struct match **)bsearch((const void *)&wanted, (const void *)matches->by_id, matches->count,
                                                    sizeof(struct match *), by_id);
    return found ? *found : NULL;
}
