/* A command is one constant struct, named in main.c. Its tables drive parsing, --help, the man page and completion. */
#pragma once

#include <sysexits.h>

#include "gateway/config/config.h"

enum { MAX_FLAGS = 24, MAX_OPERANDS = 3 };

struct flag {
    const char *name;
    const char *value; /* what the help calls its value; NULL if it takes none */
    const char *help;
    bool required;
};

/* A command line that has every operand and required flag. */
struct invocation {
    const struct command *command;
    char *const *operands;
    const char *flags[MAX_FLAGS]; /* in the command's order: the value, "" if it takes none, or NULL if absent */
};

struct command {
    const char *name;
    const char *operands[MAX_OPERANDS + 1]; /* the last may be in brackets, and is then optional */
    struct flag flags[MAX_FLAGS + 1];
    const char *summary; /* a phrase for the list of commands */
    const char *help;

    /* Returns the exit status. */
    int (*run)(const struct invocation *invocation);
};

extern const struct command run_command;
extern const struct command check_command;
extern const struct command status_command;
extern const struct command reload_command;
extern const struct command tap_command;
extern const struct command describe_command;
extern const struct command spl_command;
extern const struct command reset_command;
extern const struct command resume_command;
extern const struct command rejects_command;
extern const struct command journal_command;
extern const struct command convert_command;
extern const struct command options_command;
extern const struct command generate_command;
extern const struct command demo_command;

/* Every command, then NULL. */
extern const struct command *const commands[];

/* `arguments` starts with the command's name. Answers --help and usage errors itself. Returns the exit status. */
int command_invoke(const struct command *command, int count, char **arguments);

/* Appends a line such as "run CONFIG [--service]". */
void command_synopsis(const struct command *command, struct buffer *out);

/* Prints the problem and where to find help. `command` may be NULL. Returns EX_USAGE. */
int usage_error(const struct command *command, const char *format, ...) PRINTF_LIKE(2);

/* Loads a configuration and applies its log options, or logs what is wrong with it. */
MUST_CHECK struct config *load_config_or_log(const char *path);

typedef int job_action_fn(const struct invocation *invocation, const struct config *config,
                          const struct job_config *job);

/* Loads a configuration and acts on one of its jobs, as the state folder's user if it runs as root. Returns the exit
 * status. */
int act_on_job(const struct invocation *invocation, const char *config_path, const char *job_name,
               job_action_fn *action);
