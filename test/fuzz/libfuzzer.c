/* libFuzzer's way in: fuzzer --target=NAME [libFuzzer's flags] CORPUS. With --seeds=FOLDER it first writes the target's
 * seeds there. With no target it lists each, and its dictionary. */
#include <stdio.h>

#include "test/fuzz/fuzz.h"

int LLVMFuzzerInitialize(const int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct fuzz_target *chosen;
static const char *seed_folder;

static const char *flag_value(char **arguments, const char *flag)
{
    for (; *arguments; arguments++)
        if (strncmp(*arguments, flag, strlen(flag)) == 0)
            return *arguments + strlen(flag);
    return NULL;
}

static void write_seed(const struct fuzz_target *target, struct bytes seed)
{
    static unsigned count;
    FILE *file = fopen(arena_format(&fuzz_arena, "%s/seed-%u", seed_folder, count++), "we");
    expect(file && fwrite(seed.data, 1, seed.size, file) == seed.size && fclose(file) == 0);
}

int LLVMFuzzerInitialize(const int *count, char ***arguments)
{
    const char *name = flag_value(*arguments, "--target=");
    for (const struct fuzz_target *const *target = fuzz_targets; *target; target++) {
        if (!name)
            printf("%s %s\n", (*target)->name, (*target)->dictionary);
        else if (strcmp((*target)->name, name) == 0)
            chosen = *target;
    }
    if (!name)
        exit(0);
    if (!chosen)
        fuzz_fail("there is no target named %s", name);
    if ((seed_folder = flag_value(*arguments, "--seeds=")))
        fuzz_each_seed(chosen, write_seed);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_run(chosen, (struct bytes){ (const char *)data, size });
    return 0;
}
