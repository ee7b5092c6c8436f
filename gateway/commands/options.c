#include <stdio.h>

#include "gateway/commands/command.h"
#include "gateway/config/reference.h"

static int print_options(const struct invocation *invocation)
{
    struct buffer page = { 0 };
    reference_write(&page);
    fputs(buffer_text(&page), stdout);
    buffer_free(&page);
    return EXIT_SUCCESS;
}

const struct command options_command = {
    .name = "options",
    .summary = "print the reference of every option",
    .help = "Prints every configuration option with its values, default and meaning, as Markdown.",
    .run = print_options,
};
