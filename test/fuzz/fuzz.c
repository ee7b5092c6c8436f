#include "test/fuzz/fuzz.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "gateway/core/files.h"

struct arena fuzz_arena;

void fuzz_run(const struct fuzz_target *target, struct bytes input)
{
    struct arena seeds = fuzz_arena; /* what a maker of seeds holds has to outlive the run */
    fuzz_arena = (struct arena){ 0 };
    target->run(target, fuzz_copy(input));
    arena_free(&fuzz_arena);
    fuzz_arena = seeds;
}

void fuzz_each_seed(const struct fuzz_target *target, seed_fn *take)
{
    for (const char *const *seed = target->seeds; seed && *seed; seed++)
        take(target, bytes_of(*seed));
    if (target->make_seeds)
        target->make_seeds(target, take);
    arena_free(&fuzz_arena);
}

struct bytes fuzz_copy(struct bytes bytes)
{
    char *copy = arena_alloc(&fuzz_arena, bytes.size);
    return (struct bytes){ bytes.size ? memcpy(copy, bytes.data, bytes.size) : copy, bytes.size };
}

struct bytes fuzz_keep(struct buffer *buffer)
{
    struct bytes copy = fuzz_copy(buffer_bytes(buffer));
    buffer_free(buffer);
    return copy;
}

struct bytes fuzz_take_line(struct bytes *input)
{
    const char *end = memchr(input->data, '\n', input->size);
    struct bytes line = { input->data, end ? (size_t)(end - input->data) : input->size };
    *input = bytes_after(*input, line.size + (end != NULL));
    return fuzz_copy(line);
}

static char *folder;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

const char *fuzz_folder(void)
{
    if (!folder) {
        folder = xformat("/dev/shm/wavegate-fuzz-%d-XXXXXX", getpid()); /* in memory, where a sync is free */
        expect(mkdtemp(folder) && atexit(remove_folder) == 0);
    }
    return folder;
}

const char *fuzz_write_file(const char *name, struct bytes contents)
{
    const char *path = arena_format(&fuzz_arena, "%s/%s", fuzz_folder(), name);
    int fd = creat(path, 0600);
    expect(fd >= 0 && write_at(fd, contents, 0));
    close(fd);
    return path;
}

void fuzz_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("finding: ", stdout); /* while fuzzing, standard error is closed to silence the log */
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
    abort();
}

void expect_same_bytes(struct bytes a, struct bytes b, const char *what)
{
    if (!bytes_equal(a, b))
        fuzz_fail("%s:\n%.*s\n-- against --\n%.*s", what, (int)a.size, a.data, (int)b.size, b.data);
}
