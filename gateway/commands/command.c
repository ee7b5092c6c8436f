#include "gateway/commands/command.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>

#include "gateway/core/spelling.h"
#include "gateway/service/process.h"

/* What getopt_long returns for a command's first flag: past every letter. */
enum { FIRST_FLAG = 256 };

enum { MOST_FLAGS_IN_SYNOPSIS = 2 };

static void spell_flag(const struct flag *flag, struct buffer *out)
{
    buffer_printf(out, "--%s", flag->name);
    if (flag->value)
        buffer_printf(out, " %s", flag->value);
}

void command_synopsis(const struct command *command, struct buffer *out)
{
    buffer_append_text(out, command->name);
    for (const char *const *operand = command->operands; *operand; operand++)
        buffer_printf(out, " %s", *operand);
    bool has_many = command->flags[MOST_FLAGS_IN_SYNOPSIS].name != NULL;
    for (const struct flag *flag = command->flags; flag->name; flag++) {
        if (has_many && !flag->required)
            continue;
        buffer_append_text(out, flag->required ? " " : " [");
        spell_flag(flag, out);
        buffer_append_text(out, flag->required ? "" : "]");
    }
    buffer_append_text(out, has_many ? " ..." : "");
}

static int print_help(const struct command *command)
{
    struct buffer text = { 0 };
    command_synopsis(command, &text);
    printf("Usage: wavegate %s\n\n%s\n\n", buffer_text(&text), command->help);
    for (const struct flag *flag = command->flags; flag->name; flag++) {
        text.size = 0;
        spell_flag(flag, &text);
        printf("  %-24s %s\n", buffer_text(&text), flag->help);
    }
    printf("  %-24s %s\n", "--help", "show this help");
    buffer_free(&text);
    return EXIT_SUCCESS;
}

int usage_error(const struct command *command, const char *format, ...)
{
    const char *space = command ? " " : "";
    const char *name = command ? command->name : "";
    fprintf(stderr, "wavegate%s%s: ", space, name);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\nSee `wavegate%s%s --help`.\n", space, name);
    return EX_USAGE;
}

static int run_if_complete(const struct invocation *invocation)
{
    const struct command *command = invocation->command;
    size_t count = 0;
    while (command->operands[count] && invocation->operands[count])
        count++;
    if (command->operands[count] && command->operands[count][0] != '[')
        return usage_error(command, "%s is missing", command->operands[count]);
    if (invocation->operands[count])
        return usage_error(command, "unexpected argument \"%s\"", invocation->operands[count]);
    for (size_t i = 0; command->flags[i].name; i++)
        if (command->flags[i].required && !invocation->flags[i])
            return usage_error(command, "--%s %s is missing", command->flags[i].name, command->flags[i].value);
    return command->run(invocation);
}

int command_invoke(const struct command *command, int count, char **arguments)
{
    struct option known[MAX_FLAGS + 2] = { { "help", no_argument, NULL, 'h' } };
    for (int i = 0; command->flags[i].name; i++) {
        const struct flag *flag = &command->flags[i];
        known[i + 1] =
            (struct option){ flag->name, flag->value ? required_argument : no_argument, NULL, FIRST_FLAG + i };
    }
    struct invocation invocation = { command };
    for (int found; (found = getopt_long(count, arguments, ":h", known, NULL)) != -1;) {
        if (found == 'h')
            return print_help(command);
        if (found == ':')
            return usage_error(command, "%s needs a value", arguments[optind - 1]);
        if (found == '?' && optopt > 0 && optopt < FIRST_FLAG)
            return usage_error(command, "unknown option -%c", optopt);
        if (found == '?')
            return usage_error(command, "unknown option %s", arguments[optind - 1]);
        invocation.flags[found - FIRST_FLAG] = optarg ? optarg : "";
    }
    invocation.operands = arguments + optind;
    return run_if_complete(&invocation);
}

struct config *load_config_or_log(const char *path)
{
    struct error err;
    struct config *config = config_load(path, &err);
    log_set_format(config ? config->log_format : LOG_FORMAT_TEXT);
    if (config)
        log_set_level(config->log_level);
    else
        log_error(NULL, "%s", err.text);
    return config;
}

int act_on_job(const struct invocation *invocation, const char *config_path, const char *job_name,
               job_action_fn *action)
{
    struct config *config = load_config_or_log(config_path);
    if (!config)
        return EX_CONFIG;
    struct error err;
    if (!process_become_owner(config->state_dir, &err)) {
        log_error(NULL, "%s", err.text);
        config_free(config);
        return EXIT_FAILURE;
    }
    struct spelling spelling = { .word = job_name };
    size_t considered = 0;
    while (considered < config->job_count && !spelling.exact)
        spelling_consider(&spelling, config->jobs[considered++].name);
    int status = spelling.exact ? action(invocation, config, &config->jobs[considered - 1])
                                : usage_error(invocation->command, "%s has no job \"%s\"; the nearest is %s",
                                              config->path, job_name, spelling.nearest);
    config_free(config);
    return status;
}
