/* The commands that talk to the running service. They read only `state_dir` from the configuration, so they work
 * without the jobs' secrets, and while the rest of the file is wrong. */
#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gateway/admin/control.h"
#include "gateway/admin/status_text.h"
#include "gateway/commands/command.h"

enum { JSON_FLAG };
enum { ANSWER_SECONDS = 10, NO_LIMIT = 0 };

struct conversation {
    FILE *stream;
    char *line;
    size_t capacity;
    json_t *answer; /* its first line */
};

/* Returns the exit status. */
typedef int answer_fn(const struct invocation *invocation, struct conversation *conversation);

static void limit_waiting(int fd, int seconds)
{
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ seconds }, sizeof(struct timeval));
}

static bool ask(struct conversation *conversation, const char *state_dir, const char *request, int seconds,
                struct error *err)
{
    int fd = control_connect(state_dir, err);
    if (fd < 0)
        return false;
    limit_waiting(fd, seconds);
    conversation->stream = allocated(fdopen(fd, "r"));
    errno = 0;
    if (send(fd, request, strlen(request), MSG_NOSIGNAL) > 0 &&
        getline(&conversation->line, &conversation->capacity, conversation->stream) > 0)
        conversation->answer = json_loads(conversation->line, JSON_ALLOW_NUL, NULL);
    if (!conversation->answer && errno == EAGAIN)
        return error_set(err, "the service has not answered within %d s", seconds);
    if (!conversation->answer)
        return error_set(err, "the service closed the connection without an answer; it may be stopping");
    limit_waiting(fd, NO_LIMIT);
    const char *failure = json_text_at(conversation->answer, "error");
    return !*failure || error_set(err, "%s", failure);
}

static int talk(const struct invocation *invocation, const char *request, int seconds, answer_fn *use_answer)
{
    const char *place = invocation->operands[0];
    struct error err;
    struct stat file;
    bool is_folder = stat(place, &file) == 0 && S_ISDIR(file.st_mode);
    char *state_dir = is_folder ? xstrdup(place) : config_find_state_dir(place, &err);
    if (!state_dir) {
        log_error(NULL, "%s", err.text);
        log_info(NULL, "the service was not asked; to reach it, give its state folder in place of the file");
        return EX_CONFIG;
    }
    struct conversation conversation = { 0 };
    int status = EXIT_FAILURE;
    if (ask(&conversation, state_dir, request, seconds, &err))
        status = use_answer(invocation, &conversation);
    else
        log_error(NULL, "%s", err.text);
    if (conversation.stream)
        fclose(conversation.stream);
    json_decref(conversation.answer);
    free(conversation.line);
    free(state_dir);
    return status;
}

static int print_status(const struct invocation *invocation, struct conversation *conversation)
{
    struct buffer text = { 0 };
    if (invocation->flags[JSON_FLAG])
        buffer_append_text(&text, conversation->line);
    else
        status_text_write(conversation->answer, &text);
    fputs(buffer_text(&text), stdout);
    buffer_free(&text);
    return EXIT_SUCCESS;
}

static int status(const struct invocation *invocation)
{
    return talk(invocation, "status\n", ANSWER_SECONDS, print_status);
}

const struct command status_command = {
    .name = "status",
    .operands = { "CONFIG" },
    .flags = { [JSON_FLAG] = { "json", NULL, "print the whole report as one JSON object" } },
    .summary = "show what the running jobs are doing",
    .help = "Shows each job of the running service: what is wrong with it, its links, rates, waves, positions and\n"
            "rejects. CONFIG may also be the state folder.",
    .run = status,
};

static int print_changes(const struct invocation *invocation, struct conversation *conversation)
{
    const char *refusal = json_text_at(conversation->answer, "refused");
    if (*refusal) {
        log_error(NULL, "reload refused, so nothing has changed: %s", refusal);
        return EX_CONFIG;
    }
    const char *job;
    const json_t *change;
    json_object_foreach (json_object_get(conversation->answer, "jobs"), job, change)
        printf("job %s: %s\n", job, json_string_value(change));
    puts("The new configuration is in force.");
    return EXIT_SUCCESS;
}

static int reload(const struct invocation *invocation)
{
    return talk(invocation, "reload\n", NO_LIMIT, print_changes);
}

const struct command reload_command = {
    .name = "reload",
    .operands = { "CONFIG" },
    .summary = "have the running service read its configuration again",
    .help = "Does what SIGHUP does, waits until every job has taken the new configuration, and says what changed.\n"
            "A configuration that is wrong changes nothing. CONFIG may also be the state folder.",
    .run = reload,
};

static int print_rows(const struct invocation *invocation, struct conversation *conversation)
{
    fprintf(stderr, "Showing the rows of job %s as they come. Ctrl-C ends it.\n", invocation->operands[1]);
    while (getline(&conversation->line, &conversation->capacity, conversation->stream) > 0 &&
           strchr(conversation->line, '\n')) {
        char *row;
        unsigned long long skipped = strtoull(conversation->line, &row, 10);
        if (skipped)
            fprintf(stderr, "(%llu rows not shown)\n", skipped);
        if (fputs(row + 1, stdout) == EOF || fflush(stdout) != 0)
            break;
    }
    return EXIT_SUCCESS;
}

static int tap(const struct invocation *invocation)
{
    char *request = xformat("tap %s\n", invocation->operands[1]);
    int status = talk(invocation, request, ANSWER_SECONDS, print_rows);
    free(request);
    return status;
}

const struct command tap_command = {
    .name = "tap",
    .operands = { "CONFIG", "JOB" },
    .summary = "show a running job's rows as they come",
    .help =
        "Prints the rows that JOB reads, one JSON object a line, until Ctrl-C or the job's end. It never slows the\n"
        "job: past 1000 rows or 1 MiB a second, or if the reader falls behind, rows are only counted.\n"
        "CONFIG may also be the state folder.",
    .run = tap,
};
