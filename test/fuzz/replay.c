/* Runs each target on its seeds and on the inputs in findings/ that once broke it, with no need for libFuzzer. */
#include <glob.h>
#include <stdio.h>

#include "gateway/core/files.h"
#include "test/fuzz/fuzz.h"

static size_t input_count;

static void replay(const struct fuzz_target *target, struct bytes input)
{
    input_count++;
    fuzz_run(target, input);
}

static void replay_findings(const struct fuzz_target *target)
{
    glob_t found = { 0 };
    glob(arena_format(&fuzz_arena, "test/fuzz/findings/%s-*", target->name), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct buffer input = { 0 };
        struct error err;
        expect(read_file(found.gl_pathv[i], &input, &err));
        replay(target, fuzz_keep(&input));
    }
    globfree(&found);
}

int main(void)
{
    for (const struct fuzz_target *const *target = fuzz_targets; *target; target++) {
        input_count = 0;
        fprintf(stderr, "fuzz target %s: ", (*target)->name);
        replay_findings(*target);
        fuzz_each_seed(*target, replay);
        expect(input_count > 0);
        fprintf(stderr, "%zu inputs\n", input_count);
    }
    return 0;
}
