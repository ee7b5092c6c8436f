/* Configuration files. While one loads, it can open nothing outside a scratch folder, and sees no real environment. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "gateway/config/config.h"
#include "gateway/core/files.h"
#include "test/fuzz/fuzz.h"

static bool is_confined;

static bool may_open(const char *path)
{
    if (!is_confined || (strncmp(path, fuzz_folder(), strlen(fuzz_folder())) == 0 && !strstr(path, "..")))
        return true;
    errno = EACCES;
    return false;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses these names */
FILE *__real_fopen(const char *path, const char *mode), *__wrap_fopen(const char *path, const char *mode);
int __real_open(const char *path, int flags, mode_t mode), __wrap_open(const char *path, int flags, mode_t mode);

FILE *__wrap_fopen(const char *path, const char *mode)
{
    return may_open(path) ? __real_fopen(path, mode) : NULL;
}

int __wrap_open(const char *path, int flags, mode_t mode)
{
    return may_open(path) ? __real_open(path, flags, mode) : -1;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void run(const struct fuzz_target *target, struct bytes input)
{
    if (memmem(input.data, input.size, "plugin.", strlen("plugin."))) /* librdkafka would load the library named */
        return;
    static char *variables[] = { "NAME=1", NULL };
    char **real_variables = environ;
    const char *path = fuzz_write_file("config.yaml", input);
    fuzz_write_file("secret", bytes_of("2\n"));
    environ = variables;
    is_confined = true;

    struct error err = { 0 };
    struct config *config = config_load(path, &err);
    char *state_dir = config_find_state_dir(path, &(struct error){ 0 });
    if (config)
        expect(state_dir && strcmp(state_dir, config->state_dir) == 0);
    else
        expect(strncmp(err.text, path, strlen(path)) == 0);
    free(state_dir);
    config_free(config);

    is_confined = false;
    environ = real_variables;
}

static void make_seeds(const struct fuzz_target *target, seed_fn *take)
{
    glob_t examples;
    expect(glob("conf/*.yaml", 0, NULL, &examples) == 0);
    for (size_t i = 0; i < examples.gl_pathc; i++) {
        struct buffer text = { 0 };
        struct error err;
        expect(read_file(examples.gl_pathv[i], &text, &err));
        take(target, fuzz_keep(&text));
    }
    globfree(&examples);
}

static const char *const seeds[] = {
    "state_dir: state\nadmin_listen: '[::1]:9464'\njobs:\n  a: &job\n"
    "    source: {type: file, path: 'in*.csv', format: csv, schema: 'tuple<int32 id, rstring s>'}\n"
    "    max_delay: ${env:NAME}ms\n    variables: {v: id + 1}\n    outputs:\n"
    "      o: {type: file, path: 'out${file:secret}', constraint: v > 2, derive: {t: 'UpCase(s)'}, partition_by: "
    "[id]}\n"
    "  b:\n    <<: *job\n    outputs: {o: {type: streams, listen: '127.0.0.1:1', null_values: {integer: 1}}}\n",
    NULL,
};

const struct fuzz_target fuzz_config = { "config", "config", run, seeds, make_seeds };
