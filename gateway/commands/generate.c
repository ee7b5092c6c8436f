/* The man page and the shells' completion, made from the commands' tables so that they cannot fall behind. */
#include <stdio.h>

#include "gateway/commands/command.h"

/* How both shells list the jobs of the file in $config. */
#define LIST_JOBS "wavegate check \"$config\" 2>/dev/null | sed -n 's/^job \\([^,]*\\),.*/\\1/p'"

#define FOR_EACH_COMMAND(each) for (const struct command *const *(each) = commands; *(each); (each)++)

/* Prints the text with each of the `special` characters behind a backslash. */
static void print_escaped(const char *text, const char *special)
{
    for (; *text; text++) {
        if (strchr(special, *text))
            putchar('\\');
        putchar(*text);
    }
}

static void print_roff(const char *text)
{
    for (const char *at = text; *at; at++) {
        if ((at == text || at[-1] == '\n') && strchr(".'", *at))
            fputs("\\&", stdout);
        print_escaped((char[]){ *at, '\0' }, "\\-");
    }
    putchar('\n');
}

static void print_manual_entry(const struct command *command)
{
    struct buffer synopsis = { 0 };
    command_synopsis(command, &synopsis);
    fputs(".SS wavegate ", stdout);
    print_roff(buffer_text(&synopsis));
    print_roff(command->help);
    for (const struct flag *flag = command->flags; flag->name; flag++) {
        fputs(".TP\n.B \\-\\-", stdout);
        print_roff(flag->name);
        print_roff(flag->help);
    }
    buffer_free(&synopsis);
}

static void print_manual(void)
{
    puts(".TH WAVEGATE 1 \"\" \"wavegate " WAVEGATE_VERSION "\"\n"
         ".SH NAME\n"
         "wavegate \\- move tuples between IBM Streams, Kafka, databases and files, in waves that land whole and once\n"
         ".SH SYNOPSIS\n.B wavegate\n.IR COMMAND \" ...\"\n.br\n.B wavegate \\-\\-help | \\-\\-version\n"
         ".SH COMMANDS\nCONFIG is a YAML file of jobs. Every command takes\n.BR \\-\\-help .");
    FOR_EACH_COMMAND (command)
        print_manual_entry(*command);
    puts(".SH EXIT STATUS\n"
         ".TP\n0\nFinished or stopped.\n"
         ".TP\n1\nA job or the command failed.\n"
         ".TP\n64\nThe command line is wrong.\n"
         ".TP\n65\nA job was aborted by a rule.\n"
         ".TP\n78\nThe configuration is wrong.\n"
         ".SH FILES\n"
         ".TP\n.I /etc/wavegate/wavegate.yaml\nThe configuration of wavegate.service.\n"
         ".TP\n.I /var/lib/wavegate\nIts state folder.\n"
         ".SH SEE ALSO\nThe manual and the examples in\n.IR share/doc/wavegate ,\nunder the installation's prefix.");
}

