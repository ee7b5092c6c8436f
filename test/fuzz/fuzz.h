/* What the fuzz targets share. One program holds them all; docs/testing.md says how to run it. */
#pragma once

#include "codec/format.h"

struct fuzz_target;

typedef void seed_fn(const struct fuzz_target *target, struct bytes seed);

struct fuzz_target {
    const char *name;
    const char *dictionary; /* its name in dictionaries/ */
    void (*run)(const struct fuzz_target *target, struct bytes input);
    const char *const *seeds;                                            /* then NULL; optional */
    void (*make_seeds)(const struct fuzz_target *target, seed_fn *take); /* optional */
};

/* Every target, then NULL. */
extern const struct fuzz_target *const fuzz_targets[];

/* Gives the target a copy of the input with nothing behind it. */
seed_fn fuzz_run;

void fuzz_each_seed(const struct fuzz_target *target, seed_fn *take);

/* Emptied after each input. */
extern struct arena fuzz_arena;

/* A copy in `fuzz_arena` with nothing behind it, so that ASan sees a read past its end. */
struct bytes fuzz_copy(struct bytes bytes);

/* The same, of a buffer, which is freed. */
struct bytes fuzz_keep(struct buffer *buffer);

/* Takes the first line off the input, and returns it without its end. */
struct bytes fuzz_take_line(struct bytes *input);

static inline bool lies_within(struct bytes part, struct bytes whole)
{
    return part.data >= whole.data && part.data + part.size <= whole.data + whole.size;
}

/* A folder of this process's own, which is removed at exit. */
const char *fuzz_folder(void);

/* Returns the path, in `fuzz_arena`. */
const char *fuzz_write_file(const char *name, struct bytes contents);

/* An oracle's verdict: each ends the process on a finding. */
#define expect(condition) ((condition) ? (void)0 : fuzz_fail("%s:%d: expected %s", __FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *format, ...) PRINTF_LIKE(1);
void expect_same_bytes(struct bytes a, struct bytes b, const char *what);