/* An operand or a flag's value is completed by its name: "a|b" lists the words. */
static void print_bash(void)
{
    fputs("_wavegate() {\n"
          "    local word=${COMP_WORDS[COMP_CWORD]} operands=() flags=--help kind config given=0 i\n"
          "    local -A values=()\n"
          "    case $((COMP_CWORD > 1)):${COMP_WORDS[1]} in\n",
          stdout);
    FOR_EACH_COMMAND (command) {
        printf("    1:%s) operands=(", (*command)->name);
        for (const char *const *operand = (*command)->operands; *operand; operand++)
            printf(" '%s'", *operand);
        fputs(" )", stdout);
        for (const struct flag *flag = (*command)->flags; flag->name; flag++)
            printf("; flags+=' --%s'; values[--%s]='%s'", flag->name, flag->name, flag->value ? flag->value : "");
        puts(" ;;");
    }
    fputs("    0:*) flags+=' --version'; operands=('", stdout);
    FOR_EACH_COMMAND (command)
        printf("%s|", (*command)->name);
    puts("') ;;\n"
         "    esac\n"
         "    for ((i = 2; i < COMP_CWORD; i++)); do\n"
         "        [[ ${COMP_WORDS[i]} == -* || ${values[${COMP_WORDS[i - 1]}]} ]] && continue\n"
         "        [[ ${operands[given++]} == CONFIG ]] && config=${COMP_WORDS[i]}\n"
         "    done\n"
         "    kind=${values[${COMP_WORDS[COMP_CWORD - 1]}]:-${operands[given]}}\n"
         "    [[ $word == -* ]] && kind=\"$flags|\"\n"
         "    COMPREPLY=()\n"
         "    case $kind in\n"
         "    *'|'*) mapfile -t COMPREPLY < <(compgen -W \"${kind//|/ }\" -- \"$word\") ;;\n"
         "    JOB) mapfile -t COMPREPLY < <(compgen -W \"$(" LIST_JOBS ")\" -- \"$word\") ;;\n"
         "    CONFIG | *FILE*) compopt -o default ;;\n"
         "    esac\n"
         "}\n"
         "complete -F _wavegate wavegate");
}

static void print_zsh_text(const char *text)
{
    print_escaped(text, "\"$`\\[]:");
}

static void print_zsh_action(const char *kind)
{
    putchar(':');
    print_zsh_text(kind);
    putchar(':');
    if (strchr(kind, '|')) {
        putchar('(');
        for (; *kind; kind++)
            putchar(*kind == '|' ? ' ' : *kind);
        putchar(')');
    } else if (strcmp(kind, "JOB") == 0) {
        fputs("_wavegate_jobs", stdout);
    } else {
        fputs(strcmp(kind, "CONFIG") == 0 || strstr(kind, "FILE") ? "_files" : " ", stdout);
    }
}

static void print_zsh_case(const struct command *command)
{
    printf("%s) _arguments '--help[show the help]'", command->name);
    for (const struct flag *flag = command->flags; flag->name; flag++) {
        printf(" \"--%s[", flag->name);
        print_zsh_text(flag->help);
        putchar(']');
        if (flag->value)
            print_zsh_action(flag->value);
        putchar('"');
    }
    for (const char *const *operand = command->operands; *operand; operand++) {
        fputs(" \"", stdout);
        print_zsh_action(*operand);
        putchar('"');
    }
    puts(" ;;");
}

static void print_zsh(void)
{
    puts("#compdef wavegate\n"
         "_wavegate_jobs() {\n"
         "    local config=${(Q)line[-2]}\n"
         "    compadd -- $(" LIST_JOBS ")\n"
         "}\n"
         "if ((CURRENT == 2)); then\n"
         "    local -a wavegate_commands=(");
    FOR_EACH_COMMAND (command) {
        printf("        \"%s:", (*command)->name);
        print_escaped((*command)->summary, "\"$`\\");
        puts("\"");
    }
    puts("    )\n"
         "    _describe command wavegate_commands\n"
         "    return\n"
         "fi\n"
         "shift words\n"
         "((CURRENT--))\n"
         "case $words[1] in");
    FOR_EACH_COMMAND (command)
        print_zsh_case(*command);
    puts("esac");
}

static int generate(const struct invocation *invocation)
{
    const char *what = invocation->operands[0];
    if (strcmp(what, "man") == 0)
        print_manual();
    else if (strcmp(what, "bash") == 0)
        print_bash();
    else if (strcmp(what, "zsh") == 0)
        print_zsh();
    else
        return usage_error(&generate_command, "expected man, bash or zsh, found \"%s\"", what);
    return EXIT_SUCCESS;
}

const struct command generate_command = {
    .name = "generate",
    .operands = { "man|bash|zsh" },
    .summary = "print the man page, or a shell's completion",
    .help = "Prints the man page, or the completion script for bash or zsh. `make install` saves all three.",
    .run = generate,
};
